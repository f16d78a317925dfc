"""The lines under a table: how its numbers were made, and what to beware of."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from benchmark.reporting.leaderboard import Line, Table
from benchmark.reporting.wording import counted
from benchmark.store.records import Score

Label = Callable[[str], str]


def legend_of(
    table: Table, label: Label, metric: Callable[[Score], str], rows_shown: int
) -> list[str]:
    if not table.ranks:
        return []
    ranking = table.metrics[0]
    order = "" if ranking.higher_is_better else ", lowest first"
    if not table.has_seeds:
        return [f"Sorted by {metric(ranking)}{order}. One seed gives no interval, and no winner."]
    parts = [f"Ranked by {metric(ranking)}{order}. Mean ± 95% interval over seeds."]
    if table.leaders:
        parts.append("≈: can't be told from the best.")
    if table.differences:
        parts.append(
            f"*: differs from {label(str(table.baseline))} (paired, Holm-corrected p < 0.05)."
        )
    if rows_shown < len(table.lines):
        parts.append(f"Ranks and tests are over all {len(table.lines)} rows of the run.")
    return [" ".join(parts)]


def notes_of(table: Table, shown: list[Line], label: Label) -> list[str]:
    scored, notes = [line for line in shown if line.done], []
    trainings = (run for line in scored for r in line.done.values() for run in r.trainings)
    if len({(run.device, run.precision) for run in trainings}) > 1:
        notes.append("Hardware or precision is mixed.")
    # What holds for every line is said once; anything else names its lines.
    for lines, statements in ((scored, _conditions), (shown, _remarks)):
        holders = defaultdict(list)
        for line in lines:
            for statement in dict.fromkeys(statements(line)):
                holders[statement].append(line)
        for statement, some in holders.items():
            everywhere = len(some) == len(lines)
            notes.append(statement if everywhere else f"{_named(some, lines, label)}: {statement}")
    return notes


def _named(some: list[Line], among: list[Line], label: Label) -> str:
    """A backbone stands for all of its lines."""
    sizes = Counter(line.row.name.backbone for line in among)
    chosen = Counter(line.row.name.backbone for line in some)
    names = []
    for name in (line.row.name for line in some):
        if chosen[name.backbone] == sizes[name.backbone]:
            names.append(label(name.backbone))
        else:
            names.append(label(name.loss) + f" on {label(name.backbone)}" * (len(sizes) > 1))
    return ", ".join(dict.fromkeys(names))


def _conditions(line: Line) -> Iterator[str]:
    records = list(line.done.values())
    trainings = [training for record in records for training in record.trainings]
    epochs = " + ".join(str(training.epochs) for training in records[0].trainings) or "0"
    hardware = sorted({f"{training.device}, {training.precision}" for training in trainings})
    length = "1 epoch" if epochs == "1" else f"{epochs} epochs"
    yield f"{', '.join([length, counted(len(line.records), 'seed'), ' and '.join(hardware)])}."
    if line.row.epochs and line.row.usual_epochs and line.row.epochs < line.row.usual_epochs:
        yield f"A shortened recipe: {line.row.epochs} of the usual {line.row.usual_epochs} epochs."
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
