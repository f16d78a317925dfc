"""The lines under a table: how its numbers were made, and what to beware of."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator

from benchmark.reporting.leaderboard import Line, Table
from benchmark.reporting.wording import counted


def notes_of(table: Table) -> list[str]:
    scored = [line for line in table.lines if line.done]
    notes = []
    if scored:
        ranking = table.metrics[0]
        order = "" if ranking.higher_is_better else ", lowest first"
        spread = any(len(line.done) > 1 for line in scored)
        legend = " Mean ± standard deviation over seeds." if spread else ""
        notes.append(f"Ranked by {ranking.name}{order}.{legend}")
    # What holds for every line is said once; anything else names its lines.
    for lines, statements in ((scored, _conditions), (table.lines, _remarks)):
        holders = defaultdict(list)
        for line in lines:
            for statement in dict.fromkeys(statements(line)):
                holders[statement].append(line)
        for statement, some in holders.items():
            everywhere = len(some) == len(lines)
            notes.append(statement if everywhere else f"{_named(some, lines)}: {statement}")
    return notes


def _named(some: list[Line], among: list[Line]) -> str:
    """A backbone stands for all of its lines."""
    sizes = Counter(line.row.name.backbone for line in among)
    chosen = Counter(line.row.name.backbone for line in some)
    names = []
    for name in (line.row.name for line in some):
        if chosen[name.backbone] == sizes[name.backbone]:
            names.append(name.backbone)
        else:
            names.append(name.loss if len(sizes) == 1 else f"{name.loss} on {name.backbone}")
    return ", ".join(dict.fromkeys(names))


def _conditions(line: Line) -> Iterator[str]:
    records = list(line.done.values())
    trainings = [training for record in records for training in record.trainings]
    epochs = " + ".join(str(training.epochs) for training in records[0].trainings) or "0"
    hardware = sorted({f"{training.device}, {training.precision}" for training in trainings})
    length = "1 epoch" if epochs == "1" else f"{epochs} epochs"
    yield f"{', '.join([length, counted(len(line.records), 'seed'), ' and '.join(hardware)])}."
    for record in records:
        yield from record.notes


def _remarks(line: Line) -> Iterator[str]:
    seeds = counted(len(line.records), "seed")
    if line.row.skipped:
        yield f"Skipped: {line.row.skipped}."
    if line.row.outdated:
        yield f"Outdated. Changed since: {line.row.outdated}."
    if line.errors:
        yield f"{len(line.errors)} of {seeds} failed ({', '.join(sorted(set(line.errors)))})."
    if missing := list(line.records.values()).count(None):
        yield f"{missing} of {seeds} not run yet."
    logged = defaultdict(list)
    for record in line.done.values() if line.summaries else ():
        for training in record.trainings:
            for key, value in training.logged.items():
                logged[key].append(value)
    for key, values in logged.items():
        yield f"{key} averaged {statistics.fmean(values):.3g} in training."
