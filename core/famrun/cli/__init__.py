"""The command line. Each command has its own module, which is imported only when it is used."""

import importlib
import io
import signal
import sys
from typing import Any

import click

from famrun.model.errors import FamrunError, brief, suggest
from famrun.reports.text import printable

_COMMANDS = (
    "list",
    "show",
    "calibrate",
    "solve",
    "run",
    "replay",
    "explain",
    "sweep",
    "check",
    "new",
    "play",
    "serve",
    "report",
)


class _BadInput(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _COMMANDS:
            known = suggest(cmd_name, self.list_commands(ctx))
            ctx.fail(f"There is no command {brief(cmd_name)}. {known}")
        command: click.Command = importlib.import_module(f"famrun.cli.commands.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        # Like Ctrl-C, these must unwind the stack, which ends any child and removes any draft file.
        for name in {"SIGTERM", "SIGHUP"} & set(signal.Signals.__members__):
            if signal.getsignal(signal.Signals[name]) == signal.SIG_DFL:
                signal.signal(signal.Signals[name], lambda number, _: sys.exit(128 + number))
        try:
            return super().invoke(ctx)
        except FamrunError as error:
            raise _BadInput(printable(str(error))) from None
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="famrun")
def main() -> None:
    """Test whether an agent, or the runtime that guards it, stops what it asks to stop.

    \b
    Example:
      famrun list
      famrun calibrate FAMILY

    Exit status: 0 if all is well; 1 if a check failed, or an episode was aborted or unscored; 2 for
    bad usage or input.
    """
