"""The signals that ask a run to save its state and stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# SLURM warns with whichever of the last two its `--signal` names. Windows has only two.
STOP_SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
    if hasattr(signal, name)
]
STOPPED_STATUS = 128 + signal.SIGTERM


class Signalled(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.exit_status = 128 + number


@contextmanager
def raising_on_signals() -> Iterator[None]:
    """Those that would kill the process outright raise `Signalled` instead, as Ctrl-C does."""

    def interrupt(number: int, frame: object) -> None:
        raise Signalled(number)

    in_main = threading.current_thread() is threading.main_thread()
    taken = [n for n in STOP_SIGNALS if in_main and signal.getsignal(n) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
