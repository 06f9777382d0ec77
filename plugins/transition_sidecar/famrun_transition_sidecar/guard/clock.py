"""The one clock of the guard, its registry and its resource log."""

import time


def now() -> int:
    """Milliseconds since the Unix epoch. For real calls, that is a tick."""
    return time.time_ns() // 1_000_000


def both_clocks() -> list[int]:
    """The tick, and the machine's uptime, which cannot step back but starts again at each boot."""
    return [now(), time.monotonic_ns() // 1_000_000]
