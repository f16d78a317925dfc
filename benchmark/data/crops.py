"""Cuts squares out of whole pictures, a batch at a time, on the device.

Whole pictures are stored wide and stretched to one shape, so a box is given in shares of the
picture: [n, 2] as (short side, long side).
"""

import math

import torch
from torch import Tensor

from benchmark.api.dataset import Crop

ATTEMPTS = 10


def central_boxes(aspects: Tensor, crop: Crop) -> tuple[Tensor, Tensor]:
    """The starts and lengths of the test crops."""
    lengths = crop.test / torch.stack([torch.ones_like(aspects), _wide(aspects)], 1)
    return (1 - lengths) / 2, lengths


def random_boxes(aspects: Tensor, crop: Crop, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """As torchvision's `RandomResizedCrop` draws them: the first attempt that fits."""
    draws = torch.rand(4, len(aspects), ATTEMPTS, generator=generator, device=aspects.device)
    wide = _wide(aspects)[:, None]
    area = crop.least_area + (1 - crop.least_area) * draws[0]
    ratio = ((2 * draws[1] - 1) * math.log(crop.most_aspect)).exp()
    attempts = torch.stack([area * wide / ratio, area * ratio / wide], 2).sqrt()
    fits = attempts.amax(2, keepdim=True) <= 1
    first = attempts.take_along_dim(fits.byte().argmax(1, keepdim=True), 1)[:, 0]
    largest = torch.cat([torch.ones_like(wide), (crop.most_aspect / wide).clamp(max=1)], 1)
    lengths = first.where(fits.any(1), largest)
    return (1 - lengths) * draws[2:, :, 0].T.where(fits.any(1), 0.5), lengths


def cut(pictures: Tensor, aspects: Tensor, starts: Tensor, lengths: Tensor, side: int) -> Tensor:
    """Float pictures [n, height, width, channels] to upright squares, in the same layout."""
    count, height, width, channels = pictures.shape
    down = _weights(starts[:, 0], lengths[:, 0], height, side)
    across = _weights(starts[:, 1], lengths[:, 1], width, side)
    rows = (down @ pictures.flatten(2)).view(count, side, width, channels)
    transposed = (across @ rows.transpose(1, 2).flatten(2)).view(count, side, side, channels)
    return transposed.where(aspects.view(-1, 1, 1, 1) < 1, transposed.transpose(1, 2))


def _wide(aspects: Tensor) -> Tensor:
    return aspects.maximum(1 / aspects)


def _weights(starts: Tensor, lengths: Tensor, stored: int, side: int) -> Tensor:
    """Bilinear resampling with antialiasing, as a matrix for each image: [n, side, stored]."""
    length = (lengths * stored).clamp(1, stored).view(-1, 1, 1)
    start = (starts * stored).view(-1, 1, 1).minimum(stored - length)
    sources = torch.arange(stored, device=starts.device) + 0.5 - start
    centres = (torch.arange(side, device=starts.device)[:, None] + 0.5) * length / side
    weights = ((length / side).clamp(min=1) - (sources - centres).abs_()).clamp_(min=0)
    inside = (sources + 0.5).minimum(length - sources + 0.5)  # Of each stored pixel, its share.
    weights *= inside.clamp_(0, 1)
    return weights.div_(weights.sum(2, keepdim=True))
