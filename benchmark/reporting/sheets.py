"""Tables as rows of text, which each format then only has to escape and lay out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from benchmark.errors import InputError, unknown
from benchmark.reporting.inference import Estimate
from benchmark.reporting.leaderboard import Leaderboard, Line, Table
from benchmark.reporting.notes import legend_of, notes_of
from benchmark.reporting.wording import counted, duration
from benchmark.store.records import RowName, Score

LEADS, SIGNIFICANT, NOTHING = "≈", "*", "–"
METRIC = "metric:"


class Strong(str):
    """A cell to set in bold."""


@dataclass(frozen=True)
class Sheet:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]
    names: range
    """The columns of names, which align left."""
    optional: int = 0
    """How many of the last columns a narrow page may leave out."""


@dataclass(frozen=True)
class View:
    """What to show. The tests are always those of the whole table."""

    only: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Names, by a field of `RowName`."""
    metrics: Sequence[str] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    side_by_side: bool = False

    def label(self, name: str) -> str:
        return self.labels.get(name, name)

    def metric(self, metric: Score) -> str:
        return self.labels.get(f"{METRIC}{metric.name}", metric.name)

    def lines(self, table: Table) -> list[Line]:
        """Best first, unless losses are named: those come in that order."""
        lines = [line for line in table.in_order if self.takes(line.row.name)]
        losses = list(self.only.get("loss", ()))
        return sorted(lines, key=lambda it: losses.index(it.row.name.loss)) if losses else lines

    def takes(self, name: RowName) -> bool:
        return all(getattr(name, axis) in names for axis, names in self.only.items() if names)

    def metrics_of(self, table: Table) -> list[Score]:
        by_name = {metric.name: metric for metric in table.metrics}
        return [by_name[name] for name in self.metrics or by_name if name in by_name]

    def tables(self, leaderboard: Leaderboard) -> list[Table]:
        shown = (table for table in leaderboard.tables if self.lines(table))
        return [table for table in shown if self.metrics_of(table) or not table.metrics]


def view_of(
    leaderboard: Leaderboard,
    only: Mapping[str, Sequence[str]],
    metrics: Sequence[str],
    relabellings: Sequence[str],
    side_by_side: bool,
) -> View:
    rows = [line.row.name for table in leaderboard.tables for line in table.lines]
    known = {axis: {getattr(name, axis) for name in rows} for axis in RowName.model_fields}
    known["metric"] = {metric.name for table in leaderboard.tables for metric in table.metrics}
    for axis, names in {**only, "metric": metrics}.items():
        for name in names:
            if name not in known[axis]:
                raise unknown(axis, name, known[axis])
    of_rows = set().union(*(known[axis] for axis in RowName.model_fields))
    labels, everything = {}, of_rows.union(*({name, METRIC + name} for name in known["metric"]))
    for text in relabellings:  # Either side may hold an "=" of its own.
        olds = [name for name in everything if text.startswith(f"{name}=")]
        if not olds:
            raise InputError(f"--label takes OLD=NEW: {unknown('name', text, everything)}")
        old = max(olds, key=len)  # A name that a loss and a metric share means the loss.
        key = old if old in of_rows else METRIC + old.removeprefix(METRIC)
        labels[key] = text[len(old) + 1 :]
    view = View(only, metrics, labels, side_by_side)
    if leaderboard.tables and not view.tables(leaderboard):
        raise InputError("no table has those rows and metrics")
    return view


def sheets_of(leaderboard: Leaderboard, view: View) -> list[Sheet]:
    tables = view.tables(leaderboard)
    if view.side_by_side:
        protocols = dict.fromkeys(table.protocol for table in tables)
        return [_side_by_side([t for t in tables if t.protocol == p], view) for p in protocols]
    sheets = [_sheet(table, view) for table in tables]
    ranks, count = leaderboard.mean_ranks()
    if len(tables) > 1 and len(ranks) > 1 and not view.metrics and not any(view.only.values()):
        rows = [[view.label(loss), f"{rank:.2f}"] for loss, rank in ranks.items()]
        note = f"Over the {counted(count, 'table')} that every loss finished. It is no test."
        sheets.append(Sheet("Summary", ["loss", "mean rank"], rows, [note], range(1)))
    return sheets


