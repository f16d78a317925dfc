"""Augmentations of float batches [n, channels, side, side], with parameters for each image."""

import torch
from torch import Tensor

LUMA = (0.2989, 0.587, 0.114)
BRIGHTNESS, CONTRAST, SATURATION = range(3)
# The principal components of ImageNet's colours (Krizhevsky, Sutskever and Hinton, 2012).
COLOUR_VARIANCES = (0.2175, 0.0188, 0.0045)
COLOUR_AXES = ((-0.5675, 0.7192, 0.4009), (-0.5808, -0.0045, -0.8140), (-0.5836, -0.6948, 0.4203))


def uniform(images: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """`count` draws from -1 to 1 for each image: [count, n]."""
    return torch.rand(count, len(images), generator=generator, device=images.device) * 2 - 1


def flip(images: Tensor, which: Tensor) -> Tensor:
    return images.flip(3).where(which.view(-1, 1, 1, 1), images)


def shift_flip_rotate(
    images: Tensor, down: Tensor, right: Tensor, flipped: Tensor, degrees: Tensor
) -> Tensor:
    """Move the window by whole pixels, flip, and turn anticlockwise, with black around.

    Nothing is interpolated, so all three come to one lookup for each pixel.
    """
    count, channels, side, _ = images.shape
    down, right, flipped, angle = (
        each.view(-1, 1, 1) for each in (down, right, flipped, degrees.deg2rad())
    )
    centre = (side - 1) / 2
    across = torch.arange(side, device=images.device) - centre
    cos, sin = angle.cos(), angle.sin()
    x = (cos * across + (centre - sin * across[:, None])).round_()
    y = (sin * across + (centre + cos * across[:, None])).round_()
    source_x, source_y = (side - 1 - x).where(flipped, x) + right, y + down
    low = x.minimum(y).minimum(source_x).minimum(source_y)
    high = x.maximum(y).maximum(source_x).maximum(source_y)
    inside = (low >= 0) & (high < side)
    first = torch.arange(count, device=images.device).view(-1, 1, 1) * side**2
    sources = first + (source_y * side + source_x).mul_(inside).long()
    pixels = images.permute(0, 2, 3, 1).reshape(-1, channels).index_select(0, sources.flatten())
    return pixels.view(count, side, side, channels).mul_(inside[..., None]).permute(0, 3, 1, 2)


def jitter(images: Tensor, order: Tensor, factors: Tensor) -> Tensor:
    """Scale brightness, contrast and saturation: step i does `order[i]`, by `factors[i]`."""
    for kind, factor in zip(
        *(each[..., None, None, None] for each in (order, factors)), strict=True
    ):
        red, green, blue = images.split(1, dim=1)
        grey = (LUMA[0] * red).add_(green, alpha=LUMA[1]).add_(blue, alpha=LUMA[2])
        mean = grey.mean((2, 3), keepdim=True)
        rest = 1 - factor
        towards = grey.mul_(rest * (kind == SATURATION)).add_(mean * rest * (kind == CONTRAST))
        images = (images * factor).add_(towards).clamp_(0, 1)
    return images


def light(images: Tensor, amounts: Tensor) -> Tensor:
    """Add `amounts`, [3, n], of the principal colours."""
    shifts = [
        amounts[0] * (axis[0] * COLOUR_VARIANCES[0])
        + amounts[1] * (axis[1] * COLOUR_VARIANCES[1])
        + amounts[2] * (axis[2] * COLOUR_VARIANCES[2])
        for axis in COLOUR_AXES
    ]
    return images + torch.stack(shifts, 1)[..., None, None]
