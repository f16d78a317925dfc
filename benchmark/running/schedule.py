"""Runs jobs: each training once, and each cell as soon as its trainings are stored."""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from filelock import BaseFileLock

from benchmark.api.tracker import Subject
from benchmark.planning.cells import Cell
from benchmark.planning.components import Component
from benchmark.running.crew import SECONDS_TO_SAVE, Crew
from benchmark.running.failures import Failures
from benchmark.running.jobs import Workshop
from benchmark.running.launcher import Launcher
from benchmark.running.messages import Advanced, EpochDone, Failed, Finished, Message
from benchmark.running.placement import Placement
from benchmark.running.progress import Job, RunProgress, needs_of
from benchmark.running.tracking import Trackers, subject_of
from benchmark.store.activity import Activity, Presence
from benchmark.training.hardware import cores

SECONDS_BETWEEN_LOOKS = 0.5
MOST_RESTARTS = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    suite: str
    jobs: int | None = None
    timeout: float | None = None
    """Seconds for one training or measurement."""
    trackers: Sequence[Component] = ()
    debug: bool = False


@dataclass
class _Running:
    job: Job
    subject: Subject
    lock: BaseFileLock
    crowded: bool
    """Whether idle workers held memory on its device."""
    started: float | None = None
    timed_out: bool = False


