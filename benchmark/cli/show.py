from pathlib import Path

import click

from benchmark.cli.shared import plugin_option, registry_option


@click.command("show")
@click.argument("name")
@plugin_option
@registry_option
def show_command(name: str, plugins: tuple[Path, ...], registry: Path | None) -> None:
    """Show a plugin's help and options, or a suite's grid."""
    from benchmark.planning.catalog import Catalog
    from benchmark.planning.listing import show
    from benchmark.planning.registry import load_registry

    found = load_registry(registry)
    click.echo(show(name, Catalog([*found.plugins, *plugins]), found))
