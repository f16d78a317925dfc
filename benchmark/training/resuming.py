"""A training's checkpoints: when to write one, and whether one can be used."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from benchmark.store.keys import digest
from benchmark.training import checkpoint
from benchmark.training.model import Workplace

log = logging.getLogger(__name__)


class Paused(Exception):
    """The training was asked to stop, and has saved what it could."""


class Checkpoints:
    """`conditions` is all that must be the same again for a checkpoint to be continued."""

    def __init__(self, key: str, place: Workplace, conditions: list[str | None]) -> None:
        self._path = place.results.checkpoint_path(f"{key}.{digest(conditions)[:8]}")
        self._key, self._place, self._warned = key, place, False
        self._due = time.monotonic() + place.checkpoint_seconds

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, state: Callable[[], dict[str, Any]]) -> None:
        """A checkpoint that can't be written costs only itself."""
        try:
            checkpoint.write(self._path, state())
        except Exception as error:
            if not self._warned:
                own = isinstance(error, checkpoint.Unsavable)
                cause = getattr(error, "strerror", None) or f"{'a plugin keeps ' * own}{error}"
                log.warning("Can't write the checkpoint %s: %s.", self._path, cause)
            self._warned = True
        self._due = time.monotonic() + self._place.checkpoint_seconds

    def restore(self, take: Callable[[dict[str, Any]], None]) -> bool:
        """False if there was one and it was of no use: what `take` changed is then spoiled."""
        if not self._path.exists():
            for other in self._all():
                log.warning("%s is for another device, precision or head. Starting anew.", other)
            return True
        try:
            take(checkpoint.read(self._path, self._place.device))
        except (MemoryError, OSError, torch.OutOfMemoryError):
            raise  # These may pass, and are no fault of the checkpoint.
        except Exception as error:  # A plugin's own loading code may raise anything.
            log.warning("%s can't be used: %s. Its training starts again.", self._path, error)
            return False
        return True

    def remove(self) -> None:
        for path in self._all():
            path.unlink(missing_ok=True)

    def _all(self) -> list[Path]:
        return list(self._path.parent.glob(f"{self._key}.*"))
