"""The formats of stored results. A change here needs a new `FORMAT` and a migration."""

from typing import Any, Literal

from pydantic import BaseModel

FORMAT = 1


class Stored(BaseModel):
    format: int = FORMAT


class TrainingRecord(Stored):
    """One finished training."""

    key: str
    weights: str
    """The SHA-256 of its weights file."""
    after: str | None
    """That of the training whose head it used."""
    epochs: int
    seconds: float
    device: str
    precision: str
    threads: int
    curve: list[float]
    """The mean loss of each epoch."""
    logged: dict[str, float]
    """The mean of each value that the loss logged."""


class Score(BaseModel):
    name: str
    value: float
    higher_is_better: bool
    percent: bool


class Record(Stored):
    """One cell, done or failed."""

    key: str
    status: Literal["done", "failed"]
    config: dict[str, Any]
    versions: dict[str, str]
    """Hashes of the data and code behind it, by a name for each."""
    metrics: list[Score] = []
    notes: list[str] = []
    error: str | None = None
    seconds: float = 0.0
    """The time spent measuring; the trainings carry their own."""
    trainings: list[TrainingRecord] = []
    provenance: dict[str, str]


class RowName(BaseModel, frozen=True):
    dataset: str
    backbone: str
    loss: str
    protocol: str

    def __str__(self) -> str:
        return f"{self.dataset} / {self.backbone} / {self.loss} / {self.protocol}"


class ManifestRow(BaseModel):
    """One line of a leaderboard."""

    name: RowName
    cells: dict[int, str] = {}
    """Record keys by seed."""
    skipped: str | None = None
    outdated: str | None = None
    """What has changed since these records were made, if they were kept all the same."""
    epochs: int | None = None
    usual_epochs: int | None = None
    """Those of the dataset's own recipe."""
    command: str = ""
    """It runs this row alone. Paths are relative to the working folder, or left out."""
    samples: str | None = None
    """The name of a picture of the dataset, among the figures."""


class Manifest(Stored):
    """A suite's last run."""

    suite: str
    command: str
    """As it was typed, but for paths outside the working folder."""
    provenance: dict[str, str]
    rows: list[ManifestRow]
    baseline: str | None = None
    """The loss that the others are compared with."""
