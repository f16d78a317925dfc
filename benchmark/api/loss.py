"""What a loss is given, and what it must be."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import torch
from torch import Tensor, nn

from benchmark.api.hierarchy import Hierarchy


@dataclass(frozen=True)
class Task:
    """The classification problem of one training."""

    hierarchy: Hierarchy
    feature_dim: int
    class_counts: Tensor
    """Training images per class."""

    @property
    def num_classes(self) -> int:
        return self.hierarchy.num_classes


@dataclass(frozen=True)
class Batch:
    """One step's tensors, in float32 or better. Training fills in the optional fields too."""

    features: Tensor
    logits: Tensor
    labels: Tensor
    images: Tensor | None = None
    """As the encoder saw them: augmented and normalized."""
    indices: Tensor | None = None
    """Each image's position in this training's set."""
    progress: Tensor | None = None
    """The share of the training that is done, from 0 to 1."""
    head: nn.Module | None = None
    views: int = 1
    """How many views of the images are stacked: all first views, then all second ones."""
    phase: int = 0
    """The position in the objective's `phases`."""


@dataclass(frozen=True)
class Phase:
    """A part of a training. Each starts with a new optimizer and schedule."""

    share: float
    """Of the recipe's epochs."""
    regularized: bool = True
    """Whether the regularizers take part."""


@dataclass(frozen=True)
class Range:
    """Where `bench tune` looks for an option's value. Two `int`s give whole numbers."""

    low: float
    high: float
    log: bool = False

    def holds(self, value: object) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high


class Loss(nn.Module, ABC):
    """One term of a loss. Subclass `Objective` or `Regularizer`.

    The constructor takes a `Task`, then the options as typed keyword arguments.
    """

    graph_safe: ClassVar[bool] = False
    """True promises fixed shapes, no wait for the device, and no Python state that changes.

    Its steps may then be replayed as a CUDA graph. A subclass must promise again.
    """

    fit_at: ClassVar[float | None] = None
    """Set this to keep the term inactive until `fit` has been called, at that share of the run.

    Where one stage follows another, the term instead sits out the first and is fitted on its
    finished encoder.
    """

    ranges: ClassVar[Mapping[str, Range]] = {}
    """By option, for `bench tune`."""

    views: int = 1
    """The augmented views of each image that it wants. The first is the one that all terms get."""

    alone: bool = False
    """True makes it the only term while it is active."""

    def __init__(self, task: Task | None = None) -> None:
        super().__init__()
        self.logged: dict[str, Tensor] = {}

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """The term's value, a scalar."""

    def transform_images(self, images: Tensor, labels: Tensor) -> Tensor:
        """Change a step's normalized images before the encoder sees them, as mixup does.

        Row i stays the image of label i. Keep on `self` what this step's `forward` needs.
        """
        return images

    def check(self) -> None:
        """Raise `Skip` if this loss means nothing on its task."""

    def fit(self, features: Tensor, labels: Tensor) -> None:
        """Take a pass over the features of the training set, unaugmented. See `fit_at`."""

    def log(self, name: str, value: Tensor | float) -> None:
        """Report a scalar for this step. The mean of the finite ones goes under the table."""
        self.logged[name] = torch.as_tensor(value).detach().reshape(()).clone()

    def train(self, mode: bool = True) -> Self:
        """Frozen parts, such as a teacher, stay in eval mode."""
        super().train(mode)
        for part in self.modules():
            trainable = [parameter.requires_grad for parameter in part.parameters()]
            if part is not self and trainable and not any(trainable):
                part.eval()
        return self


class Objective(Loss):
    """A term that trains the classifier. A loss has exactly one."""

    phases: Sequence[Phase] = (Phase(1),)

    def new_classifier(self) -> nn.Module | None:
        """A fresh module from features to logits, to be the head in place of the backbone's."""
        return None


class Regularizer(Loss):
    """A term that is added to an objective."""

    ranges: ClassVar[Mapping[str, Range]] = {"weight": Range(0.01, 10, log=True)}
