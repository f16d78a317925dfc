"""The reports in a suite's folder."""

from pathlib import Path

from benchmark.reporting.leaderboard import Leaderboard
from benchmark.reporting.scores import to_csv
from benchmark.reporting.text import to_markdown
from benchmark.store.atomic import write_text


def write_reports(leaderboard: Leaderboard, folder: Path) -> None:
    """Files that are up to date are left alone, so a read-only folder can be reported on."""
    for name, render in {"leaderboard.md": to_markdown, "scores.csv": to_csv}.items():
        path, text = folder / name, render(leaderboard)
        if not path.is_file() or path.read_bytes() != text.encode():
            write_text(path, text)
