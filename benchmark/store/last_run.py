"""What `bench status` needs of a run. It holds paths, so it lies in the cache."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from benchmark.store.atomic import write_text
from benchmark.store.results import Results


class LastRun(BaseModel):
    folder: Path
    """The working folder."""
    request: dict[str, Any] | None = None
    needs: dict[str, list[str]] = {}
    """The trainings of each cell that was left to do."""
    work: dict[str, float] = {}
    """A rough cost for each job."""

    @classmethod
    def load(cls, results: Results, suite: str) -> Self | None:
        try:
            return cls.model_validate_json((results.cache / "runs" / f"{suite}.json").read_bytes())
        except (OSError, ValueError):
            return None

    def save(self, results: Results, suite: str) -> None:
        write_text(results.cache / "runs" / f"{suite}.json", self.model_dump_json(fallback=str))
