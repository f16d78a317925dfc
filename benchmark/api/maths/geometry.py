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
    given, features = features.dtype, features.to(torch.promote_types(features.dtype, torch.float))
    counts = features.new_zeros(len(classes)).index_add_(0, slots, features.new_ones(len(slots)))
    sums = features.new_zeros(len(classes), features.shape[1]).index_add_(0, slots, features)
    means = sums.div_(counts.clamp_min(1)[:, None])
    with torch.no_grad():
        # Rounding would give equal features unequal means, and so distances of pure noise.
        means.lerp_(features[0], (features.amin(0) == features.amax(0)).to(means.dtype))
    return means.to(given), classes, counts > 0


def pairwise_distances(points: Tensor) -> Tensor:
    """Euclidean distances between rows. Rows that coincide are at 0, with a zero gradient."""
    distances: Tensor = _Distances.apply(points - points[:1].detach())
    return distances.clone()  # The caller may change it, and the gradient needs it.


class _Distances(torch.autograd.Function):
    """Its gradient takes one matrix product, where autograd's takes two."""

    generate_vmap_rule = True

    @staticmethod
    def forward(points: Tensor) -> Tensor:
        gram = points @ points.T
        norms = gram.diagonal()
        scale = norms[:, None] + norms
        squared = scale.sub(gram, alpha=2)
        return squared.masked_fill_(squared <= 4 * torch.finfo(points.dtype).eps * scale, 0).sqrt_()

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor], output: Tensor) -> None:
        ctx.save_for_backward(*inputs, output)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        points, distances = ctx.saved_tensors
        pulls = gradient / distances.masked_fill(distances == 0, torch.inf)
        pulls = (pulls + pulls.T).to(points.dtype)
        result: Tensor = (pulls.sum(1).diag_embed() - pulls) @ points
        return result


def unit_rows(points: Tensor) -> Tensor:
    """Rows scaled to length 1. A row of zeros stays so, with a zero gradient."""
    squared = points.square().sum(1, keepdim=True)
    nonzero: Tensor = squared > torch.finfo(points.dtype).tiny ** 0.5
    return points * (squared.where(nonzero, 1).rsqrt() * nonzero)


def masked_pearson(x: Tensor, y: Tensor, mask: Tensor) -> Tensor:
    """Pearson's correlation over the entries in `mask`; 0 with a zero gradient if undefined."""
    weights = mask.flatten().to(x.dtype)
    count = weights.sum().clamp_min(1)
    (x, x_spread, x_varies), (y, y_spread, y_varies) = (
        _centered(values.flatten().to(x.dtype), weights, count) for values in (x, y)
    )
    return (x * y).sum() / (x_spread * y_spread).masked_fill(~(x_varies & y_varies), torch.inf)


def _centered(values: Tensor, weights: Tensor, count: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The values less their mean, their length, and whether that is more than rounding."""
    mean, limits = (values * weights).sum() / count, torch.finfo(values.dtype)
    noise = 16 * limits.eps * mean.detach().abs() + limits.tiny**0.25
    centered = (values - mean) * weights
    spread = torch.linalg.vector_norm(centered)
    return centered, spread, spread > noise * count.sqrt()
