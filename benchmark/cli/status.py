from pathlib import Path

import click

from benchmark.cli.shared import results_option


@click.command("status")
@click.argument("suite", required=False)
@results_option
def status_command(suite: str | None, results: Path) -> None:
    """Count the cells of each suite's last run, by state."""
    from benchmark.running.status import status
    from benchmark.store.results import Results

    click.echo(status(Results(results), suite))
