from pathlib import Path
from typing import Any

import click

from benchmark.cli.shared import (
    FILE,
    data_dir_option,
    plugin_option,
    recipe_of,
    registry_option,
    results_option,
    set_option,
)
from benchmark.errors import InputError, writing_to


@click.group("data")
def data_command() -> None:
    """Prepare a dataset, or look at it."""


@data_command.command()
@click.argument("datasets", nargs=-1, required=True, metavar="DATASET...")
@click.option(
    "--domain",
    "domains",
    multiple=True,
    type=click.Choice(["plain", "museum", "market"], case_sensitive=False),
    help="Repeatable.  [default: plain, or both styles for a styled dataset]",
)
@set_option
@plugin_option
@registry_option
@results_option
@data_dir_option
def prepare(
    datasets: tuple[str, ...],
    domains: tuple[Any, ...],
    settings: tuple[str, ...],
    results: Path,
    **places: Any,
) -> None:
    """Download, check and decode each DATASET, as `bench run` would before training.

    After an interruption, the same command goes on where it stopped.
    """
    from benchmark.running import prepare as preparing

    cache = _cache_of(results)
    for named in preparing.load_named(datasets, recipe_of(settings), cache=cache, **places):
        click.echo(named.summary())
        click.echo(preparing.prepare(named, domains, cache))


@data_command.command()
@click.argument("dataset")
@click.option("--out", type=FILE, help="The PNG to write.  [default: results/preview.png]")
@set_option
@plugin_option
@registry_option
@results_option
@data_dir_option
def preview(
    dataset: str, out: Path | None, settings: tuple[str, ...], results: Path, **places: Any
) -> None:
    """Print DATASET's class tree, and draw some images: plain, in both domains, and augmented."""
    from benchmark.data.contact_sheet import contact_sheet, tree_text
    from benchmark.running.prepare import load_named
    from benchmark.store.atomic import replacing

    named, *others = load_named([dataset], recipe_of(settings), cache=_cache_of(results), **places)
    if others:
        raise InputError(f"{dataset} stands for several datasets; preview them one at a time")
    sheet, out = contact_sheet(named.data, named.pixels, named.side), out or results / "preview.png"
    with writing_to(out), replacing(out) as temporary:
        sheet.save(temporary, "PNG")
    click.echo(f"{tree_text(named.data.splits)}\n\n{named.summary()}")
    click.echo(f"Written to {out}", err=True)


def _cache_of(results: Path) -> Path:
    from benchmark.store.results import Results

    click.get_current_context().with_resource(Results(results).marking())
    return Results(results).cache
