"""Leaderboards for the terminal and in Markdown."""

import re
import textwrap

from tabulate import tabulate

from benchmark.reporting.leaderboard import Leaderboard, Line, Table
from benchmark.reporting.notes import notes_of
from benchmark.store.records import Score

LEADING_COLUMNS = ("#", "backbone", "loss")


def to_text(leaderboard: Leaderboard, width: int = 100) -> str:
    """Each table shows as many metrics as fit in `width` columns."""
    sections = []
    for table in leaderboard.tables:
        shown = len(table.metrics)
        while shown > 1 and len(_grid(table, shown, "simple").splitlines()[1]) > width:
            shown -= 1
        notes = notes_of(table)
        if hidden := [metric.name for metric in table.metrics[shown:]]:
            notes.append(f"Also in leaderboard.md: {', '.join(hidden)}.")
        footer = "\n".join(textwrap.fill(note, width, subsequent_indent="  ") for note in notes)
        section = f"{_title(table)}\n\n{_grid(table, shown, 'simple')}\n\n{footer}\n"
        sections.append(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", section))
    return "\n".join(sections)


def to_markdown(leaderboard: Leaderboard) -> str:
    sections = [f"# {_escaped(leaderboard.suite)}\n"]
    for table in leaderboard.tables:
        footer = "".join(f"- {_escaped(note)}\n" for note in notes_of(table))
        grid = _grid(table, len(table.metrics), "pipe")
        sections.append(f"## {_escaped(_title(table))}\n\n{grid}\n\n{footer}")
    return "\n".join(sections)


def _title(table: Table) -> str:
    return f"{table.dataset} / {table.protocol}"


def _grid(table: Table, shown: int, style: str) -> str:
    metrics = table.metrics[:shown]
    rows = [[*LEADING_COLUMNS, *([metric.name for metric in metrics] or ["status"])]]
    for rank, line in table.ranked():
        name = line.row.name
        loss = f"{name.loss} (outdated)" if line.row.outdated else name.loss
        scores = [_score(line, metric) for metric in metrics] if line.summaries else [_state(line)]
        cells = [str(rank or "–"), name.backbone, loss, *scores]
        rows.append(cells + [""] * (len(rows[0]) - len(cells)))
    if style == "pipe":
        rows = [[_escaped(cell) for cell in row] for row in rows]
    align = ["right", "left", "left", *["right"] * (len(rows[0]) - len(LEADING_COLUMNS))]
    return tabulate(rows[1:], rows[0], style, disable_numparse=True, colalign=align)


def _state(line: Line) -> str:
    return "skipped" if line.row.skipped else "failed" if line.errors else "unfinished"


def _score(line: Line, metric: Score) -> str:
    summary = line.summaries.get(metric.name)
    if summary is None:
        return "–"
    values = [value for value in (summary.mean, summary.spread) if value is not None]
    return " ± ".join(f"{100 * v:.2f}" if metric.percent else f"{v:z.3f}" for v in values)


def _escaped(text: str) -> str:
    """An underscore inside a word is no markup, so `fine_acc` stays as it is."""
    special = r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^[-+](?= )|^#(?=.)|(?<= )#"
    escaped = re.sub(special, r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", escaped)  # Else a note would open a numbered list.
