"""What a worker tells its parent."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Advanced:
    share: float


@dataclass(frozen=True)
class Finished:
    spoils_worker: bool


@dataclass(frozen=True)
class Failed:
    cause: str
    """A few words with no location in them, fit for a record."""
    shown: str
    details: str
    spoils_worker: bool


Message = Advanced | Finished | Failed
