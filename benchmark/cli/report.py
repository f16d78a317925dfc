import sys
from pathlib import Path

import click

from benchmark.cli.shared import all_metrics_option, baseline_option, results_option, table_width
from benchmark.errors import InputError, unknown

FORMATS = ("text", "md", "latex", "html", "csv", "json")


@click.command("report")
@click.argument("suite", required=False)
@click.option("--format", "style", default="text", metavar="|".join(FORMATS), show_default=True)
@click.option("-d", "--dataset", multiple=True, metavar="NAME", help="Show only these. Repeatable.")
@click.option("-b", "--backbone", multiple=True, metavar="NAME", help="Likewise.")
@click.option("-l", "--loss", multiple=True, metavar="NAME", help="Likewise, in this order.")
@click.option("-p", "--protocol", multiple=True, metavar="NAME", help="Likewise.")
@click.option("-m", "--metric", "metrics", multiple=True, metavar="NAME", help="Likewise.")
@click.option("--label", "labels", multiple=True, metavar="OLD=NEW", help="Rename. Repeatable.")
@click.option("--side-by-side", is_flag=True, help="Put the datasets in columns.")
@all_metrics_option
@baseline_option
@results_option
def report_command(
    suite: str | None,
    style: str,
    metrics: tuple[str, ...],
    labels: tuple[str, ...],
    side_by_side: bool,
    all_metrics: bool,
    baseline: str | None,
    results: Path,
    **only: tuple[str, ...],
) -> None:
    """Print a suite's leaderboard from its records, and rewrite its files.

    With no SUITE, that of the latest run. The options shape what is printed, and not the files.
    """
    from benchmark.reporting.files import write_reports
    from benchmark.reporting.html import to_html
    from benchmark.reporting.latex import to_latex
    from benchmark.reporting.leaderboard import read_leaderboard
    from benchmark.reporting.scores import to_csv, to_json
    from benchmark.reporting.sheets import sheets_of, view_of
    from benchmark.reporting.text import to_markdown, to_text
    from benchmark.store.results import Results

    if (style := style.lower()) not in FORMATS:
        raise unknown("format", style, FORMATS)
    if side_by_side and style in ("html", "csv", "json"):
        raise InputError("--side-by-side is for the formats text, md and latex")
    store = Results(results)
    manifests = store.manifests()
    if not manifests:
        raise InputError(f"{results} holds no run. Start with `bench run`, or give --results")
    suite = suite or max(manifests, key=lambda name: manifests[name].provenance["time"])
    if suite not in manifests:
        raise unknown("stored suite", suite, manifests)

    manifest = manifests[suite].model_copy(update={"suite": suite})  # Its folder may be renamed.
    stored = read_leaderboard(store, manifest)
    board = read_leaderboard(store, manifest, baseline) if baseline else stored
    view = view_of(board, only, metrics, labels, side_by_side)
    try:
        write_reports(stored, store, may_embed=style == "html")
    except OSError as error:
        click.echo(f"Can't rewrite the files in {results / suite}: {error.strerror}.", err=True)
    if style == "html" and sys.stdout.isatty():
        click.echo(f"Written to {results / suite / 'leaderboard.html'}")
        return
    render = {
        "text": lambda: to_text(
            sheets_of(board, view), table_width(), all_metrics or bool(metrics)
        ),
        "md": lambda: to_markdown(suite, sheets_of(board, view)),
        "latex": lambda: to_latex(sheets_of(board, view)),
        "html": lambda: to_html(board, store, view, may_embed=True),
        "csv": lambda: to_csv(board, view),
        "json": lambda: to_json(board, view),
    }
    click.echo(render[style](), nl=False)
