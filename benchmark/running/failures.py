"""Records a job's failure, and says so."""

import logging

from benchmark.planning.cells import Cell
from benchmark.running.messages import Failed
from benchmark.store.atomic import write_text
from benchmark.store.provenance import provenance
from benchmark.store.records import Record
from benchmark.store.results import Results

log = logging.getLogger(__name__)


class Failures:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._shown: set[str] = set()

    def announce(self, key: str, description: str, failure: Failed) -> None:
        """A traceback that has been shown is not shown again."""
        path = self._results.log_path(key)
        try:
            write_text(path, failure.details)
            where = f"Log: {path}"
        except OSError as error:
            where = f"Its log can't be written: {error.strerror}."
        shown = "" if failure.shown in self._shown else f"\n{failure.shown}"
        self._shown.add(failure.shown)
        log.error("%s failed (%s). %s%s", description, failure.cause, where, shown)

    def record(self, cell: Cell, cause: str) -> None:
        if self._results.finished(cell.key):
            return
        record = Record(
            key=cell.key,
            status="failed",
            config=cell.row.config(cell.seed),
            versions=cell.row.versions,
            error=cause,
            provenance=provenance(),
        )
        try:
            self._results.save_record(record)
        except OSError as error:
            log.error("Can't record that %s failed: %s.", cell.row.name, error.strerror)
