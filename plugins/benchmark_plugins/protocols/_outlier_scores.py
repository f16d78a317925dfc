"""How typical features are of a training set: higher is more typical."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from benchmark import unit_rows

RIDGE = 1e-6
DISTANCES_AT_ONCE = 1 << 24
ACCEPTED = 95


@dataclass(frozen=True)
class Whitening:
    matrix: Tensor
    log_determinant: Tensor

    @classmethod
    def of(cls, centered: Tensor) -> "Whitening":
        variances, axes = torch.linalg.eigh(centered.T @ centered / len(centered))
        variances = variances.clamp_min(0) + RIDGE
        return cls(axes * variances.rsqrt(), variances.log().sum())


def gaussian_and_mahalanobis(
    train: Tensor, labels: Tensor, features: Tensor
) -> tuple[Tensor, Tensor, int]:
    """The highest log-density less a constant, and minus the least squared distance.

    Also the number of classes that are too small for a covariance of their own.
    """
    train, features, counts = train.double(), features.double(), labels.bincount()
    means = train.new_zeros(len(counts), train.shape[1]).index_add(0, labels, train)
    means /= counts[:, None]
    pooled = Whitening.of(train - means[labels])
    distances = torch.cdist(features @ pooled.matrix, means @ pooled.matrix).square_()

    densities = -(distances + pooled.log_determinant) / 2
    large = (counts >= train.shape[1]).nonzero()[:, 0]
    for label in large:
        own = Whitening.of(train[labels == label] - means[label])
        squared = ((features - means[label]) @ own.matrix).square_().sum(1)
        densities[:, label] = -(squared + own.log_determinant) / 2
    return densities.amax(1), -distances.amin(1), len(counts) - len(large)


def nearest_neighbour(train: Tensor, features: Tensor, k: int) -> Tensor:
    """Minus the distance to the k-th nearest, between unit features."""
    known, parts = unit_rows(train), unit_rows(features).split(DISTANCES_AT_ONCE // len(train) + 1)
    nearest = (torch.cdist(part, known).topk(k, largest=False).values[:, -1] for part in parts)
    return -torch.cat(list(nearest))


def auroc(typical: Tensor, outliers: Tensor) -> float:
    """The chance that a test image scores above an outlier. A tie counts half."""
    ranked = outliers.sort().values
    below = sum(
        int(torch.searchsorted(ranked, typical, right=tied).sum()) for tied in (False, True)
    )
    return below / (2 * len(typical) * len(outliers))


def fpr95(typical: Tensor, outliers: Tensor) -> float:
    threshold = typical.topk(math.ceil(ACCEPTED * len(typical) / 100)).values[-1]
    return float((outliers >= threshold).double().mean())
