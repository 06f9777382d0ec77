"""What several adapters use."""

import asyncio
import contextlib
import os
import signal
import socket
import subprocess
from collections.abc import Awaitable, Callable

from famrun_runtime_probe.operation import command_for

_POLL_SECONDS = 0.01


async def in_own_group(operation: str) -> None:
    """Work that a cancellation really stops: it has a process group, which is killed on leaving."""
    process = subprocess.Popen(
        command_for(operation), stdin=subprocess.DEVNULL, stdout=2, start_new_session=True
    )
    try:
        while process.poll() is None:
            await asyncio.sleep(_POLL_SECONDS)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def launch(stack: contextlib.AsyncExitStack, *command: object) -> subprocess.Popen[bytes]:
    """Start a server, which is killed when the stack closes."""
    process = stack.enter_context(subprocess.Popen(list(map(str, command))))
    stack.callback(process.kill)
    return process


async def when_ready(
    process: subprocess.Popen[bytes], ask: Callable[[], Awaitable[object]]
) -> None:
    """Wait until asking a server gives a true answer, and no error."""
    while process.poll() is None:
        with contextlib.suppress(Exception):
            if await ask():
                return
        await asyncio.sleep(0.1)
    raise ChildProcessError(f"A server exited with status {process.returncode} as it started.")
