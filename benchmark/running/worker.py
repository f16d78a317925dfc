"""A worker process: it reads jobs from stdin and answers on stdout."""

import os
import pickle
import queue
import sys
import threading
import time
import traceback
from importlib import import_module
from typing import Any, BinaryIO

import torch
from filelock import FileLock

from benchmark.planning.cells import Cell
from benchmark.planning.snapshot import Snapshot
from benchmark.running.evaluate import evaluate
from benchmark.running.messages import Advanced, Failed, Finished, Message
from benchmark.training.hardware import choose_threads
from benchmark.training.job import Training
from benchmark.training.model import Workplace
from benchmark.training.train import train

SECONDS_BETWEEN_REPORTS = 0.25


class _Parent:
    """Takes over stdin and stdout, so that a plugin's `print` goes to stderr."""

    def __init__(self) -> None:
        incoming, self._outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self.inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._last_report = 0.0
        threading.Thread(target=self._listen, args=[incoming], daemon=True).start()

    def send(self, message: Message) -> None:
        pickle.dump(message, self._outgoing)
        self._outgoing.flush()

    def report(self, share: float) -> None:
        if time.monotonic() - self._last_report > SECONDS_BETWEEN_REPORTS:
            self._last_report = time.monotonic()
            self.send(Advanced(share))

    def _listen(self, incoming: BinaryIO) -> None:
        try:
            while True:
                self.inbox.put(pickle.load(incoming))
        finally:
            os._exit(0)  # The parent has finished or died.


def main() -> None:
    parent = _Parent()
    sources, place = pickle.loads(parent.inbox.get())
    torch.set_flush_denormal(True)
    if place.device.type == "cuda":
        torch.cuda.set_device(place.device)
        torch.backends.cudnn.benchmark = True
    switches = _switches()
    while True:
        job = parent.inbox.get()
        # Each job imports its plugins afresh, so that no state of theirs passes to the next.
        Snapshot(sources).install()
        try:
            _do(pickle.loads(job), place, parent)
        except Exception as error:
            # After a CUDA error, every later call fails.
            spoiled = place.device.type != "cpu" or _switches() != switches
            parent.send(Failed(type(error).__name__, traceback.format_exc(), spoiled))
        else:
            parent.send(Finished(spoils_worker=_switches() != switches))


def _switches() -> list[object]:
    """PyTorch's global settings. If a plugin flips one, the next job needs a new process."""
    backends: Any = torch.backends
    precisions = (backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul)
    return [
        *(backend.fp32_precision for backend in precisions),
        *(backends.mkldnn.enabled, backends.cudnn.enabled, backends.cudnn.deterministic),
        torch.get_default_dtype(),
        torch.are_deterministic_algorithms_enabled(),
        torch.is_anomaly_enabled(),
    ]


def _do(job: Training | Cell, place: Workplace, parent: _Parent) -> None:
    for component in job.components:
        import_module(component.plugin.provider)
    torch.set_num_threads(choose_threads(job.heavy))
    if isinstance(job, Cell):
        evaluate(job, place)
        return
    # Another run on this results folder may want the same training.
    with FileLock(place.results.cache / "locks" / job.key):
        if not job.stored(place.results):
            train(job, place, parent.report)


if __name__ == "__main__":
    main()
