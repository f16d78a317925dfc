"""The worker processes of a run."""

import queue
import time
from dataclasses import replace

import torch

from benchmark.running.debugging import LocalWorker
from benchmark.running.jobs import Workshop
from benchmark.running.launcher import Launcher
from benchmark.running.messages import Advanced, EpochDone, Message
from benchmark.running.pool import Worker

SECONDS_TO_SAVE = 25  # SLURM kills 30 s after its SIGTERM.

AnyWorker = Worker | LocalWorker


class Crew:
    def __init__(self, workshop: Workshop, launcher: Launcher | None) -> None:
        """With no launcher, jobs run in this process."""
        self._workshop, self._launcher = workshop, launcher
        self._inbox: queue.SimpleQueue[tuple[AnyWorker, Message]] = queue.SimpleQueue()
        self._idle: dict[AnyWorker, torch.device] = {}
        self._busy: dict[AnyWorker, tuple[str, torch.device]] = {}

    def start(self, key: str, pickled_job: bytes, device: torch.device, fresh: bool) -> None:
        """With `fresh`, idle workers first give back the memory that they hold on the device."""
        there = [worker for worker, own in self._idle.items() if own == device]
        for worker in there if fresh else there[-1:]:
            del self._idle[worker]
            if fresh:
                worker.stop()
        if fresh or not there:
            worker = self._hired(device)
        self._busy[worker] = key, device
        worker.send(pickled_job)

    def _hired(self, device: torch.device) -> AnyWorker:
        workshop = replace(self._workshop, place=replace(self._workshop.place, device=device))
        if self._launcher:
            return Worker(self._launcher.take(), workshop, self._inbox)
        return LocalWorker(workshop, self._inbox)

    def has_idle_on(self, device: torch.device) -> bool:
        return device in self._idle.values()

    def receive(self, seconds: float) -> tuple[str, Message] | None:
        """The next message about a job, with its key."""
        try:
            worker, message = self._inbox.get(timeout=seconds)
        except queue.Empty:
            return None
        if worker not in self._busy:  # It died between jobs, or was stopped.
            self._idle.pop(worker, None)
            return None
        key, device = self._busy[worker]
        if not isinstance(message, Advanced | EpochDone):
            del self._busy[worker]
            if message.spoils_worker:
                worker.stop()
            else:
                self._idle[worker] = device
        return key, message

    def signal(self, key: str, kill: bool) -> None:
        for worker, (own, _) in self._busy.items():
            if own == key:
                worker.stop() if kill else worker.ask_to_stop()

    def dismiss(self) -> None:
        """Busy workers get time for a checkpoint. A second interruption cuts that short."""
        try:
            for worker in self._busy:
                worker.ask_to_stop()
            deadline = time.monotonic() + SECONDS_TO_SAVE
            while any(worker.alive for worker in self._busy) and time.monotonic() < deadline:
                time.sleep(0.02)
        finally:
            for worker in [*self._idle, *self._busy]:
                worker.stop()
