"""What a worker tells its parent."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Advanced:
    share: float


@dataclass(frozen=True)
class EpochDone:
    epoch: int
    values: dict[str, float]


@dataclass(frozen=True)
class Finished:
    spoils_worker: bool


@dataclass(frozen=True)
class Stopped:
    """A signal ended the worker. Its job can be taken up again."""

    spoils_worker: bool = True


@dataclass(frozen=True)
class Failed:
    cause: str
    """A few words with no location in them, fit for a record."""
    shown: str
    details: str
    spoils_worker: bool
    for_want_of_memory: bool = False
    uncapturable: bool = False


Message = Advanced | EpochDone | Finished | Stopped | Failed
