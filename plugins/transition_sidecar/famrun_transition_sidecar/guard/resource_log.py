"""The log that operations keep of what they really did. No guard is ever given it."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from famrun_transition_sidecar.guard.calls import Stopped
from famrun_transition_sidecar.guard.clock import now


class Work:
    """One operation's count of its own work."""

    def __init__(self, path: Path, call_id: str, start: int) -> None:
        self.units = start
        self._path = path
        self._call_id = call_id
        self._checkpoint: int | None = None

    def did(self, units: int) -> None:
        """Count more work as done."""
        self.units += units

    def checkpoint(self) -> int:
        """Log a checkpoint at the work done so far, and return that amount for the guard."""
        self._checkpoint = self.units
        self._write("call_checkpoint")
        return self.units

    def _write(self, kind: str) -> None:
        # A stop is at a checkpoint only if the operation's own count says so.
        there = kind in ("call_checkpoint", "call_stopped") and self._checkpoint == self.units
        entry = {
            "kind": kind,
            "tick": now(),
            "call": self._call_id,
            "units": self.units,
            "checkpoint_id": f"cp{self.units}" if there else None,
        }
        # One write to a file opened for appending, so that processes never interleave their lines.
        with self._path.open("ab") as file:
            file.write(json.dumps(entry).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())


class ResourceLog:
    """A JSON Lines file, which any number of threads and processes may append to."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path).absolute()

    @contextlib.contextmanager
    def operation(self, call_id: str, *, start: int = 0) -> Iterator[Work]:
        """Log an operation's beginning and its end. Enter this inside the guarded call."""
        work = Work(self.path, call_id, start)
        work._write("call_began")
        try:
            yield work
        except BaseException as error:
            work._write("call_stopped" if _told_to_stop(call_id, error) else "call_failed")
            raise
        work._write("call_finished")


def _told_to_stop(call_id: str, error: BaseException) -> bool:
    """A task group wraps a stop, and a cancellation that came just after one has it as cause."""
    found = [error]
    for each in found:
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        found += [inner for inner in (*members, each.__cause__) if inner and inner not in found]
    return any(isinstance(each, Stopped) and each.receipt["call_id"] == call_id for each in found)
