"""A whole run: plan, do what is not stored, and report."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import torch

from benchmark.errors import InputError, writing_to
from benchmark.planning.agenda import Agenda, make_agenda
from benchmark.planning.plan import Plan, make_plan
from benchmark.planning.request import Request
from benchmark.reporting.files import write_reports
from benchmark.reporting.leaderboard import Leaderboard, read_leaderboard
from benchmark.running import debugging
from benchmark.running.jobs import Workshop
from benchmark.running.launcher import Launcher
from benchmark.running.prepare import draw_samples, prepare_for
from benchmark.running.preview import summary
from benchmark.running.progress import Job, needs_of, work_of
from benchmark.running.schedule import Options, Schedule
from benchmark.running.signals import raising_on_signals
from benchmark.slurm import submission
from benchmark.store.activity import Activity
from benchmark.store.last_run import LastRun
from benchmark.store.provenance import provenance
from benchmark.store.records import Manifest
from benchmark.store.results import Results
from benchmark.training.hardware import choose_devices
from benchmark.training.model import CHECKPOINT_SECONDS, Workplace

Outdated = Literal["rerun", "keep"] | None

MOST_SECONDS_REDONE_UNASKED = 600

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Manner:
    """How a request is carried out. None of it changes which results it stands for."""

    device: str | Sequence[str] = "auto"
    jobs: int | None = None
    outdated: Outdated = None
    timeout: float | None = None
    checkpoint_seconds: float = CHECKPOINT_SECONDS
    debug: bool = False
    slurm: bool = False
    launcher: Launcher = field(default_factory=Launcher)


def run(request: Request, results_folder: Path, command: str, manner: Manner) -> Leaderboard:
    results = Results(results_folder.resolve())
    if manner.slurm:
        submission.check_tools()
    devices = [torch.device("cpu")] if manner.slurm else choose_devices(manner.device)
    with ExitStack() as stack:
        stack.enter_context(raising_on_signals())
        with results.marking():
            plan, agenda = _planned(request, results, manner)
            manifest = Manifest(
                suite=plan.name,
                command=command,
                provenance=provenance(),
                rows=agenda.rows,
                baseline=plan.baseline,
            )
            with writing_to(results.root):
                presence = stack.enter_context(Activity(results).presence())
                prepare_for(agenda.cells.values(), plan.pixels, results.cache)
                draw_samples(agenda.cells.values(), plan.pixels, results)
                results.save_manifest(manifest)
                _last_run(request, agenda).save(results, plan.name)
        plan.pixels.clear()

        catalog = plan.catalog
        jobs: list[Job] = [*agenda.trainings.values(), *agenda.cells.values()]
        place = Workplace(results, devices[0], manner.checkpoint_seconds)
        workshop = Workshop(catalog.sources.read, catalog.live_lines, catalog.live_settings, place)
        options = Options(plan.name, manner.jobs, manner.timeout, plan.trackers, manner.debug)
        if jobs and manner.slurm:
            with writing_to(results.root):
                submission.submit(
                    jobs, workshop, catalog.pickled, manner.device, options, plan.slurm
                )
            submission.wait(results, list(agenda.cells))
        elif jobs:
            Schedule(jobs, workshop, catalog.pickled, devices, options, manner.launcher).run(
                presence
            )

    leaderboard = read_leaderboard(results, manifest)
    try:
        write_reports(leaderboard, results)
    except OSError as error:
        log.error("Can't write the leaderboard: %s. `bench report` will.", error.strerror)
    else:
        log.info("Written to %s", results_folder / plan.name)
    return leaderboard


def _planned(request: Request, results: Results, manner: Manner) -> tuple[Plan, Agenda]:
    try:
        plan = make_plan(request, results.cache)
    except InputError as error:
        if manner.debug and error.__cause__:  # A plugin raised it.
            debugging.debug(error.__cause__)
        raise
    results.suite_folder(plan.name)
    agenda = make_agenda(plan, results, keep_outdated=manner.outdated == "keep")
    for line in summary(plan, agenda):
        log.info("%s", line)
    if manner.outdated != "rerun" and agenda.outdated_seconds() > MOST_SECONDS_REDONE_UNASKED:
        raise InputError(
            "that is over ten minutes of finished work. Pass --rerun-outdated to redo it, "
            "or --keep-outdated to show the old rows, marked"
        )
    return plan, agenda


def _last_run(request: Request, agenda: Agenda) -> LastRun:
    given = [
        *request.plugins,
        *request.trackers,
        *(item for items in request.axes.values() for item in items),
    ]
    repeatable = all(isinstance(item, str | Path) for item in given)
    return LastRun(
        folder=Path.cwd(),
        request=vars(request) if repeatable else None,
        needs={key: sorted(needs_of(cell)) for key, cell in agenda.cells.items()},
        work={key: work_of(job) for key, job in (agenda.trainings | agenda.cells).items()},
    )
