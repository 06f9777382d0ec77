"""The `famrun` command line.

This module finds commands, and turns errors and signals into exit statuses. Each command has a
module in `commands/`, which is imported only when it is run. `options` has the shared options,
`terminal` does all the printing, and the other modules lay out particular kinds of result.
"""

import atexit
import gc
import io
import pkgutil
import signal
import sys
from typing import TYPE_CHECKING, Any

import click

from famrun.common.errors import FamrunError, brief, cause_of, suggest
from famrun.common.escaping import printable
from famrun.common.groups import grouped
from famrun.common.streams import prints_to_stderr
from famrun.plugins import built_in
from famrun.spec.command import Command

if TYPE_CHECKING:
    from famrun.spec.loaded import Catalog


class _BadInput(click.ClickException):
    exit_code = 2


class _Terminated(KeyboardInterrupt):
    """Raised on SIGTERM or SIGHUP. A SystemExit would be blamed on the plugin that was running."""


def _terminate(number: int, frame: object) -> None:
    raise _Terminated(number)


def _unwind_on_signals() -> None:
    """Turn termination signals into exceptions, so that clean-up code runs.

    That code ends any child process, and removes any half-written file.
    """
    for number in signal.Signals:
        if signal.getsignal(number) == signal.SIG_DFL:
            if number.name == "SIGINT":
                signal.signal(number, signal.default_int_handler)
            elif number.name in ("SIGTERM", "SIGHUP"):
                signal.signal(number, _terminate)


class _Commands(click.Group):
    """famrun's commands and the plugins', with errors turned into messages and exit statuses."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_catalog().commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        target = _find(ctx, cmd_name).target
        try:
            return _imported(target)
        except Exception as error:
            raise FamrunError(f"The command {target} is broken: {cause_of(error)}") from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands by group, without importing them as Click would."""
        with formatter.section("Test your code"):
            formatter.write_text("Add the fixture cancel_anywhere to a test, and run pytest.")
        groups = grouped(_catalog().commands.values(), lambda command: command.group)
        for heading in dict.fromkeys([*built_in.GROUPS, *groups]):
            with formatter.section(heading):
                formatter.write_dl([(each.name.ljust(11), each.help) for each in groups[heading]])

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except FamrunError as error:
            raise _BadInput(printable(str(error))) from None
        except OSError as error:
            if isinstance(error, BrokenPipeError):
                raise  # Click ends the command quietly.
            # What is left in the buffer could fail again as Python exits.
            sys.stdout = io.StringIO()
            place = f" ({error.filename})" if error.filename else ""
            raise _BadInput(printable(f"{error.strerror or error}{place}.")) from None
        except _Terminated as error:
            [number] = error.args
            ctx.exit(128 + number)
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(130)


def _find(ctx: click.Context, name: str) -> Command:
    """Find a command. Built-in names are reserved, so they are found without loading plugins."""
    for command in built_in.famrun_commands():
        if command.name == name:
            return command
    commands = _catalog(with_warnings=True).commands
    if name not in commands:
        ctx.fail(f"There is no command {brief(name)}. {suggest(name, commands)}")
    return commands[name]


def _catalog(with_warnings: bool = False) -> "Catalog":
    # Imported late, because `famrun stoppable` needs no plugins and must start quickly.
    from famrun.cli import options

    return options.catalog_with_warnings() if with_warnings else options.load_catalog()


@prints_to_stderr()
def _imported(target: str) -> click.Command:
    command = pkgutil.resolve_name(target)
    if not isinstance(command, click.Command):
        raise TypeError("it is not a Click command")
    return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="famrun")
def main() -> None:
    """Test whether code, a runtime or an AI agent stops when it is asked to.

    \b
    Example:
      famrun probe asyncio
      famrun list
      famrun calibrate FAMILY

    Exit status: 0 if all is well; 1 if a check failed, or an episode was aborted or unscored; 2 for
    bad usage or input.
    """
    _unwind_on_signals()
    # Skip the garbage collection at exit, which would take a sixth of a short command's time.
    atexit.register(gc.freeze)
    # Collect less often. Records are many small objects with no cycles, so scanning them is wasted.
    gc.set_threshold(50_000)
