"""What several commands have in common."""

import shutil
import sys
from pathlib import Path

import click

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


def table_width() -> int:
    return max(100, shutil.get_terminal_size().columns if sys.stdout.isatty() else 0)
