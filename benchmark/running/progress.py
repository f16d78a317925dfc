"""Progress on stderr: bars in a terminal, a line now and then elsewhere."""

import logging
import time
from collections.abc import Sequence
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn

from benchmark.planning.cells import Cell
from benchmark.reporting.wording import duration
from benchmark.store.activity import Pace
from benchmark.training.job import Training

Job = Training | Cell

# What a step costs however small the network is, in multiplications.
STEP_OVERHEAD = 2e7
SECONDS_BETWEEN_LINES = 15

log = logging.getLogger(__name__)


class RunProgress:
    def __init__(self, jobs: Sequence[Job], bars: bool) -> None:
        self._names = {
            training.key: f"{cell.row.name}, seed {cell.seed}"
            for cell in reversed(jobs)
            if isinstance(cell, Cell)
            for training in cell.trainings
        }
        self._cells, self._cells_done = sum(isinstance(job, Cell) for job in jobs), 0
        self._work, self._work_done = sum(map(work_of, jobs)), 0.0
        self._running: dict[Job, tuple[TaskID, float]] = {}
        self._first_reports: dict[Job, tuple[float, float]] = {}
        self._resumed = 0.0
        self._began: tuple[float, float] | None = None
        self._last_line = time.monotonic()
        console = Console(stderr=True)
        self._bars = Progress(
            BarColumn(bar_width=24),
            TaskProgressColumn(),
            TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            redirect_stdout=False,
            disable=not (bars and console.is_terminal),
        )
        self._overall = self._bars.add_task("starting", total=1)

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def name_of(self, job: Job) -> str:
        return f"{job.row.name}, seed {job.seed}" if isinstance(job, Cell) else self._names[job.key]

    def describe(self, job: Job) -> str:
        return f"{'Measuring' if isinstance(job, Cell) else 'Training'} {self.name_of(job)}"

    def paces(self) -> dict[str, Pace]:
        paces = {}
        for job, (_, share) in self._running.items():
            then, earlier = self._first_reports.get(job, (0, share))
            paces[job.key] = Pace(share, (share - earlier) / (time.monotonic() - then))
        return paces

    def start(self, job: Job) -> None:
        self._running[job] = (self._bars.add_task(self.describe(job), total=1), 0.0)

    def advance(self, job: Job, share: float) -> None:
        task, _ = self._running[job]
        self._running[job] = (task, share)
        if share and job not in self._first_reports:
            self._first_reports[job] = time.monotonic(), share
            self._resumed += work_of(job) * share  # Mostly from a checkpoint, so no sign of pace.
        self._bars.update(task, completed=share)
        self._show_overall()

    def stop(self, job: Job) -> None:
        self._bars.remove_task(self._running.pop(job)[0])
        self._first_reports.pop(job, None)

    def finish(self, job: Job) -> None:
        self._cells_done += isinstance(job, Cell)
        self._work_done += work_of(job)
        self._show_overall()

    def _show_overall(self) -> None:
        under_way = sum(work_of(job) * share for job, (_, share) in self._running.items())
        now, share = time.monotonic(), (self._work_done + under_way) / self._work
        # The rate is taken from the first report on, since workers take seconds to start.
        earned = share - self._resumed / self._work
        first_time, first_share = self._began = self._began or (now, earned)
        text = f"{self._cells_done}/{self._cells} cells"
        if earned > first_share and now - first_time > 1:
            text += f", {duration((now - first_time) * (1 - share) / (earned - first_share))} left"
        self._bars.update(self._overall, completed=share, description=text)
        if self._bars.disable and now - self._last_line > SECONDS_BETWEEN_LINES:
            self._last_line = now
            log.info("%.0f%%: %s", 100 * share, text)


def work_of(job: Job) -> float:
    """A rough cost. Measuring counts as a third of an epoch: one pass forward."""
    if isinstance(job, Cell):
        return 1 + sum(work_of(training) / training.recipe.epochs for training in job.trainings) / 3
    return job.steps * (job.step_cost + STEP_OVERHEAD)


def needs_of(job: Job) -> set[str]:
    """The keys of the trainings that must be stored first."""
    return {it.key for it in (job.trainings if isinstance(job, Cell) else [job.after]) if it}
