"""`--pdb`: jobs run in this process, and the first failure opens the debugger."""

import pdb
import queue
import sys
import traceback
from dataclasses import replace
from typing import Any

from benchmark.running.jobs import Workshop, switches
from benchmark.running.messages import Finished, Message
from benchmark.training.train import Monitor

_PRISTINE = switches()  # No plugin has been imported yet.


class LocalWorker:
    """Stands in for a `Worker`, and gives the same numbers."""

    alive = False
    """Nothing of it runs between calls."""

    def __init__(self, workshop: Workshop, inbox: "queue.SimpleQueue[tuple[Any, Message]]") -> None:
        self._workshop, self._inbox = workshop, inbox
        workshop.open()

    def send(self, pickled_job: bytes) -> None:
        for (set_to, value), (_, now) in zip(_PRISTINE, switches(), strict=True):
            if now != value:
                set_to(value)
        try:
            self._workshop.do(pickled_job, Monitor())
        except Exception as error:
            debug(error)
            self._inbox.put((self, replace(self._workshop.failure(error, True), shown="")))
        else:
            self._inbox.put((self, Finished(spoils_worker=False)))

    def stop(self) -> None:
        pass

    ask_to_stop = stop


def debug(error: BaseException) -> None:
    """Opens at the last frame of the user's own code, and not deep in a library."""
    traceback.print_exception(error, file=sys.stderr)
    frames = [
        frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)
    ]
    libraries = {*sys.stdlib_module_names, "benchmark", "numpy", "torch", "torchvision"}
    own = [n for n, name in enumerate(frames) if name.partition(".")[0] not in libraries]
    debugger = pdb.Pdb()
    if own and own[-1] < len(frames) - 1:
        debugger.rcLines.append(f"up {len(frames) - 1 - own[-1]}")
    debugger.reset()
    debugger.interaction(None, error.__traceback__)
