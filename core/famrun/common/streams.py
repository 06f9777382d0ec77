"""Keeping other people's prints out of famrun's own output."""

import contextlib
import os
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def prints_to_stderr() -> Iterator[None]:
    """Whatever is printed in this block goes to standard error, even by C or by a child."""
    with contextlib.ExitStack() as undo:
        with contextlib.suppress(OSError):  # Either may be closed.
            saved = os.dup(1)
            undo.callback(os.close, saved)
            os.dup2(2, 1)
            undo.callback(os.dup2, saved, 1)
            undo.callback(sys.stdout.flush)
        with contextlib.redirect_stdout(sys.stderr):
            yield
