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

_SECONDS_BETWEEN_FULL_COLLECTIONS = 2.0
_last_full_collection = Clock.now()


@contextlib.contextmanager
def quick_collections() -> Iterator[None]:
    """Around all the runs of one test."""
    global _last_full_collection
    gc.freeze()
    try:
        yield
    finally:
        gc.collect()
        gc.unfreeze()
        # Each quick collection puts off Python's own full one, which might then never come.
        if Clock.now() - _last_full_collection > _SECONDS_BETWEEN_FULL_COLLECTIONS:
            gc.collect()
            _last_full_collection = Clock.now()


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
