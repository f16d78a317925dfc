"""The reports in a suite's folder."""

from benchmark.reporting.html import to_html
from benchmark.reporting.leaderboard import Leaderboard
from benchmark.reporting.scores import to_csv
from benchmark.reporting.sheets import View, sheets_of
from benchmark.reporting.text import to_markdown
from benchmark.store.atomic import write_text
from benchmark.store.results import Results


def write_reports(leaderboard: Leaderboard, results: Results, may_embed: bool = False) -> None:
    """Files that are up to date are left alone, so a read-only folder can be reported on."""
    texts = {
        "leaderboard.md": to_markdown(leaderboard.suite, sheets_of(leaderboard, View())),
        "scores.csv": to_csv(leaderboard, View()),
        "leaderboard.html": to_html(leaderboard, results, View(), may_embed),
    }
    for name, text in texts.items():
        path = results.suite_folder(leaderboard.suite) / name
        if not path.is_file() or path.read_bytes() != text.encode():
            write_text(path, text)
