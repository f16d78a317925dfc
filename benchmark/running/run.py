"""A whole run: plan, do what is not stored, and report."""

import logging
from pathlib import Path
from typing import Literal

from benchmark.errors import InputError
from benchmark.planning.agenda import Agenda, make_agenda
from benchmark.planning.plan import Plan, Request, make_plan
from benchmark.reporting.files import write_reports
from benchmark.reporting.leaderboard import Leaderboard, read_leaderboard
from benchmark.running import debugging
from benchmark.running.prepare import prepare_for
from benchmark.running.preview import summary
from benchmark.running.schedule import Schedule
from benchmark.store.provenance import provenance
from benchmark.store.records import Manifest
from benchmark.store.results import Results
from benchmark.training.hardware import choose_device
from benchmark.training.model import Workplace

Outdated = Literal["rerun", "keep"] | None

MOST_SECONDS_REDONE_UNASKED = 600

log = logging.getLogger(__name__)


def run(
    request: Request,
    results_folder: Path,
    command: str,
    device: str = "auto",
    jobs: int | None = None,
    outdated: Outdated = None,
    debug: bool = False,
) -> Leaderboard:
    place = Workplace(Results(results_folder.resolve()), choose_device(device))
    with place.results.marking():
        plan, agenda, manifest = _set_up(request, place.results, command, outdated, debug)
    if agenda.cells:
        Schedule(agenda, plan.catalog, place, jobs, debug).run()

    leaderboard = read_leaderboard(place.results, manifest)
    write_reports(leaderboard, place.results.suite_folder(plan.name))
    return leaderboard


def _set_up(
    request: Request, results: Results, command: str, outdated: Outdated, debug: bool
) -> tuple[Plan, Agenda, Manifest]:
    try:
        plan = make_plan(request, results.cache)
    except InputError as error:
        if debug and error.__cause__:  # A plugin raised it.
            debugging.debug(error.__cause__)
        raise
    agenda = make_agenda(plan, results, keep_outdated=outdated == "keep")
    for line in summary(plan, agenda):
        log.info("%s", line)
    if outdated != "rerun" and agenda.outdated_seconds() > MOST_SECONDS_REDONE_UNASKED:
        raise InputError(
            "that is over ten minutes of finished work. Pass --rerun-outdated to redo it, "
            "or --keep-outdated to show the old rows, marked"
        )

    results.suite_folder(plan.name)
    manifest = Manifest(suite=plan.name, command=command, provenance=provenance(), rows=agenda.rows)
    try:
        prepare_for(agenda.cells.values(), plan.pixels, results.cache)
        results.save_manifest(manifest)
    except OSError as error:
        raise InputError(f"can't write to {results.root}: {error.strerror}") from None
    plan.pixels.clear()
    return plan, agenda, manifest
