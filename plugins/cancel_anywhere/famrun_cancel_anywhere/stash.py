"""What the hooks share with the code that runs a test, through the test's stash."""

import pytest

from famrun_cancel_anywhere import CancelAnywhere

FIXTURE = "cancel_anywhere"

OPENER = pytest.StashKey[CancelAnywhere]()
"""What the fixture gives in the present run."""

TIMEOUT_SETTINGS = pytest.StashKey[object]()
"""pytest-timeout's settings, if it has set a timer."""
