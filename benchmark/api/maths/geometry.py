"""Class means, distances and correlation: fixed shapes, and finite gradients everywhere."""

import torch
from torch import Tensor


def class_means(
    features: Tensor, labels: Tensor, num_classes: int
) -> tuple[Tensor, Tensor, Tensor]:
    """The mean feature of each class in a batch, in min(classes, batch size) slots.

    Returns the means, each slot's class, and a mask of the slots that are in use.
    """
    if num_classes <= len(labels):
        classes = torch.arange(num_classes, device=labels.device)
        members = classes[:, None] == labels
    else:
        classes = labels
        members = labels[:, None] == labels
        members = members & ~members.tril(-1).any(1, keepdim=True)
    counts = members.sum(1, keepdim=True)
    means = members.to(features.dtype) @ features / counts.clamp_min(1)
    with torch.no_grad():
        # Rounding would give equal features unequal means, and so distances of pure noise.
        rounding = (features[:1] - means) * (features == features[:1]).all(0)
    return means + rounding, classes, counts[:, 0] > 0


def pairwise_distances(points: Tensor) -> Tensor:
    """Euclidean distances between rows. Rows that coincide are at 0, with a zero gradient."""
    centered = points - points[:1].detach()
    gram = centered @ centered.T
    norms = gram.diagonal()
    scale = norms[:, None] + norms
    squared = scale - 2 * gram
    apart: Tensor = squared > 4 * torch.finfo(points.dtype).eps * scale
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
    values = torch.stack([x.flatten(), y.flatten().to(x.dtype)])
    means = (values * weights).sum(1, keepdim=True) / count
    centered = (values - means) * weights
    variances = centered.square().sum(1) / count
    # A spread no larger than the rounding of the values themselves is no spread.
    limits = torch.finfo(x.dtype)
    noise = (16 * limits.eps * means.detach()[:, 0]).square() + limits.tiny**0.5
    defined: Tensor = (variances > noise).all()
    covariance = (centered[0] * centered[1]).sum() / count
    inverse_spreads = variances.where(defined, 1).rsqrt()
    return covariance * inverse_spreads[0] * inverse_spreads[1] * defined
