"""Tells the trackers what happens."""

import logging
from collections.abc import Callable, Sequence

from benchmark.api.tracker import Subject, Tracker
from benchmark.planning.cells import Cell
from benchmark.planning.components import Component
from benchmark.running.progress import Job

log = logging.getLogger(__name__)


class Trackers:
    def __init__(self, components: Sequence[Component]) -> None:
        self._working: dict[str, Tracker] = {part.spec: part.build() for part in components}

    def tell(self, event: Callable[[Tracker], None]) -> None:
        """A tracker that raises is dropped, since a lost connection must not cost the grid."""
        for spec, tracker in list(self._working.items()):
            try:
                event(tracker)
            except Exception as error:
                del self._working[spec]
                log.warning("The tracker %s failed, and is now off: %r", spec, error)


def subject_of(job: Job, name: str) -> Subject:
    if isinstance(job, Cell):
        return Subject(job.key, name, job.row.config(job.seed))
    config = {
        "dataset": job.dataset.config,
        "backbone": job.backbone.config,
        "loss": [term.config for term in job.loss],
        "recipe": job.recipe.model_dump(),
        "seed": job.seed,
        "domain": job.images.domain,
    }
    return Subject(job.key, name, config)
