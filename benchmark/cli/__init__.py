"""The `bench` command. Commands import what they need when they run, to keep `--help` quick."""

import logging
import sys
from typing import Any

import click

from benchmark.cli.data import data_command
from benchmark.cli.list import list_command
from benchmark.cli.report import report_command
from benchmark.cli.run import run_command
from benchmark.cli.show import show_command
from benchmark.errors import InputError


class _WrongInput(click.ClickException):
    exit_code = 2


class _Bench(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise _WrongInput(str(error)) from None
        except KeyboardInterrupt:
            click.echo("Interrupted. What was finished is kept.", err=True)
            ctx.exit(130)


class _ToStderr(logging.Handler):
    """Looks stderr up for each line, since the progress bars replace it while they show."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


@click.group(
    cls=_Bench,
    commands=[run_command, list_command, show_command, report_command, data_command],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="latentbench")
def main() -> None:
    """Learn whether a loss gives better representations."""
    logger = logging.getLogger("benchmark")
    logger.handlers, logger.propagate = [_ToStderr()], False
    logger.setLevel(logging.INFO)
