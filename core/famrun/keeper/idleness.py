"""Telling when a process has stopped working, from the CPU time that it uses."""

import time

from .procfs import Entry

# A family is idle once it has used less than this much CPU time in this many seconds.
_BUSY_PROCESSOR_SECONDS, _IDLE_SECONDS = 0.05, 1.0


class Idleness:
    """Watches one process and its descendants, its *family*, over many snapshots."""

    def __init__(self) -> None:
        self._used = float("-inf")
        self._busy_at = time.monotonic()

    def is_idle(self, family: list[Entry]) -> bool:
        used = sum(entry.processor_seconds + entry.reaped_seconds for entry in family)
        if abs(used - self._used) >= _BUSY_PROCESSOR_SECONDS:
            self._used, self._busy_at = used, time.monotonic()
        # On a busy machine, a process can be at work and yet get almost no CPU time.
        is_running = any(entry.is_running for entry in family)
        return not is_running and time.monotonic() - self._busy_at >= _IDLE_SECONDS
