"""Collecting garbage after every run, and quickly.

A full collection takes longer than most tests do. So all that was there before a run is frozen,
and a collection looks only at what the run made.
"""

import contextlib
import gc
import sys
import warnings
from collections.abc import Iterator

from famrun_cancel_anywhere.common.watchdog import Clock

# Full collections are spaced out so that they take about a hundredth of the time.
_SPACING = 100
_next_full_collection = Clock.now() + 2.0


@contextlib.contextmanager
def quick_collections() -> Iterator[None]:
    """Around all the runs of one test."""
    global _next_full_collection
    gc.freeze()
    try:
        yield
    finally:
        gc.collect()
        gc.unfreeze()
        # Each quick collection puts off Python's own full one, which might then never come.
        if (began := Clock.now()) > _next_full_collection:
            gc.collect()
            _next_full_collection = began + _SPACING * (Clock.now() - began)


def forget_earlier_runs() -> None:
    """Collect what the last run left, and have later collections skip all that survives."""
    with warnings.catch_warnings(action="ignore"):
        collect_quietly()
    gc.freeze()


def collect_quietly() -> None:
    """pytest would blame the next run, or the next test, for an error in a finaliser."""
    hook, sys.unraisablehook = sys.unraisablehook, lambda error: None
    try:
        gc.collect()
    finally:
        sys.unraisablehook = hook
