"""A worker process: it reads jobs from stdin and answers on stdout."""

import os
import pickle
import queue
import sys
import threading
import time
from typing import BinaryIO

from benchmark.running.jobs import Workshop, switches
from benchmark.running.messages import Advanced, Finished, Message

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
    workshop: Workshop = pickle.loads(parent.inbox.get())
    workshop.open()
    pristine = _settings()
    while True:
        try:
            workshop.do(parent.inbox.get(), parent.report)
        except Exception as error:
            # After a CUDA error, every later call fails.
            spoiled = workshop.place.device.type != "cpu" or _settings() != pristine
            parent.send(workshop.failure(error, spoiled))
        else:
            parent.send(Finished(spoils_worker=_settings() != pristine))


def _settings() -> list[object]:
    return [value for _, value in switches()]


if __name__ == "__main__":
    main()
