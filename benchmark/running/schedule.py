"""Runs an agenda: each training once, and each cell as soon as its trainings are stored."""

import logging
import queue
from collections import defaultdict, deque

from benchmark.planning.agenda import Agenda
from benchmark.planning.catalog import Catalog
from benchmark.planning.cells import Cell
from benchmark.running.debugging import LocalWorker
from benchmark.running.jobs import Workshop
from benchmark.running.messages import Advanced, Failed, Message
from benchmark.running.pool import Worker
from benchmark.running.progress import Job, RunProgress
from benchmark.store.atomic import write_text
from benchmark.store.provenance import provenance
from benchmark.store.records import Record
from benchmark.training.hardware import choose_threads, cores
from benchmark.training.model import Workplace

MOST_DEFAULT_WORKERS = {"cpu": 32, "cuda": 4, "mps": 1}

log = logging.getLogger(__name__)


class Schedule:
    def __init__(
        self, agenda: Agenda, catalog: Catalog, place: Workplace, jobs: int | None, debug: bool
    ) -> None:
        self.place, self.catalog, self.debug = place, catalog, debug
        most = jobs or min(cores(), MOST_DEFAULT_WORKERS[place.device.type])
        self.most_workers = 1 if debug else most
        self.capacity = max(cores(), self.most_workers)
        self.workshop = Workshop(
            catalog.sources.read, catalog.live_lines, catalog.live_settings, place
        )

        self.jobs: list[Job] = [*agenda.trainings.values(), *agenda.cells.values()]
        self.waits_for: dict[str, set[str]] = {}
        self.dependents: dict[str, list[Job]] = defaultdict(list)
        for job in self.jobs:
            earlier = job.trainings if isinstance(job, Cell) else filter(None, [job.after])
            self.waits_for[job.key] = {t.key for t in earlier if t.key in agenda.trainings}
            for key in self.waits_for[job.key]:
                self.dependents[key].append(job)
        ready = [job for job in self.jobs if not self.waits_for[job.key]]
        self.ready = deque(sorted(ready, key=lambda job: not isinstance(job, Cell)))
        self.failed: set[str] = set()
        self.shown_failures: set[str] = set()
        self.idle: list[Worker | LocalWorker] = []
        self.busy: dict[Worker | LocalWorker, Job] = {}
        self.inbox: queue.SimpleQueue[tuple[Worker | LocalWorker, Message]] = queue.SimpleQueue()

    def run(self) -> None:
        try:
            with RunProgress(self.jobs, bars=not self.debug) as progress:
                while self.ready or self.busy:
                    self._dispatch(progress)
                    self._receive(progress)
        finally:
            for worker in [*self.idle, *self.busy]:
                worker.stop()

    def _dispatch(self, progress: RunProgress) -> None:
        while self.ready and len(self.busy) < self.most_workers:
            load = sum(map(self._load, [*self.busy.values(), self.ready[0]]))
            if load > self.capacity:
                return
            kind = LocalWorker if self.debug else Worker
            worker = self.idle.pop() if self.idle else kind(self.workshop, self.inbox)
            self.busy[worker] = job = self.ready.popleft()
            progress.start(job)
            worker.send(self.catalog.pickled(job))

    def _load(self, job: Job) -> int:
        """Small jobs share an accelerator; a heavy one has it alone."""
        if job.heavy and self.place.device.type != "cpu":
            return self.capacity
        return choose_threads(job.heavy)

    def _receive(self, progress: RunProgress) -> None:
        worker, message = self.inbox.get()
        if worker not in self.busy:  # It died between jobs, or was stopped.
            self.idle = [other for other in self.idle if other is not worker]
            return
        if isinstance(message, Advanced):
            progress.advance(self.busy[worker], message.share)
            return
        job = self.busy.pop(worker)
        if message.spoils_worker:
            worker.stop()
        else:
            self.idle.append(worker)
        if isinstance(message, Failed):
            self._log_failure(job, message, progress)
            self._fail(job, message.cause, progress)
            if self.debug:
                self.ready.clear()
            return
        progress.finish(job)
        for dependent in self.dependents[job.key]:
            self.waits_for[dependent.key].remove(job.key)
            if not self.waits_for[dependent.key]:
                self.ready.appendleft(dependent)

    def _log_failure(self, job: Job, failure: Failed, progress: RunProgress) -> None:
        path = self.place.results.log_path(job.key)
        write_text(path, failure.details)
        shown = "" if self.debug or failure.shown in self.shown_failures else f"\n{failure.shown}"
        self.shown_failures.add(failure.shown)
        log.error("%s failed. Log: %s%s", progress.describe(job), path, shown)

    def _fail(self, job: Job, cause: str, progress: RunProgress) -> None:
        if job.key in self.failed:
            return
        self.failed.add(job.key)
        progress.finish(job)
        for dependent in self.dependents[job.key]:
            self._fail(dependent, cause, progress)
        if isinstance(job, Cell) and not self.place.results.finished(job.key):
            record = Record(
                key=job.key,
                status="failed",
                config=job.row.config(job.seed),
                versions=job.row.versions,
                error=cause,
                provenance=provenance(),
            )
            self.place.results.save_record(record)
