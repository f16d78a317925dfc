from pathlib import Path

import click

from benchmark.cli.shared import results_option, table_width
from benchmark.errors import InputError, unknown

FORMATS = ("text", "md", "csv", "json")


@click.command("report")
@click.argument("suite", required=False)
@click.option("--format", "style", default="text", metavar="|".join(FORMATS), show_default=True)
@results_option
def report_command(suite: str | None, style: str, results: Path) -> None:
    """Print a suite's leaderboard from its records, and rewrite its files.

    With no SUITE, that of the latest run.
    """
    from benchmark.reporting.files import write_reports
    from benchmark.reporting.leaderboard import read_leaderboard
    from benchmark.reporting.scores import to_csv, to_json
    from benchmark.reporting.text import to_markdown, to_text
    from benchmark.store.results import Results

    if style.lower() not in FORMATS:
        raise unknown("format", style, FORMATS)
    store = Results(results)
    manifests = store.manifests()
    if not manifests:
        raise InputError(f"{results} holds no run. Start with `bench run`, or give --results")
    suite = suite or max(manifests, key=lambda name: manifests[name].provenance["time"])
    if suite not in manifests:
        raise unknown("stored suite", suite, manifests)

    leaderboard = read_leaderboard(store, manifests[suite])
    write_reports(leaderboard, results / suite)
    render = {"md": to_markdown, "csv": to_csv, "json": to_json}.get(style.lower())
    click.echo(render(leaderboard) if render else to_text(leaderboard, table_width()), nl=False)
