"""The pictures behind the two domains, drawn on a 100 × 100 grid and scaled."""

from functools import lru_cache

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor

from benchmark.data.decoding import Framing, decode

UNIT = 8


@lru_cache(maxsize=16)
def backdrop(domain: str, side: int, own: bytes | None = None) -> Tensor:
    """uint8 [side, side, 3]. `own` is the content of the user's image file."""
    if own is not None:
        return torch.tensor(decode(own, Framing("stretch", side), f"{domain}_backdrop")[0])
    canvas = _frame() if domain == "museum" else _hand()
    return torch.from_numpy(np.array(canvas.resize((side, side), Image.Resampling.BOX)))


def _hand() -> Image.Image:
    """An open hand over a green market stall."""
    canvas = Image.new("RGB", (100 * UNIT, 100 * UNIT), (34, 72, 48))
    pen = ImageDraw.Draw(canvas)
    skin, crease = (176, 118, 88), (140, 88, 66)
    for left, top in ((24, 10), (39, 3), (54, 6), (69, 16)):
        pen.rounded_rectangle(_scaled(left, top, left + 13, 55), 6 * UNIT, fill=skin)
    pen.line(_scaled(32, 76, 10, 50), fill=skin, width=14 * UNIT)
    pen.ellipse(_scaled(3, 43, 17, 57), fill=skin)
    pen.rectangle(_scaled(36, 80, 70, 100), fill=skin)
    pen.rounded_rectangle(_scaled(24, 34, 82, 90), 16 * UNIT, fill=skin)
    pen.arc(_scaled(8, 50, 52, 100), 280, 20, fill=crease, width=UNIT)
    pen.arc(_scaled(30, 20, 100, 54), 70, 150, fill=crease, width=UNIT)
    return canvas


def _frame() -> Image.Image:
    """A wooden frame around a pale canvas."""
    canvas = Image.new("RGB", (100 * UNIT, 100 * UNIT))
    pen = ImageDraw.Draw(canvas)
    mouldings = {0: (84, 50, 24), 2: (142, 92, 44), 5: (176, 124, 64), 8: (96, 58, 28)}
    for inset, colour in (*mouldings.items(), (10, (238, 230, 210))):
        pen.rectangle(_scaled(inset, inset, 100 - inset, 100 - inset), fill=colour)
    for x, y in ((0, 0), (0, 100), (100, 0), (100, 100)):
        pen.line(_scaled(x, y, abs(x - 9), abs(y - 9)), fill=mouldings[0], width=UNIT // 2)
    return canvas


def _scaled(*coordinates: int) -> list[int]:
    return [value * UNIT for value in coordinates]
