from pathlib import Path

import click

from benchmark.cli.shared import plugin_option, registry_option, table_width
from benchmark.errors import unknown

TOPICS = ("datasets", "backbones", "losses", "protocols", "trackers", "suites")


@click.command("list")
@click.argument("topic", required=False, metavar=f"[{'|'.join(TOPICS)}]")
@plugin_option
@registry_option
def list_command(topic: str | None, plugins: tuple[Path, ...], registry: Path | None) -> None:
    """List the plugins and suites."""
    from benchmark.planning.catalog import Catalog
    from benchmark.planning.listing import list_plugins, list_suites
    from benchmark.planning.registry import load_registry

    if topic and topic.lower() not in TOPICS:
        raise unknown("topic", topic, TOPICS)
    topics = [topic.lower()] if topic else TOPICS
    found = load_registry(registry)
    catalog, width = Catalog([*found.plugins, *plugins]), table_width()
    sections = [
        list_suites(found, width) if name == "suites" else list_plugins(catalog, name, width)
        for name in topics
    ]
    click.echo("\n\n".join(sections))
