"""Seeing every call that a thread makes."""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

Profile = Callable[[FrameType, str, Any], None]


def start_profile(profile: Profile) -> Callable[[], None]:
    """Install a profile function, and return a way to put back the profiler that was there."""
    previous: Any = sys.getprofile()

    def stop() -> None:
        if previous is None or callable(previous):
            sys.setprofile(previous)
        else:  # cProfile, whose object is not a function.
            sys.setprofile(None)
            previous.enable()

    sys.setprofile(profile)
    return stop
