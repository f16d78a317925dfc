"""Stores the little that the leaderboard's pictures need."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from benchmark.api.images import ImageSet
from benchmark.api.maths.geometry import pairwise_distances
from benchmark.store.atomic import replacing

MOST_POINTS, MOST_DIMENSIONS, MOST_CLASSES = 600, 32, 300


def store_portrait(path: Path, features: Tensor, images: ImageSet) -> None:
    """Distances between class means in the tree's order, and some features by coarse class."""
    tree, counts = images.hierarchy, images.class_counts
    order = sorted(counts.nonzero()[:, 0].tolist(), key=tree.paths.__getitem__)[:MOST_CLASSES]
    sums = features.new_zeros(len(counts), features.shape[1]).index_add(0, images.labels, features)
    distances = pairwise_distances(sums[order] / counts[order, None])

    rows = torch.randperm(len(images), generator=torch.Generator().manual_seed(0))[:MOST_POINTS]
    axes, spreads, _ = torch.linalg.svd(features[rows] - features.mean(0), full_matrices=False)
    points = (axes * spreads)[:, :MOST_DIMENSIONS]
    depth = tree.inner_levels.index(tree.coarse) if tree.has_level("coarse") else 0
    coarse = np.array([path[: depth + 1][-1] for path in tree.paths])
    names, groups = np.unique(coarse[images.labels[rows].numpy()], return_inverse=True)
    scaled = [(it / it.abs().max().clamp_min(1e-30)).half().numpy() for it in (distances, points)]
    with suppress(OSError), replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, distances=scaled[0], points=scaled[1], names=names, groups=groups)