def title_of(table: Table, view: View) -> str:
    title = f"{view.label(table.dataset)} / {view.label(table.protocol)}"
    return f"{title} ({table.variant})" if table.variant else title


def figure(estimate: Estimate | None, metric: Score, sign: str = "") -> str:
    if estimate is None:
        return NOTHING
    scale, digits = (100, 2) if metric.percent else (1, 3)
    margin = "" if estimate.margin is None else f" ± {scale * estimate.margin:.{digits}f}"
    return f"{scale * estimate.mean:{sign}z.{digits}f}{margin}"


def _sheet(table: Table, view: View) -> Sheet:
    metrics = view.metrics_of(table)
    ranked = any(metric is table.metrics[0] for metric in metrics)
    compared = ranked and bool(table.differences)
    header = ["#", "backbone", "loss", *([view.metric(m) for m in metrics[:1]] or ["status"])]
    of = "" if metrics[:1] == table.metrics[:1] else f"{view.metric(table.metrics[0])} "
    header += [f"{of}vs {view.label(str(table.baseline))}"] * compared + ["time"] * bool(metrics)
    header += (view.metric(metric) for metric in metrics[1:])
    rows = []
    for line in view.lines(table):
        rank = str(table.ranks[line]) if line in table.ranks and table.has_seeds else NOTHING
        row = [LEADS * (ranked and line in table.leaders) + rank, *_names(line, view)]
        if line.summaries:
            first, *others = (_score(table, line, metric) for metric in metrics)
            row += [first, *[_difference(table, line)] * compared, duration(line.seconds), *others]
        else:
            row.append(line.state)
        rows.append(row + [""] * (len(header) - len(row)))
    notes = legend_of(table, view.label, view.metric, len(rows)) + notes_of(
        table, view.lines(table), view.label
    )
    return Sheet(title_of(table, view), header, rows, notes, range(1, 3), max(0, len(metrics) - 1))


def _side_by_side(tables: list[Table], view: View) -> Sheet:
    status = Score(name="status", value=0, higher_is_better=True, percent=False)
    columns = [
        (t, m) for t in tables for m in view.metrics_of(t)[: len(view.metrics) or 1] or [status]
    ]
    header, notes = ["backbone", "loss"], []
    cells: dict[tuple[str, ...], dict[int, str]] = {}
    for at, (table, metric) in enumerate(columns):
        dataset = " ".join(filter(None, [view.label(table.dataset), table.variant]))
        header.append(f"{dataset}: {view.metric(metric)}")
        lines = view.lines(table)
        for line in lines if view.only.get("loss") else sorted(lines, key=table.lines.index):
            text = _score(table, line, metric) if line.summaries else line.state
            if line.summaries and metric is table.metrics[0]:
                marks = LEADS * (line in table.leaders), _stars(table, line)
                text = type(text)(f"{marks[0]}{text}{marks[1]}")
            cells.setdefault((*_names(line, view), line.row.name.backbone, line.row.name.loss), {})[
                at
            ] = text
    for table in tables:
        shown = view.lines(table)
        notes += legend_of(table, view.label, view.metric, len(shown))
        notes += (f"{view.label(table.dataset)}: {n}" for n in notes_of(table, shown, view.label))
    rows = [
        [*key[:2], *(own.get(at, NOTHING) for at in range(len(columns)))]
        for key, own in cells.items()
    ]
    return Sheet(view.label(tables[0].protocol), header, rows, [*dict.fromkeys(notes)], range(2))


def _names(line: Line, view: View) -> list[str]:
    name = line.row.name
    return [
        view.label(name.backbone),
        view.label(name.loss) + " (outdated)" * bool(line.row.outdated),
    ]


def _score(table: Table, line: Line, metric: Score) -> str:
    text = figure(line.summaries.get(metric.name), metric)
    return Strong(text) if metric is table.metrics[0] and line in table.leaders else text


def _difference(table: Table, line: Line) -> str:
    if line not in table.differences:
        return ""
    mean = Estimate(table.differences[line].estimate.mean, None)
    return figure(mean, table.metrics[0], "+") + _stars(table, line)


def _stars(table: Table, line: Line) -> str:
    return SIGNIFICANT * (line in table.differences and table.differences[line].significant)
