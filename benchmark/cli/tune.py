import tomllib
from pathlib import Path

import click

from benchmark.cli.shared import (
    FILE,
    axis_options,
    data_dir_option,
    device_option,
    jobs_option,
    plugin_option,
    recipe_of,
    registry_option,
    results_option,
    set_option,
)
from benchmark.errors import InputError, writing_to


@click.command("tune")
@click.argument("suite", required=False)
@axis_options
@click.option("--trials", type=click.IntRange(1), default=20, show_default=True, help="A loss.")
@click.option("--seeds", type=click.IntRange(1), default=1, show_default=True, help="A trial.")
@click.option("--out", type=FILE, help="The registry to write.  [default: results/tuned.toml]")
@set_option
@plugin_option
@registry_option
@results_option
@data_dir_option
@device_option
@jobs_option
def tune_command(
    suite: str | None,
    trials: int,
    seeds: int,
    out: Path | None,
    settings: tuple[str, ...],
    plugins: tuple[Path, ...],
    registry: Path | None,
    results: Path,
    data_dir: Path | None,
    device: str,
    jobs: int | None,
    **axes: tuple[str, ...],
) -> None:
    """Search each loss's options and learning rate on validation data, and write them as a suite.

    Trials are stored, so the same command carries on after an interruption.
    """
    from benchmark.planning.request import Request
    from benchmark.running.run import Manner
    from benchmark.running.tuning import tune
    from benchmark.store.atomic import write_text

    if out and out.exists():
        raise InputError(f"{out} exists already")
    request = Request(suite, axes, seeds, recipe_of(settings), None, registry, plugins, data_dir)
    text, out = tune(request, trials, results, Manner(device, jobs)), out or results / "tuned.toml"
    click.echo(text, nl=False)
    with writing_to(out):
        write_text(out, text)
    steps = (f"bench run {name} --registry {out}" for name in tomllib.loads(text)["suites"])
    click.echo("\n  ".join([f"\nWritten to {out}. For the final run:", *steps]), err=True)
