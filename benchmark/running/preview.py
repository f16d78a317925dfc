"""Says what a run would do."""

from pathlib import Path

from tabulate import tabulate

from benchmark.planning.agenda import Agenda, make_agenda
from benchmark.planning.plan import Plan, make_plan
from benchmark.planning.request import Request
from benchmark.reporting.wording import counted, duration
from benchmark.store.records import ManifestRow, RowName
from benchmark.store.results import Results
from benchmark.training.hardware import choose_devices, device_name


def preview(request: Request, results_folder: Path, device: str, keep_outdated: bool) -> str:
    """Each row's state, then the totals. Nothing is written or downloaded."""
    hardware = ", ".join(map(device_name, choose_devices(device)))
    results = Results(results_folder)
    plan = make_plan(request, results.cache, dry_run=True)
    results.suite_folder(plan.name)
    agenda = make_agenda(plan, results, keep_outdated)
    rows = [[*row.name.model_dump().values(), _state(row, agenda)] for row in agenda.rows]
    table = tabulate(rows, [*RowName.model_fields, "cells"], disable_numparse=bool(rows))
    missing = [f"\nNot counted, for want of data: {reason}" for reason in plan.missing_data]
    return "\n".join([table, "", *summary(plan, agenda), f"Device: {hardware}.", *missing])


def summary(plan: Plan, agenda: Agenda) -> list[str]:
    """How much of a plan is stored, left to do, skipped or outdated."""
    cells = {cell.key: cell for row in plan.rows.values() for cell in row}
    trainings = {training.key for cell in cells.values() for training in cell.trainings}
    lines = [
        f"{plan.name}: {counted(len(cells), 'cell')} on {counted(len(trainings), 'training')}. "
        f"To do: {counted(len(agenda.cells), 'cell')}, "
        f"{counted(len(agenda.trainings), 'training')}."
    ]
    if plan.skipped:
        lines.append(f"Skipped: {counted(len(plan.skipped), 'row')}.")
    if kept := [row for row in agenda.rows if row.outdated]:
        lines.append(f"Kept though outdated: {counted(len(kept), 'row')}.")
    if agenda.outdated:
        lines.append(
            f"Outdated: {counted(len(agenda.outdated), 'finished cell')}, which took "
            f"{duration(agenda.outdated_seconds())}. Changed: {agenda.changes()}."
        )
    return lines


def _state(row: ManifestRow, agenda: Agenda) -> str:
    if row.skipped:
        return f"skipped: {row.skipped}"
    if row.outdated:
        return f"{len(row.cells)} kept though outdated"
    to_run = sum(key in agenda.cells for key in row.cells.values())
    return f"{len(row.cells) - to_run} stored, {to_run} to run"
