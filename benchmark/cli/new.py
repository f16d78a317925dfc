from pathlib import Path

import click

KINDS = ("loss", "dataset", "backbone", "protocol")


@click.command("new")
@click.argument("kind", type=click.Choice(KINDS, case_sensitive=False))
@click.argument("name")
@click.option("--package", is_flag=True, help="Write an installable package, with a test.")
def new_command(kind: str, name: str, package: bool) -> None:
    """Write a working plugin to start from, as NAME.py or the folder NAME."""
    from benchmark.scaffold import new_file, new_package

    if package:
        path = new_package(kind, name, Path())
        steps = [f"pip install -e ./{path}", f"bench check {name}"]
        steps += ["bench run -l '*'" if kind == "loss" else f"bench run -{kind[0]} {name}"]
    else:
        path = new_file(kind, name, Path())
        steps = [f"bench check {name}", f"bench run --plugin {path}"]
    click.echo("\n  ".join([f"Wrote {path}. Edit it, then:", *steps]))
