"""What a tracker is told."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Subject:
    """A training or a cell."""

    key: str
    name: str
    config: Mapping[str, Any]
    """Its plugins with their options, its recipe and its seed."""


class Tracker:
    """Follows a run through these event hooks. Its options are the constructor's typed keywords.

    It lives in the run's own process, so it can't change a number. Several trainings may be under
    way at once. What was stored before the run is not reported.
    """

    def run_started(self, suite: str, results: Path) -> None:
        pass

    def training_started(self, training: Subject) -> None:
        pass

    def epoch_finished(self, training: Subject, epoch: int, values: Mapping[str, float]) -> None:
        """`epoch` counts from 1. `values` has `loss`, and the mean of all that the loss logged."""

    def training_ended(self, training: Subject, finished: bool) -> None:
        """It has finished, or else failed or been interrupted."""

    def cell_finished(self, cell: Subject, scores: Mapping[str, float]) -> None:
        pass

    def run_ended(self) -> None:
        pass
