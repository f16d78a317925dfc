"""Selections of a dataset's images, which protocols cut and deal without touching pixels."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import get_args

import torch
from torch import Tensor

from benchmark.api.dataset import Dataset, Domain
from benchmark.api.hierarchy import Hierarchy
from benchmark.errors import unknown


@dataclass(frozen=True, eq=False)
class ImageSet:
    """Some of a dataset's images, drawn in one domain and labelled by one tree."""

    rows: Tensor
    """Positions in the dataset: its training images, then its test images."""
    labels: Tensor
    hierarchy: Hierarchy
    domain: Domain
    groups: Tensor | None = None
    """Near copies share a number."""
    outside: bool = False
    """Whether they come from the protocol's other dataset."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Tensor | slice) -> ImageSet:
        """The images that a mask, a slice or a tensor of positions picks."""
        groups = None if self.groups is None else self.groups[which]
        return replace(self, rows=self.rows[which], labels=self.labels[which], groups=groups)

    def __add__(self, other: ImageSet) -> ImageSet:
        if any(
            getattr(self, it) != getattr(other, it) for it in ("hierarchy", "domain", "outside")
        ):
            raise ValueError("only sets with the same classes and domain can be joined")
        rows, labels = torch.cat([self.rows, other.rows]), torch.cat([self.labels, other.labels])
        groups = None
        if self.groups is not None and other.groups is not None:
            groups = torch.cat([self.groups, other.groups])
        return replace(self, rows=rows, labels=labels, groups=groups)

    @property
    def class_counts(self) -> Tensor:
        return self.labels.bincount(minlength=self.hierarchy.num_classes)

    def in_domain(self, domain: Domain) -> ImageSet:
        if domain not in get_args(Domain):
            raise unknown("domain", domain, get_args(Domain))
        return replace(self, domain=domain)

    def of_classes(self, classes: Iterable[int]) -> ImageSet:
        """The images of `classes`, which are numbered anew from 0 in the order given."""
        kept = [int(index) for index in classes]
        renumbered = torch.full((self.hierarchy.num_classes,), -1)
        renumbered[kept] = torch.arange(len(kept))
        labels = renumbered[self.labels]
        return replace(self, labels=labels, hierarchy=self.hierarchy.subset(kept))[labels >= 0]

    def rank_in_class(self) -> Tensor:
        """For each image, how many of its class come before it."""
        return _ranks(self.labels)

    def deal(self, keep_groups: bool = True) -> tuple[ImageSet, ImageSet]:
        """Two halves, with each class's images, or its groups of near copies, dealt alternately."""
        if keep_groups and self.groups is not None and len(self):
            pairs = torch.stack([self.labels, self.groups], 1)
            groups, group_of_image = pairs.unique(dim=0, return_inverse=True)
            ranks = _ranks(groups[:, 0])[group_of_image]
        else:
            ranks = self.rank_in_class()
        return self[ranks % 2 == 0], self[ranks % 2 == 1]


def _ranks(labels: Tensor) -> Tensor:
    counts = labels.bincount()
    return labels.argsort(stable=True).argsort() - (counts.cumsum(0) - counts)[labels]


@dataclass(frozen=True, eq=False)
class Splits:
    """A dataset as a protocol sees it."""

    train: ImageSet
    test: ImageSet
    dataset: Dataset
    target_classes: tuple[int, ...] | None
    new_classes: tuple[int, ...] | None
    standard_classes: tuple[int, ...] | None

    @property
    def hierarchy(self) -> Hierarchy:
        return self.train.hierarchy
