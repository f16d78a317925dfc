"""What several commands have in common."""

import shutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from benchmark.errors import InputError

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

plugin_option = click.option(
    "--plugin", "plugins", multiple=True, type=FILE, help="A Python file of plugins. Repeatable."
)
registry_option = click.option(
    "--registry", type=FILE, help="The file of suites.  [default: ./registry.toml, if there is one]"
)
results_option = click.option(
    "--results", type=FOLDER, default="results", show_default=True, help="Where results are stored."
)
data_dir_option = click.option(
    "--data-dir", type=FOLDER, help="Where downloads go.  [default: your cache folder]"
)
set_option = click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="Override the recipe."
)
device_option = click.option(
    "--device", default="auto", show_default=True, help="cpu, mps, cuda, or GPUs: 0,2."
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="The most worker processes."
)
baseline_option = click.option("--baseline", metavar="LOSS", help="The row to compare with.")
all_metrics_option = click.option(
    "--all-metrics", is_flag=True, help="Also print the metrics that don't fit beside the first."
)


def axis_options(command: Callable[..., None]) -> Callable[..., None]:
    for name in ("protocol", "loss", "backbone", "dataset"):
        axis = "losses" if name == "loss" else f"{name}s"
        text = f"Replaces the suite's {axis}. Repeatable."
        flags = (f"-{name[0]}", f"--{name}", axis)
        command = click.option(*flags, multiple=True, metavar="SPEC", help=text)(command)
    return command


def recipe_of(settings: Iterable[str]) -> dict[str, Any]:
    from benchmark.planning.specs import parse_value

    recipe = {}
    for text in settings:
        key, _, value = text.partition("=")
        if not value.strip():
            raise InputError(f"--set takes KEY=VALUE, such as epochs=10, not {text!r}")
        recipe[key.strip()] = parse_value(value)
    return recipe


def table_width() -> int:
    return max(100, shutil.get_terminal_size().columns if sys.stdout.isatty() else 0)
