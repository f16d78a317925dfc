"""Every score, in long form."""

import csv
import io
import json
from typing import Any

from benchmark.reporting.leaderboard import Leaderboard
from benchmark.reporting.sheets import View

COLUMNS = ("dataset", "backbone", "loss", "protocol", "seed", "metric", "value", "outdated", "key")


def score_rows(leaderboard: Leaderboard, view: View) -> list[dict[str, Any]]:
    return [
        {
            **{axis: view.label(name) for axis, name in vars(line.row.name).items()},
            "seed": seed,
            "metric": view.label(score.name),
            "value": score.value,
            "outdated": bool(line.row.outdated),
            "key": record.key,
        }
        for table in leaderboard.tables
        for line in table.lines
        if view.takes(line.row.name)
        for seed, record in line.done.items()
        for score in record.metrics
        if score.name in view.metrics or not view.metrics
    ]


def to_csv(leaderboard: Leaderboard, view: View) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows(
        [_inert(row[column]) for column in COLUMNS] for row in score_rows(leaderboard, view)
    )
    return text.getvalue()


def to_json(leaderboard: Leaderboard, view: View) -> str:
    return json.dumps(score_rows(leaderboard, view), indent=1, ensure_ascii=False) + "\n"


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula else value
