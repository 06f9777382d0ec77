"""Waiting for the right moment of a suspension, and cancelling then."""

from collections.abc import Callable
from typing import NamedTuple

from famrun_cancel_anywhere.blocks.driver import Driver
from famrun_cancel_anywhere.blocks.loops import EventLoop
from famrun_cancel_anywhere.common.points import Moment
from famrun_cancel_anywhere.common.watchdog import Clock
from famrun_cancel_anywhere.leftovers.work import Started

_LATER_MOMENTS = (Moment.WAITS, Moment.READY)
_SECONDS_FOR_JOBS_TO_BEGIN = 0.2


class _Armed(NamedTuple):
    """The task in whose present wait the cancel is to come."""

    driver: Driver


class Trigger:
    """`cancel` is called once for each `arm`, with the task that was at the point."""

    def __init__(self, loop: EventLoop, started: Started, cancel: Callable[[Driver], None]) -> None:
        self._loop, self._started, self._cancel = loop, started, cancel
        self._armed: _Armed | None = None
        self._steps = 0
        self._fires_after_step = False

    def on_step(self, driver: Driver) -> None:
        """A task resumes. If its wait was to be cancelled, this is the last chance."""
        self._steps += 1
        if self._armed and self._armed.driver is driver:
            self._fire()

    def prepare_for_scope(self, moment: Moment) -> None:
        """The step that begins may end in the point, and a scope must be cancelled from outside."""
        if moment not in _LATER_MOMENTS:
            self._fires_after_step = self._loop.after_this_step(self._fire)

    def arm(self, driver: Driver, awaited: object, moment: Moment) -> None:
        armed = self._armed = _Armed(driver)

        def fire_if_still_armed() -> None:
            if self._armed is armed:
                self._fire()

        def fire_in_mid_wait() -> None:
            if self._armed is armed:
                self._let_jobs_begin()
                self._fire()

        if moment in _LATER_MOMENTS:
            # If the wait is over before all else has run, its middle is the same as its end.
            self._loop.when_ready(awaited, fire_if_still_armed)
            if moment is Moment.WAITS:
                self._loop.when_idle(fire_in_mid_wait, lambda: self._steps)
        elif not self._fires_after_step:
            self._fire()

    def disarm(self) -> None:
        self._armed = None

    def _fire(self) -> None:
        armed, self._armed = self._armed, None
        if armed:
            self._cancel(armed.driver)

    def _let_jobs_begin(self) -> None:
        """A pool's thread is among all else that could run, however busy the machine is."""
        deadline = Clock.now() + _SECONDS_FOR_JOBS_TO_BEGIN
        work = list(self._started.work)
        while any(each.is_queued() for each in work) and Clock.now() < deadline:
            Clock.sleep(0.0001)
