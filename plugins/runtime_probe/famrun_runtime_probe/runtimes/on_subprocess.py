"""Child processes."""

import contextlib
import os
import signal
from subprocess import Popen

from famrun_runtime_probe import Runtime
from famrun_runtime_probe.operation import command_for
from famrun_runtime_probe.runtime import Status


class Terminate(Runtime):
    """`Popen.terminate()`."""

    package = "python"
    promise = "requested"
    source = (
        "`Popen.terminate` is documented to signal one process, and promises nothing of others."
    )
    own_group = False

    async def submit(self, operation: str) -> Popen[bytes]:
        return Popen(command_for(operation), start_new_session=self.own_group)

    async def cancel(self, handle: Popen[bytes]) -> None:
        handle.terminate()

    async def status(self, handle: Popen[bytes]) -> Status:
        known: dict[int | None, Status] = {None: "running", 0: "completed"}
        return (
            "cancelled"
            if handle.poll() == -signal.SIGTERM
            else known.get(handle.returncode, "failed")
        )


class OwnGroup(Terminate):
    """`start_new_session=True`, and `os.killpg` in place of `terminate`."""

    configuration, mends = "own_group", "default"
    own_group = True

    async def cancel(self, handle: Popen[bytes]) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(handle.pid, signal.SIGTERM)
