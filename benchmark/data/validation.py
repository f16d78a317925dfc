"""A dataset with its test set cut from its training set."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import torch

from benchmark.data.loading import Loaded
from benchmark.errors import Skip
from benchmark.store.keys import digest

SHARE = 0.2


def for_validation(data: Loaded, held_out: Collection[int]) -> Loaded:
    """It has no test image, and none of the classes `held_out`. Near copies stay on one side."""
    splits = data.splits
    kept = sorted(set(range(splits.hierarchy.num_classes)) - set(held_out))
    images = splits.train.of_classes(kept)
    keys = images.rows if images.groups is None else images.groups
    units, unit_of_image = torch.stack([images.labels, keys], 1).unique(dim=0, return_inverse=True)

    # NumPy keeps RandomState's stream the same in every release.
    order = torch.from_numpy(np.random.RandomState(0).permutation(len(units)))
    shuffled = replace(images, rows=order, labels=units[order, 0], groups=None)
    counts = shuffled.class_counts
    wanted = (SHARE * counts).round().clamp(min=1).minimum(counts - 1)
    chosen = order[shuffled.rank_in_class() < wanted[shuffled.labels]]
    scored = torch.isin(unit_of_image, chosen)
    if not scored.any():
        raise Skip("validation needs a class with two different training images")

    standard = set(splits.standard_classes or ())
    cut = replace(
        splits,
        train=images[~scored],
        test=images[scored],
        target_classes=None,
        new_classes=None,
        standard_classes=tuple(n for n, old in enumerate(kept) if old in standard) or None,
    )
    without = f", with none of the {len(held_out)} held-out classes" if held_out else ""
    notes = (f"Validation: scored on a fifth of the training images{without}.", *data.notes)
    fingerprint = digest([data.fingerprint, "validation", kept])
    return replace(data, splits=cut, fingerprint=fingerprint, notes=notes, is_validation=True)
