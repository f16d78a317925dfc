"""A training's checkpoints: when to write one, and whether one can be used."""

import logging
import time
from collections.abc import Callable
from typing import Any

from benchmark.training import checkpoint
from benchmark.training.model import Workplace

log = logging.getLogger(__name__)


class Paused(Exception):
    """The training was asked to stop, and has saved what it could."""


class Checkpoints:
    """`conditions` is all that must be the same again for a checkpoint to be continued."""

    def __init__(self, key: str, place: Workplace, conditions: list[str | None]) -> None:
        self.path, self._place, self._conditions = (
            place.results.checkpoint_path(key),
            place,
            conditions,
        )
        self._due = time.monotonic() + place.checkpoint_seconds
        self._warned = False

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, state: Callable[[], dict[str, Any]]) -> None:
        """A checkpoint that can't be written costs only itself."""
        try:
            checkpoint.write(self.path, {"conditions": self._conditions, "state": state()})
        except (OSError, checkpoint.Unsavable) as error:
            if not self._warned:
                cause = getattr(error, "strerror", None) or f"a plugin keeps {error}"
                log.warning("Can't write the checkpoint %s: %s.", self.path, cause)
            self._warned = True
        self._due = time.monotonic() + self._place.checkpoint_seconds

    def restore(self, take: Callable[[dict[str, Any]], None]) -> bool:
        """False if there was one and it was of no use: what `take` changed is then spoiled."""
        if not self.path.exists():
            return True
        try:
            saved = checkpoint.read(self.path, self._place.device)
            if saved["conditions"] != self._conditions:
                raise ValueError("it was made on another kind of device, or through another head")
            take(saved["state"])
        except Exception as error:  # A plugin's own loading code may raise anything.
            log.warning(
                "The checkpoint %s can't be used: %s. Its training starts again.", self.path, error
            )
            self.path.unlink(missing_ok=True)
            return False
        return True
