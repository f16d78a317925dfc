from contextlib import suppress
from pathlib import Path

import click

from benchmark.cli.shared import results_option


@click.command("clean")
@click.option("--weights", is_flag=True, help="Also remove final weights. Scores stay.")
@click.option("--checkpoints", is_flag=True, help="Also those of unfinished trainings.")
@click.option("--yes", "-y", is_flag=True, help="Don't ask.")
@results_option
def clean_command(weights: bool, checkpoints: bool, yes: bool, results: Path) -> None:
    """Free the space of what can be made again. Records and what is running are spared."""
    from benchmark.reporting.wording import counted
    from benchmark.slurm.queue import may_have_tasks
    from benchmark.store.cleaning import removable
    from benchmark.store.results import Results

    def survey() -> tuple[dict[str, list[Path]], list[str]]:
        return removable(Results(results), may_have_tasks(Results(results)), weights, checkpoints)

    found, spared = survey()
    for kind, paths in found.items():
        if paths:
            click.echo(f"{_megabytes(paths):12,.1f} MB  {kind} ({counted(len(paths), 'file')})")
    if spared:
        click.echo(f"Spared: {'; '.join(spared)}.")
    shown = {path for paths in found.values() for path in paths}
    if not shown:
        click.echo("There is nothing to remove.")
    elif yes or click.confirm(f"Remove these from {results}?"):
        # A run may have begun while the question stood.
        doomed = [path for paths in survey()[0].values() for path in paths if path in shown]
        freed = _megabytes(doomed)
        for path in doomed:
            path.unlink(missing_ok=True)
        click.echo(f"Freed {freed:,.1f} MB.")


def _megabytes(paths: list[Path]) -> float:
    total = 0
    for path in paths:
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total / 1e6
