"""Seeing some work through to its end, in a thread or a task, whatever interrupts the wait."""

import contextlib
import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from famrun.common.errors import BadValue, brief
from famrun.stoppable.endings import Ending
from famrun.stoppable.process import WAKE_SECONDS

# An Event has no descriptor to wait on, so it is looked at this often.
_CANCEL_SECONDS = 0.002


class Supervisor(ABC):
    """However the work ends, `on_end` is told how before the caller is.

    `deadline` is for work whose keeper does not keep the time.
    """

    ending: Ending

    def __init__(
        self,
        cancel: threading.Event | None,
        on_end: Callable[[Ending], object] | None,
        deadline: float = math.inf,
    ) -> None:
        if cancel is not None and not callable(getattr(cancel, "is_set", None)):
            raise BadValue(f"cancel must be a threading.Event, not {brief(cancel)}.")
        if on_end is not None and not callable(on_end):
            raise BadValue(f"on_end must be a function, not {brief(on_end)}.")
        self._cancel, self._on_end, self._deadline = cancel, on_end, deadline
        self._running = False
        self._has_timed_out = False
        self._is_stopping = False

    @abstractmethod
    def _start(self) -> None:
        """Start the work, and set `_running`."""

    @abstractmethod
    def _pump(self, seconds: float) -> None:
        """Wait at most this long for something to happen, and deal with it."""

    @abstractmethod
    async def _wait(self) -> None:
        """Wait until `_pump` has something to do."""

    @abstractmethod
    def _stop(self) -> None:
        """Ask the work to stop. It may not have been started."""

    @abstractmethod
    def _close(self) -> None:
        """End whatever is left, and let go of everything."""

    @abstractmethod
    def _conclude(self) -> Ending:
        """How the work ended."""

    def run(self) -> Ending:
        try:
            if not self._is_time_to_stop():
                self._start()
            self._pump_until_done()
        except BaseException:
            self._ask_to_stop()
            self._pump_until_done()
            raise
        finally:
            self._end()
        return self.ending

    async def arun(self) -> Ending:
        """As `run`. A cancellation stops the work, and is raised only once that has ended."""
        import anyio  # Late: it would double the time that this package takes to import.

        cancelled = anyio.get_cancelled_exc_class()
        try:
            await anyio.sleep(0)  # A task that is already cancelled must start nothing.
            if not self._is_time_to_stop():
                self._start()
            await self._apump_until_done()
        except cancelled:
            self._ask_to_stop()
            # AnyIO would otherwise cancel again at once, and this loop would spin.
            with anyio.CancelScope(shield=True):
                while self._running:
                    with contextlib.suppress(cancelled):
                        await self._apump_until_done()
            raise
        finally:
            self._end()
        return self.ending

    def _is_time_to_stop(self) -> bool:
        if self._is_stopping or (self._cancel and self._cancel.is_set()):
            self._is_stopping = True
        elif time.monotonic() >= self._deadline:
            self._is_stopping = self._has_timed_out = True
        return self._is_stopping

    def _ask_to_stop(self) -> None:
        self._is_stopping = True
        self._stop()

    def _patience(self) -> float:
        """How long to wait before looking again for a reason to stop."""
        if self._is_stopping:
            return math.inf
        left = max(0, self._deadline - time.monotonic())
        return min(left, _CANCEL_SECONDS) if self._cancel else left

    def _pump_until_done(self) -> None:
        while self._running:
            self._pump(min(self._patience(), WAKE_SECONDS))
            if self._running and self._is_time_to_stop():
                self._stop()

    async def _apump_until_done(self) -> None:
        import anyio

        while self._running:
            with anyio.move_on_after(self._patience()):
                await self._wait()
            self._pump(0)
            if self._running and self._is_time_to_stop():
                self._stop()

    def _end(self) -> None:
        """An interruption of the wait for the work's end is raised only after `on_end`."""
        try:
            self._close()
        finally:
            self.ending = self._conclude()
            if self._on_end:
                self._on_end(self.ending)
