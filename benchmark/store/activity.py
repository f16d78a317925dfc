"""Who is working on a results folder. Locks are the system's, so a dead process holds none."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from benchmark.store.atomic import write_text
from benchmark.store.results import Results


@dataclass(frozen=True)
class Pace:
    share: float = 0
    per_second: float = 0
    """The share that it gains."""


@dataclass(frozen=True)
class Activity:
    results: Results

    def claim(self, key: str) -> BaseFileLock | None:
        """The lock of a job, unless another process has it."""
        return _acquired(self.results.cache / "locks" / key)

    @contextmanager
    def presence(self) -> Iterator["Presence"]:
        """Held by each process that reads the cache, so that `bench clean` spares it."""
        path = self.results.cache / "active" / f"{uuid.uuid4().hex}.lock"
        with FileLock(path):
            try:
                yield Presence(path.with_suffix(".json"))
            finally:
                path.with_suffix(".json").unlink(missing_ok=True)
        path.unlink(missing_ok=True)

    def live(self) -> list[dict[str, Pace]]:
        """For each process that is present, its running jobs by key."""
        found: list[dict[str, Pace]] = []
        for path in (self.results.cache / "active").glob("*.lock"):
            if lock := _acquired(path):
                lock.release()
                continue
            found.append({})
            with suppress(OSError, ValueError):
                paces = json.loads(path.with_suffix(".json").read_bytes())
                found[-1] = {key: Pace(*pace) for key, pace in paces.items()}
        return found


@dataclass(frozen=True)
class Presence:
    path: Path

    def publish(self, running: dict[str, Pace]) -> None:
        with suppress(OSError):  # Only `bench status` would miss it.
            paces = {key: [pace.share, pace.per_second] for key, pace in running.items()}
            write_text(self.path, json.dumps(paces))


def _acquired(path: Path) -> BaseFileLock | None:
    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock
