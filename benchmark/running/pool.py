"""Worker processes, seen from their parent."""

import os
import pickle
import queue
import signal
import subprocess
import threading
from contextlib import suppress
from typing import Any

from benchmark.running.jobs import Workshop
from benchmark.running.messages import Failed, Message, Stopped
from benchmark.running.signals import STOP_SIGNALS, STOPPED_STATUS


class Worker:
    def __init__(
        self,
        process: "subprocess.Popen[bytes]",
        workshop: Workshop,
        inbox: "queue.SimpleQueue[tuple[Any, Message]]",
    ) -> None:
        self._process = process
        self._ended, self._killed = threading.Event(), False
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        threading.Thread(target=self._speak, daemon=True).start()
        threading.Thread(target=self._listen, args=[inbox], daemon=True).start()
        self.send(pickle.dumps(workshop))

    def send(self, pickled: bytes) -> None:
        self._outbox.put(pickled)

    @property
    def alive(self) -> bool:
        return not self._ended.is_set()

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def stop(self) -> None:
        self._outbox.put(None)
        self._kill()
        self._process.wait()

    def _kill(self) -> None:
        """With whatever its plugins have started."""
        if hasattr(os, "killpg") and not self._killed:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._killed = True
        self._process.kill()

    def _speak(self) -> None:
        """In a thread, since a worker reads nothing until it has imported torch."""
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            while (item := self._outbox.get()) is not None:
                pickle.dump(item, pipe)
                pipe.flush()

    def _listen(self, inbox: "queue.SimpleQueue[tuple[Any, Message]]") -> None:
        assert self._process.stdout
        with suppress(EOFError, pickle.UnpicklingError), self._process.stdout as pipe:
            while True:
                inbox.put((self, pickle.load(pipe)))
        self._ended.set()
        with suppress(subprocess.TimeoutExpired):  # Its pipe closes just before it has a status.
            self._process.wait(1)
        self._kill()
        inbox.put((self, _last_word(self._process.wait())))


def _last_word(status: int) -> Message:
    if status == STOPPED_STATUS or -status in STOP_SIGNALS:
        return Stopped()
    how = f"of {signal.strsignal(-status)!r}" if status < 0 else f"with status {status}"
    killed = status == -9
    text = (
        f"The worker process died {how}." + " The system does that when memory runs out." * killed
    )
    return Failed("its process died", text, text, spoils_worker=True, for_want_of_memory=killed)
