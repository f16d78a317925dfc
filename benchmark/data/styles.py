"""Draws batches of images in a domain."""

import torch
from torch import Tensor
from torch.nn import functional

from benchmark.api.dataset import Domain
from benchmark.data import backdrops

SOLARIZE_FROM = 90
FULL_BLUR_SIDE = 64


def channels_in(domain: Domain, own_channels: int) -> int:
    return own_channels if domain == "plain" else 3


def draw(
    images: Tensor, domain: Domain, side: int, background: tuple[int, int] | None, fill: float
) -> Tensor:
    """uint8 images [n, channels, height, width] as they look in `domain`, `side` px square."""
    if domain == "plain":
        return _resized(images, side).byte()
    inner = max(1, round(side * fill))
    before = (side - inner) // 2
    margins = (before, side - inner - before) * 2
    picture = _resized(images, inner).expand(-1, 3, -1, -1)
    mask = functional.pad(_foreground(picture, background), margins)
    picture = functional.pad(picture, margins)  # Black, which solarizes as white does.
    if domain == "market":
        return picture.where(mask, backdrops.hand(side)).byte()
    solarized = picture.where(picture < SOLARIZE_FROM, 255 - picture)
    # The study blurs a 64 px picture. At full strength that would erase a smaller one.
    blurred = solarized.lerp(_blur(solarized), min(1, inner / FULL_BLUR_SIDE)).round()
    return blurred.where(mask, backdrops.frame(side)).byte()


def _resized(images: Tensor, side: int) -> Tensor:
    """The central square, as whole numbers in floats."""
    height, width = images.shape[2:]
    short = min(height, width)
    square = images.narrow(2, (height - short) // 2, short).narrow(3, (width - short) // 2, short)
    if short == side:
        return square.float()
    return functional.interpolate(square.float(), side, mode="bilinear", antialias=True).round()


def _foreground(picture: Tensor, background: tuple[int, int] | None) -> Tensor:
    red, green, blue = picture.split(1, dim=1)
    luma: Tensor = (0.299 * red + 0.587 * green + 0.114 * blue).round()
    if background is None:
        return torch.ones_like(luma, dtype=torch.bool)
    return (luma < background[0]) | (luma > background[1])


def _blur(images: Tensor) -> Tensor:
    """Pillow's `ImageFilter.BLUR`: the mean of the 16 pixels on the rim of a 5 × 5 square."""
    rim = functional.pad(torch.zeros(3, 1, 3, 3), (1, 1, 1, 1), value=1 / 16)
    return functional.conv2d(functional.pad(images, (2, 2, 2, 2), "replicate"), rim, groups=3)
