import sys
from typing import Any

import click

from benchmark.cli.shared import (
    data_dir_option,
    plugin_option,
    recipe_of,
    registry_option,
    set_option,
)


@click.command("check")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("-d", "--dataset", metavar="SPEC", help="The data to try it on.")
@click.option("-b", "--backbone", metavar="SPEC", help="The backbone to try it with.")
@set_option
@plugin_option
@registry_option
@data_dir_option
def check_command(names: tuple[str, ...], settings: tuple[str, ...], **options: Any) -> None:
    """Find a plugin's faults in seconds, on the CPU.

    NAME is a spec or a plugin file. With none, it checks the plugin files in this folder and all
    other plugins that are not built in.
    The dataset and backbone are those of the built-in quick suite, unless you give others.
    """
    from benchmark.checking.examine import Examination, examine

    failed = False
    for report in examine(Examination(names, recipe=recipe_of(settings), **options)):
        click.echo(report)
        failed |= bool(report.findings)
    sys.exit(int(failed))
