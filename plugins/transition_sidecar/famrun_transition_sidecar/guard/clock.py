"""The one clock of the guard, its registry and its resource log."""

import time


def now() -> int:
    """Milliseconds since the Unix epoch. For real calls, that is a tick."""
    return time.time_ns() // 1_000_000
