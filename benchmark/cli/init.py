from pathlib import Path

import click

from benchmark.scaffold import new_registry


@click.command("init")
def init_command() -> None:
    """Write a registry.toml to edit."""
    click.echo(f"Wrote {new_registry(Path())}. Edit it, then:\n  bench run")
