"""One task of an array, on its compute node."""

import pickle
import signal
from collections.abc import Callable
from pathlib import Path

from submitit.helpers import DelayedSubmission

from benchmark.errors import InputError
from benchmark.logs import log_to_stderr
from benchmark.store.keys import CORE_VERSION


class Task:
    """It starts from what is stored, so running it again after a requeue carries on."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._save_state: Callable[[], None] = lambda: None

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return Task, (self.path,)

    def __call__(self) -> None:
        # submitit ignores SIGTERM, which would leave a cancelled task running until it is killed.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        from benchmark.pickling import pickled
        from benchmark.planning.snapshot import Snapshot
        from benchmark.running.launcher import Launcher
        from benchmark.running.schedule import Schedule
        from benchmark.running.signals import raising_on_signals
        from benchmark.store.activity import Activity
        from benchmark.training.hardware import choose_devices

        log_to_stderr()
        version, workshop, device, content = pickle.loads(self.path.read_bytes())
        if version != CORE_VERSION:
            raise InputError("latentbench has changed since this task was submitted")
        activity = Activity(workshop.place.results)
        with (
            raising_on_signals(),
            activity.presence() as presence,
            Snapshot(workshop.sources).alone(),
        ):
            jobs, options = pickle.loads(content)
            schedule = Schedule(
                jobs, workshop, pickled, choose_devices(device), options, Launcher()
            )
            self._save_state = schedule.crew.dismiss
            schedule.run(presence)

    def checkpoint(self) -> DelayedSubmission:
        """submitit calls it on SLURM's warning, and then requeues the task."""
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The requeue itself sends one.
        self._save_state()
        return DelayedSubmission(self)
