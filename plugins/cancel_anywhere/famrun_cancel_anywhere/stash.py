"""What the hooks share with the code that runs a test, through the test's stash."""

from typing import Any

import pytest

from famrun_cancel_anywhere import CancelAnywhere

FIXTURE = "cancel_anywhere"

OPENER = pytest.StashKey[CancelAnywhere]()
"""What the fixture gives in the present run."""

TIMEOUT_SETTINGS = pytest.StashKey[Any]()
"""pytest-timeout's settings, if it has set a timer."""


def set_timeout(item: pytest.Item, *, is_running: bool) -> None:
    """pytest-timeout's limit is for each run of a test, and not for the work between two."""
    settings = item.stash.get(TIMEOUT_SETTINGS, None)
    if settings and not settings.func_only:
        item.config.hook.pytest_timeout_cancel_timer(item=item)
        if is_running:
            item.config.hook.pytest_timeout_set_timer(item=item, settings=settings)
