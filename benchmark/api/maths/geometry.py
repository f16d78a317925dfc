"""Class means, distances and correlation: fixed shapes, and finite gradients everywhere."""

from typing import Any

import torch
from torch import Tensor


def class_means(
    features: Tensor, labels: Tensor, num_classes: int
) -> tuple[Tensor, Tensor, Tensor]:
    """The mean feature of each class in a batch, in min(classes, batch size) slots.

    Returns the means, each slot's class, and a mask of the slots that are in use.
    """
    if num_classes <= len(labels):
        classes, slots = torch.arange(num_classes, device=labels.device), labels
    else:
        classes, slots = labels, (labels[:, None] == labels).byte().argmax(1)
    counts = features.new_zeros(len(classes)).index_add_(0, slots, features.new_ones(len(slots)))
    sums = features.new_zeros(len(classes), features.shape[1]).index_add_(0, slots, features)
    means = sums.div_(counts.clamp_min(1)[:, None])
    with torch.no_grad():
        # Rounding would give equal features unequal means, and so distances of pure noise.
        means.lerp_(features[0], (features.amin(0) == features.amax(0)).to(means.dtype))
    return means, classes, counts > 0


class _Gram(torch.autograd.Function):
    """`points @ points.T`, whose gradient takes one product where autograd's takes two."""

    generate_vmap_rule = True

    @staticmethod
    def forward(points: Tensor) -> Tensor:
        return points @ points.T

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor], output: Tensor) -> None:
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        points: Tensor = ctx.saved_tensors[0]
        return (gradient + gradient.T).to(points.dtype) @ points


def pairwise_distances(points: Tensor) -> Tensor:
    """Euclidean distances between rows. Rows that coincide are at 0, with a zero gradient."""
    gram: Tensor = _Gram.apply(points - points[:1].detach())
    norms = gram.diagonal()
    scale = norms[:, None] + norms
    squared = scale.sub(gram, alpha=2)
    apart: Tensor = squared > 4 * torch.finfo(points.dtype).eps * scale.detach()
    return squared.where(apart, 1).sqrt() * apart


def unit_rows(points: Tensor) -> Tensor:
    """Rows scaled to length 1. A row of zeros stays so, with a zero gradient."""
    squared = points.square().sum(1, keepdim=True)
    nonzero: Tensor = squared > torch.finfo(points.dtype).tiny ** 0.5
    return points * (squared.where(nonzero, 1).rsqrt() * nonzero)


def masked_pearson(x: Tensor, y: Tensor, mask: Tensor) -> Tensor:
    """Pearson's correlation over the entries in `mask`; 0 with a zero gradient if undefined."""
    weights = mask.flatten().to(x.dtype)
    count = weights.sum().clamp_min(1)
    (x, x_squares, x_varies), (y, y_squares, y_varies) = (
        _centered(values.flatten().to(x.dtype), weights, count) for values in (x, y)
    )
    defined = x_varies & y_varies
    scale = y_squares.where(defined, torch.inf).rsqrt()
    return (x * y).sum() * x_squares.where(defined, 1).rsqrt() * scale


def _centered(values: Tensor, weights: Tensor, count: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The values less their mean, their sum of squares, and whether that is more than rounding."""
    mean, limits = (values * weights).sum() / count, torch.finfo(values.dtype)
    noise = ((16 * limits.eps * mean.detach()).square() + limits.tiny**0.5) * count
    centered = (values - mean) * weights
    squares = (centered * centered).sum()
    return centered, squares, squares > noise
