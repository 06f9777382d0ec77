"""Helpers that several adapters share, including three ways to run an operation under asyncio."""

import asyncio
import contextlib
import os
import signal
import subprocess

from famrun_runtime_probe.authoring.operation import (
    arun_operation,
    command_for,
    is_blocking,
    run_operation,
)
from famrun_runtime_probe.authoring.servers import free_port, launch, when_ready
from famrun_runtime_probe.runtimes.fixes import async_work

__all__ = ["free_port", "in_own_group", "launch", "plainly", "stoppably", "when_ready"]

_POLL_SECONDS = 0.01

STOPPABLE_SOURCE = (
    "famrun documents that when a call of `stoppable` returns or raises, no process that it "
    "started is left."
)


async def plainly(operation: str) -> str:
    """Do the work as a newcomer to asyncio would, with any blocking call in a thread."""
    if is_blocking(operation):
        return await asyncio.to_thread(run_operation, operation)
    return await arun_operation(operation)


async def stoppably(operation: str) -> str:
    """Do the work in a process that a cancellation really ends."""
    return str(await async_work.run_stoppably(run_operation, operation))


async def in_own_group(operation: str) -> str:
    """Do the work in a process group, and kill the group when this call ends.

    This is the usual fix, but a process that has left the group survives it.
    """
    with subprocess.Popen(
        command_for(operation),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            while process.poll() is None:
                await asyncio.sleep(_POLL_SECONDS)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, "the work")
        receipt, _ = process.communicate()
    return receipt.strip()
