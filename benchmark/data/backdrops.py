"""The pictures behind the two domains, drawn on a 100 × 100 grid and scaled."""

from functools import cache

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor

UNIT = 8


@cache
def hand(side: int) -> Tensor:
    """An open hand over a green market stall: [3, side, side], from 0 to 255."""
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
    return _tensor(canvas, side)


@cache
def frame(side: int) -> Tensor:
    """A wooden frame around a pale canvas: [3, side, side], from 0 to 255."""
    canvas = Image.new("RGB", (100 * UNIT, 100 * UNIT))
    pen = ImageDraw.Draw(canvas)
    mouldings = {0: (84, 50, 24), 2: (142, 92, 44), 5: (176, 124, 64), 8: (96, 58, 28)}
    for inset, colour in (*mouldings.items(), (10, (238, 230, 210))):
        pen.rectangle(_scaled(inset, inset, 100 - inset, 100 - inset), fill=colour)
    for x, y in ((0, 0), (0, 100), (100, 0), (100, 100)):
        pen.line(_scaled(x, y, abs(x - 9), abs(y - 9)), fill=mouldings[0], width=UNIT // 2)
    return _tensor(canvas, side)


def _scaled(*coordinates: int) -> list[int]:
    return [value * UNIT for value in coordinates]


def _tensor(canvas: Image.Image, side: int) -> Tensor:
    pixels = np.array(canvas.resize((side, side), Image.Resampling.BOX))
    return torch.from_numpy(pixels).permute(2, 0, 1).float()
