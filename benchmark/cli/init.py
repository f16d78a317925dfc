from pathlib import Path

import click


@click.command("init")
def init_command() -> None:
    """Write a registry.toml to edit."""
    from benchmark.scaffold import new_registry

    click.echo(f"Wrote {new_registry(Path())}. Edit it, then:\n  bench run")
