"""Progress of work on data: a bar in a terminal, a line now and then elsewhere."""

import logging
import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

SECONDS_BEFORE_BAR = 0.3
SECONDS_BETWEEN_LINES = 10

log = logging.getLogger(__name__)


class Meter:
    """Has the methods that pooch asks of a progress bar. Quick work shows nothing."""

    def __init__(self, description: str, total: int = 0) -> None:
        self.description, self.total, self.done = description, total, 0
        self._shown = time.monotonic()
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task(description)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def update(self, amount: int) -> None:
        self.done += amount
        waited = time.monotonic() - self._shown
        if self._bar.console.is_terminal:
            self._bar.update(self._task, completed=self.done, total=self.total or None)
            if waited > SECONDS_BEFORE_BAR:
                self._bar.start()
        elif waited > SECONDS_BETWEEN_LINES:
            self._shown += waited
            share = f"{self.done / self.total:.0%}" if self.total else f"{self.done:,} so far"
            log.info("%s: %s", self.description, share)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
