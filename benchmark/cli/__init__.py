"""The `bench` command. Commands import what they need when they run, to keep `--help` quick."""

from typing import Any

import click

from benchmark.cli.check import check_command
from benchmark.cli.clean import clean_command
from benchmark.cli.data import data_command
from benchmark.cli.init import init_command
from benchmark.cli.list import list_command
from benchmark.cli.new import new_command
from benchmark.cli.report import report_command
from benchmark.cli.run import run_command
from benchmark.cli.show import show_command
from benchmark.cli.status import status_command
from benchmark.cli.tune import tune_command
from benchmark.errors import InputError
from benchmark.logs import log_to_stderr


class _WrongInput(click.ClickException):
    exit_code = 2


class _Bench(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise _WrongInput(str(error)) from None
        except KeyboardInterrupt as interruption:
            click.echo("Interrupted. The same command carries on from here.", err=True)
            ctx.exit(getattr(interruption, "exit_status", 130))


@click.group(
    cls=_Bench,
    commands=[
        *(run_command, list_command, show_command, report_command, data_command),
        *(init_command, new_command, check_command, status_command, clean_command, tune_command),
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="latentbench")
def main() -> None:
    """Learn whether a loss gives better representations."""
    log_to_stderr()
