"""Every score, in long form."""

import csv
import io
import json
from typing import Any

from benchmark.reporting.leaderboard import Leaderboard

COLUMNS = ("dataset", "backbone", "loss", "protocol", "seed", "metric", "value", "outdated", "key")


def score_rows(leaderboard: Leaderboard) -> list[dict[str, Any]]:
    return [
        {
            **line.row.name.model_dump(),
            "seed": seed,
            "metric": score.name,
            "value": score.value,
            "outdated": bool(line.row.outdated),
            "key": record.key,
        }
        for table in leaderboard.tables
        for line in table.lines
        for seed, record in line.done.items()
        for score in record.metrics
    ]


def to_csv(leaderboard: Leaderboard) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows([_inert(row[column]) for column in COLUMNS] for row in score_rows(leaderboard))
    return text.getvalue()


def to_json(leaderboard: Leaderboard) -> str:
    return json.dumps(score_rows(leaderboard), indent=1, ensure_ascii=False) + "\n"


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula else value
