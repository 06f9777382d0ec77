"""Helpers for starting a server in an adapter's `start` method."""

import asyncio
import contextlib
import inspect
import socket
import subprocess
import sys
import time
from collections.abc import Callable

# Until a server has had this long to start, errors in reaching it are to be expected.
_QUIET_SECONDS = 5


def free_port() -> int:
    """A TCP port on 127.0.0.1 that is free now."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def launch(stack: contextlib.AsyncExitStack, *command: object) -> subprocess.Popen[bytes]:
    """Start a server process, which is killed when `stack` closes.

    Any processes that the server leaves are ended when famrun stops the adapter. The server is
    deliberately not run under `stoppable`, which would kill its work when it crashed and so hide
    what the runtime itself does.
    """
    process = stack.enter_context(subprocess.Popen(list(map(str, command))))
    stack.callback(process.kill)
    return process


async def when_ready(process: subprocess.Popen[bytes], ask: Callable[[], object]) -> None:
    """Poll `ask`, which may be async, until it returns a true value without raising.

    This raises ChildProcessError if the server's process fails first. An exit with status 0 is not
    a failure, because a server that becomes a daemon exits that way. If `ask` keeps failing, its
    error or its answer is printed, since the mistake may be in `ask` itself.
    """
    began, said = time.monotonic(), ""
    while process.poll() in (None, 0):
        try:
            answer = ask()
            if inspect.isawaitable(answer):
                answer = await answer
            if answer:
                return
            why = f"the check that `when_ready` polls returned {answer!r}"
        except Exception as error:
            why = repr(error)
        if why != said and time.monotonic() - began > _QUIET_SECONDS:
            said = why
            # If `start` times out, famrun quotes the last line that has the word "error".
            print(f"Error while waiting for the server: {why}", file=sys.stderr, flush=True)
        await asyncio.sleep(0.1)
    raise ChildProcessError(
        f"A server exited with status {process.returncode} as it started. --verbose shows why."
    )
