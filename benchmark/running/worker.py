"""A worker process: it reads jobs from stdin and answers on stdout."""

import os
import pickle
import queue
import signal
import sys
import threading
import time
from typing import BinaryIO

from benchmark.running.jobs import Workshop, switches
from benchmark.running.messages import Advanced, EpochDone, Finished, Message
from benchmark.running.signals import STOP_SIGNALS, STOPPED_STATUS
from benchmark.training.resuming import Paused
from benchmark.training.train import Monitor

SECONDS_BETWEEN_REPORTS = 0.25


class _Parent(Monitor):
    """Takes over stdin and stdout, so that a plugin's `print` goes to stderr."""

    def __init__(self) -> None:
        incoming, self._outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self.inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._last_report, self.is_training = 0.0, False
        for number in STOP_SIGNALS:
            signal.signal(number, self._stop)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._let_go)
        threading.Thread(target=self._listen, args=[incoming], daemon=True).start()

    def send(self, message: Message) -> None:
        pickle.dump(message, self._outgoing)
        self._outgoing.flush()

    def epoch_done(self, epoch: int, values: dict[str, float]) -> None:
        self.send(EpochDone(epoch, values))

    def _let_go(self) -> None:
        """A plugin's fork must not hold the pipe whose end tells the parent of our death."""
        os.dup2(0, self._outgoing.fileno())
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)

    def _stop(self, number: int, frame: object) -> None:
        """A training stops at its next step, with a checkpoint. Anything else has none to write."""
        self.wants_stop = True
        if not self.is_training:
            os._exit(STOPPED_STATUS)

    def advanced(self, share: float) -> None:
        self.is_training = True
        if time.monotonic() - self._last_report > SECONDS_BETWEEN_REPORTS:
            self._last_report = time.monotonic()
            self.send(Advanced(share))

    def _listen(self, incoming: BinaryIO) -> None:
        try:
            while True:
                self.inbox.put(pickle.load(incoming))
        finally:
            # The parent has finished or died. What a plugin has started goes too.
            if hasattr(os, "killpg"):
                os.killpg(0, signal.SIGKILL)
            os._exit(0)


def main() -> None:
    parent = _Parent()
    workshop: Workshop = pickle.loads(parent.inbox.get())
    workshop.open()
    pristine = _settings()
    while not parent.wants_stop:
        parent.is_training = False
        job = parent.inbox.get()
        parent.send(Advanced(0))
        try:
            workshop.do(job, parent)
        except Paused:
            break
        except Exception as error:
            # After a CUDA error, every later call fails.
            spoiled = workshop.place.device.type != "cpu" or _settings() != pristine
            parent.send(workshop.failure(error, spoiled))
        else:
            parent.send(Finished(spoils_worker=_settings() != pristine))
    os._exit(STOPPED_STATUS)


def _settings() -> list[object]:
    return [value for _, value in switches()]
