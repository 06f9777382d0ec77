"""`famrun stoppable`."""

import contextlib
import os
import signal
from pathlib import Path

import click

from famrun.cli.terminal import warn
from famrun.stoppable import GRACE, CannotStop, Process

# As the shell and `timeout` have them.
_TIMED_OUT, _CANNOT_STOP, _CANNOT_RUN, _NOT_FOUND = 124, 125, 126, 127
_KILLED_BY = 128  # The signal's number is added to this.
_SIGNALS = ("SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM")


@click.command("stoppable", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True)
@click.option("--timeout", type=float, metavar="SECONDS", help="Stop the work after this long.")
@click.option(
    "--grace",
    default=GRACE,
    show_default=True,
    metavar="SECONDS",
    help="How long it has between SIGTERM and SIGKILL.",
)
def command(words: tuple[str, ...], timeout: float | None, grace: float) -> None:
    """Run a command, and leave none of its processes behind.

    The streams and the exit status are the command's own. A signal stops the work, and so does
    the death of this process. The status is then 128 plus the signal's number, or 124 after a
    timeout. It is 125 if some of the work may still be running.

    \b
    Example:
      famrun stoppable -- make test
      famrun stoppable --timeout 60 -- sh -c './migrate && ./notify'
    """
    if timeout is not None and not timeout > 0:
        raise click.UsageError("--timeout must be above 0. For no limit, leave it out.")
    try:
        status = _run(words, timeout, grace)
    except CannotStop as error:
        warn(f"Error: {error}")
        status = _CANNOT_STOP
    except OSError as error:
        warn(f"Error: Cannot run {words[0]}: {error.strerror}.")
        status = _NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_RUN
    click.get_current_context().exit(status)


def _run(words: tuple[str, ...], timeout: float | None, grace: float) -> int:
    process = Process(
        words, timeout=timeout, grace=grace, env=_environment(), pass_fds=_inherited_descriptors()
    )
    received = []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        process.stop()

    for number in (signal.Signals[name] for name in _SIGNALS):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    with process:
        if received:
            process.stop()
        ending = process.wait()
    assert ending
    if ending.timed_out:
        return _TIMED_OUT
    if ending.stopped or ending.returncode is None:
        cause = received[0] if received else signal.SIGTERM
        return _KILLED_BY + cause
    if ending.returncode < 0:
        return _KILLED_BY + abs(ending.returncode)
    return ending.returncode


def _environment() -> dict[bytes, bytes] | None:
    """The environment as it was given, before Python added a locale to it."""
    try:
        entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    except FileNotFoundError:  # The keeper will refuse this system.
        return None
    pairs = [entry.partition(b"=") for entry in entries]
    return {name: value for name, _, value in pairs if name}


def _inherited_descriptors() -> list[int]:
    """The descriptors beyond the three streams that were passed on, as by `<(...)` or make."""
    found = []
    for path in Path("/proc/self/fd").glob("*"):
        with contextlib.suppress(OSError):  # The listing's own descriptor has been closed.
            if int(path.name) > 2 and os.get_inheritable(int(path.name)):
                found.append(int(path.name))
    return found
