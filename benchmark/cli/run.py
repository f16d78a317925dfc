import sys
from pathlib import Path

import click

from benchmark.cli.shared import (
    all_metrics_option,
    axis_options,
    baseline_option,
    data_dir_option,
    device_option,
    jobs_option,
    plugin_option,
    recipe_of,
    registry_option,
    results_option,
    set_option,
    table_width,
)
from benchmark.errors import InputError
from benchmark.running.launcher import Launcher

UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def seconds(text: str) -> float:
    unit = UNITS.get(text[-1:].lower())
    amount = float(text[:-1] if unit else text) * (unit or 1)
    if not amount > 0:
        raise ValueError("give a time above 0, such as 45s, 90m, 12h or 2d")
    return amount


@click.command("run")
@click.argument("suite", required=False)
@axis_options
@click.option("--seeds", type=click.IntRange(1), metavar="N", help="Run seeds 0 to N-1.")
@set_option
@click.option("--name", help="The leaderboard's name.  [default: the suite's, or adhoc]")
@plugin_option
@registry_option
@results_option
@data_dir_option
@device_option
@jobs_option
@click.option("--validation", is_flag=True, help="Score on data cut from the training set.")
@baseline_option
@all_metrics_option
@click.option("--timeout", type=seconds, metavar="TIME", help="For each training, such as 90m.")
@click.option("--checkpoint-every", type=seconds, default="5m", metavar="TIME", show_default=True)
@click.option("--tracker", "trackers", multiple=True, metavar="SPEC", help="Repeatable.")
@click.option("--slurm", is_flag=True, help="Submit it to SLURM, or attach to it there.")
@click.option("--dry-run", is_flag=True, help="Show what would run, and change nothing.")
@click.option("--pdb", is_flag=True, help="Run in one process, and debug the first failure.")
@click.option("--rerun-outdated", is_flag=True, help="Redo cells whose code or data has changed.")
@click.option("--keep-outdated", is_flag=True, help="Show such cells as they are, marked.")
def run_command(
    suite: str | None,
    seeds: int | None,
    settings: tuple[str, ...],
    name: str | None,
    plugins: tuple[Path, ...],
    registry: Path | None,
    results: Path,
    data_dir: Path | None,
    device: str,
    jobs: int | None,
    timeout: float | None,
    checkpoint_every: float,
    trackers: tuple[str, ...],
    slurm: bool,
    validation: bool,
    baseline: str | None,
    all_metrics: bool,
    dry_run: bool,
    pdb: bool,
    rerun_outdated: bool,
    keep_outdated: bool,
    **axes: tuple[str, ...],
) -> None:
    """Run a suite, by default the registry's, and print its leaderboard.

    A SPEC is a name with optional arguments, such as 'name(weight=[0.1, 1])'. Losses add with +.
    Finished cells and trainings are reused.
    """
    launcher = Launcher(head_start=not (dry_run or pdb or slurm))
    click.get_current_context().with_resource(launcher)

    from benchmark.planning.commands import typed_command
    from benchmark.planning.request import Request
    from benchmark.reporting.sheets import View, sheets_of
    from benchmark.reporting.text import to_text
    from benchmark.running.preview import preview
    from benchmark.running.run import Manner, Outdated, run

    if rerun_outdated and keep_outdated:
        raise InputError("choose one of --rerun-outdated and --keep-outdated")
    if pdb and slurm:
        raise InputError("choose one of --pdb and --slurm")
    recipe = recipe_of(settings)
    request = Request(
        suite,
        axes,
        seeds,
        recipe,
        name,
        registry,
        plugins,
        data_dir,
        trackers,
        validation,
        baseline,
    )
    if dry_run:
        click.echo(preview(request, results, device, keep_outdated))
        return
    outdated: Outdated = "rerun" if rerun_outdated else "keep" if keep_outdated else None
    leaderboard = run(
        request,
        results,
        typed_command(sys.argv[1:]),
        Manner(device, jobs, outdated, timeout, checkpoint_every, pdb, slurm, launcher),
    )
    click.echo(to_text(sheets_of(leaderboard, View()), table_width(), all_metrics), nl=False)
    if leaderboard.failures:
        click.echo(
            f"Failed or unfinished cells: {leaderboard.failures}. The next run retries them.",
            err=True,
        )
        sys.exit(1)
