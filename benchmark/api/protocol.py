"""What an evaluation protocol is given, and what it must be."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NewType, SupportsFloat

from torch import Tensor

from benchmark.api.images import ImageSet, Splits
from benchmark.api.recipe import Recipe

Classifier = Callable[[Tensor], Tensor]
DatasetSpec = NewType("DatasetSpec", str)
"""The type of a protocol's option that names a dataset."""


@dataclass(frozen=True)
class Metric:
    name: str
    higher_is_better: bool = True
    percent: bool = False
    """Whether the value is a fraction that tables show as a percentage."""


@dataclass(frozen=True, eq=False)
class Stage:
    """A training that a protocol asks for. Equal stages are trained once, whoever asks."""

    images: ImageSet
    after: Stage | None = None
    """An earlier stage. This one then trains a fresh encoder through that stage's frozen head."""
    epoch_share: float = 1.0
    """Its epochs, as a share of the recipe's."""


class Model(ABC):
    """A finished training, frozen. It takes and gives float32 tensors on the CPU."""

    @abstractmethod
    def features(self, images: ImageSet) -> Tensor:
        """The encoder's output for unaugmented images."""

    @abstractmethod
    def logits(self, features: Tensor) -> Tensor:
        """The head's output."""


class Context(ABC):
    """One cell, trained and ready to measure."""

    data: Splits
    seed: int
    stages: Sequence[Stage]
    models: Sequence[Model]
    """One for each stage."""
    other: Splits
    """The protocol's `other_dataset`, if it names one. The models take its images too."""

    @abstractmethod
    def fit_head(self, features: Tensor, labels: Tensor, num_classes: int) -> Classifier:
        """Train a fresh head of the backbone's kind, by cross-entropy and the cell's recipe."""

    @abstractmethod
    def fit_probes(self, examples: Tensor, recipe: Recipe) -> Classifier:
        """Train one linear probe for each draw of `examples`, [draws, classes, feature_dim].

        An epoch is one step on the whole draw. The result maps features [n, feature_dim] to
        logits [draws, n, classes].
        """

    @abstractmethod
    def portray(self, features: Tensor, images: ImageSet) -> None:
        """Have the leaderboard's page draw these features: class distances, and a t-SNE."""

    @abstractmethod
    def note(self, text: str) -> None:
        """Put a line under the table."""


class Protocol(ABC):
    """Asks for trainings and measures them. Its options are the constructor's typed keywords."""

    metrics: Sequence[Metric]
    """The first one ranks the table."""

    def held_out_classes(self, data: Splits) -> Collection[int]:
        """Those that it keeps from training, to test on. `--validation` takes them away."""
        return ()

    def other_dataset(self, data: Splits) -> str | None:
        """A second dataset to measure on: a `DatasetSpec` option, or a spec with no path."""
        return None

    @abstractmethod
    def stages(self, data: Splits) -> Sequence[Stage]:
        """The trainings that a cell needs, the same on every call.

        Raise `Skip` if the data can't support the protocol.
        """

    @abstractmethod
    def evaluate(self, context: Context) -> Mapping[str, SupportsFloat]:
        """Scores by metric name. Leave out those that the data can't support."""
