"""Turning the keeper's SIGTERM into an exception or a cancel, so that a function can clean up."""

import os
import signal
import threading
from collections.abc import Callable

# A loop that has not answered in this time is blocked in synchronous code.
_BLOCKED_SECONDS = 0.05


class Interrupted(KeyboardInterrupt):
    """Raised inside a function that is stopped. As with Ctrl-C, `except Exception` lets it pass."""


class Stop:
    def __init__(self) -> None:
        self.is_asked = False
        self.is_delivered = False
        """Whether the function has been interrupted or cancelled."""
        self.may_raise = True
        self.cancel: Callable[[], object] | None = None
        """While a loop runs: how to have it cancel the function's task."""
        self._insists = False
        signal.signal(signal.SIGTERM, self._on_signal)
        # Ctrl-C is the caller's to answer. Programs that the function starts still get it.
        if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
            signal.signal(signal.SIGINT, lambda *_: None)
        os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        if signal.getsignal(signal.SIGTERM) == self._on_signal:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def _on_signal(self, *_: object) -> None:
        is_first, self.is_asked = not self.is_asked, True
        if self.is_delivered or not self.may_raise:
            return
        if self.cancel and is_first:
            self.cancel()
            timer = threading.Timer(_BLOCKED_SECONDS, self._insist)
            timer.daemon = True
            timer.start()
        elif is_first or self._insists:
            self.is_delivered = True
            raise Interrupted("The function was stopped.")

    def _insist(self) -> None:
        if not self.is_delivered and (main := threading.main_thread().ident):
            self._insists = True
            signal.pthread_kill(main, signal.SIGTERM)