class Schedule:
    def __init__(
        self,
        jobs: Sequence[Job],
        workshop: Workshop,
        pickled: Callable[[object], bytes],
        devices: Sequence[torch.device],
        options: Options,
        launcher: Launcher,
    ) -> None:
        self.results, self.pickled, self.options = workshop.place.results, pickled, options
        self.placement = Placement(devices, cores(), 1 if options.debug else options.jobs)
        self.crew = Crew(workshop, None if options.debug else launcher)
        self.failures = Failures(self.results)
        self.progress = RunProgress(jobs, bars=not options.debug)
        self.trackers = Trackers(options.trackers)

        keys = {job.key for job in jobs}
        self.waits_for = {job.key: needs_of(job) & keys for job in jobs}
        self.dependents: dict[str, list[Job]] = defaultdict(list)
        for job in jobs:
            for key in self.waits_for[job.key]:
                self.dependents[key].append(job)
        ready = [job for job in jobs if not self.waits_for[job.key]]
        self.ready = deque(sorted(ready, key=lambda job: not isinstance(job, Cell)))
        self.elsewhere: list[Job] = []
        """Jobs that another run on this folder has taken."""
        self.running: dict[str, _Running] = {}
        self.failed: set[str] = set()
        self.alone: set[str] = set()
        self.eager = keys if options.debug else set()
        self.restarts: dict[str, int] = defaultdict(int)

    def run(self, presence: Presence) -> None:
        self.trackers.tell(lambda it: it.run_started(self.options.suite, self.results.root))
        next_look = 0.0
        try:
            with self.progress:
                while self.ready or self.running or self.elsewhere:
                    self._dispatch()
                    waits = self.running or self.elsewhere
                    if waits and (received := self.crew.receive(SECONDS_BETWEEN_LOOKS)):
                        self._handle(self.running[received[0]], received[1])
                    if time.monotonic() > next_look:
                        next_look = time.monotonic() + SECONDS_BETWEEN_LOOKS
                        self._look_around(presence)
        finally:
            self.crew.dismiss()
            for running in list(self.running.values()):
                self._release(running, finished=False)
            self.trackers.tell(lambda it: it.run_ended())

    def _dispatch(self) -> None:
        while self.ready:
            job, alone = self.ready[0], self.ready[0].key in self.alone
            if not (device := self.placement.place(job.key, job.heavy, alone)):
                return
            self.ready.popleft()
            if not (lock := self._claim(job)):
                self.placement.free(job.key)
                continue
            subject = subject_of(job, self.progress.name_of(job))
            self.progress.start(job)
            if not isinstance(job, Cell):
                self.trackers.tell(lambda it: it.training_started(subject))  # noqa: B023
            self.running[job.key] = running = _Running(job, subject, lock, crowded=False)
            if not isinstance(job, Cell) and job.key in self.eager:
                job = replace(job, eager=True)
            self.crew.start(job.key, self.pickled(job), device, fresh=alone)
            running.crowded = self.crew.has_idle_on(device)

    def _claim(self, job: Job) -> BaseFileLock | None:
        """Its lock, if the job is ours to do."""
        try:
            lock = Activity(self.results).claim(job.key)
        except OSError as error:
            text = f"Can't make a lock in {self.results.cache}: {error.strerror}."
            self._fail(job, Failed(str(error.strerror).lower(), text, text, spoils_worker=False))
            return None
        if lock is None:
            self.elsewhere.append(job)
        elif self.results.finished(job.key) if isinstance(job, Cell) else job.stored(self.results):
            lock.release()
            self._finish(job)
            return None
        return lock

    def _look_around(self, presence: Presence) -> None:
        self.ready.extend(self.elsewhere)
        self.elsewhere.clear()
        presence.publish(self.progress.paces())
        for key, running in self.running.items():
            if self.options.timeout and running.started:
                late = time.monotonic() - running.started - self.options.timeout
                if late > (SECONDS_TO_SAVE if running.timed_out else 0):
                    self.crew.signal(key, kill=running.timed_out)
                    running.timed_out = True

    def _handle(self, running: _Running, message: Message) -> None:
        job = running.job
        if isinstance(message, Advanced):  # The first says that its worker is up.
            running.started = running.started or time.monotonic()
            self.progress.advance(job, message.share)
            return
        if isinstance(message, EpochDone):
            self.trackers.tell(lambda it: it.epoch_finished(running.subject, **vars(message)))
            return
        self._release(running, finished=isinstance(message, Finished))
        crowded = running.crowded or self.placement.had_company(job.key)
        if isinstance(message, Finished):
            self._finish(job)
        elif running.timed_out:
            text = f"It ran for more than --timeout, {self.options.timeout:g} s."
            self._fail(job, Failed("timed out", text, text, spoils_worker=True))
        elif not isinstance(message, Failed):
            self._restart(job)
        elif message.uncapturable:
            text = "%s goes on without CUDA graphs, since its step can't be captured: %s"
            log.warning(text, self.progress.describe(job), message.shown)
            self.eager.add(job.key)
            self._restart(job)
        elif message.for_want_of_memory and crowded and job.key not in self.alone:
            self.alone.add(job.key)
            self._restart(job)
        else:
            self._fail(job, message)

    def _release(self, running: _Running, finished: bool) -> None:
        job = running.job
        del self.running[job.key]
        self.placement.free(job.key)
        self.progress.stop(job)
        running.lock.release()
        if not isinstance(job, Cell):
            self.trackers.tell(lambda it: it.training_ended(running.subject, finished))
        elif finished and self.options.trackers and (record := self.results.finished(job.key)):
            scores = {score.name: score.value for score in record.metrics}
            self.trackers.tell(lambda it: it.cell_finished(running.subject, scores))

    def _restart(self, job: Job) -> None:
        self.restarts[job.key] += 1
        if self.restarts[job.key] <= MOST_RESTARTS:
            self.ready.append(job)
        else:
            text = "A signal has stopped its process several times."
            self._fail(job, Failed("its process died", text, text, spoils_worker=True))

    def _finish(self, job: Job) -> None:
        self.progress.finish(job)
        for dependent in self.dependents[job.key]:
            self.waits_for[dependent.key].remove(job.key)
            if not self.waits_for[dependent.key]:
                self.ready.appendleft(dependent)

    def _fail(self, job: Job, failure: Failed) -> None:
        self.failures.announce(job.key, self.progress.describe(job), failure)
        lost = [job]
        while lost:
            if (job := lost.pop()).key not in self.failed:
                self.failed.add(job.key)
                self.progress.finish(job)
                lost += self.dependents[job.key]
                if isinstance(job, Cell):
                    self.failures.record(job, failure.cause)
        if self.options.debug:
            self.ready.clear()
            self.elsewhere.clear()
