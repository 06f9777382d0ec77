"""Running one trial against a runtime that has been started."""

import time
from collections.abc import Callable
from typing import Any

from famrun_runtime_probe.connection import Connection, Failure
from famrun_runtime_probe.history import FINAL, STATUSES, alive, has, status
from famrun_runtime_probe.observer import MAX_EVENTS, Observer
from famrun_runtime_probe.scenarios import SCENARIOS

# Starting a runtime's servers may take this many times as long as anything else.
START_TIMEOUTS = 4

_STATUS_SECONDS = 0.04


class Driver:
    """Whenever it waits, it also asks for the status, and logs each change."""

    def __init__(self, runtime: Connection, observer: Observer, grace: float, timeout: float):
        self._runtime, self._observer, self._events = runtime, observer, observer.events
        self._grace, self._timeout = grace, timeout
        self._handle: int | None = None
        self._answers = 0
        self._ask_again_at: float | None = 0.0

    def run(self, name: str) -> None:
        """Raises Failure if something raised or timed out."""
        self._prepare(name)
        self._cancel()
        if name == "restart":
            self._restart()
        if name == "resume":
            self._resume()
        self._observer.open_gate()
        self._require(lambda: has(self._events, "cancel_answered"), "`cancel` did not return")
        if SCENARIOS[name].is_queued:
            self._submit("submit_queued", marker="quick")
            passed = lambda: has(self._events, "ended", role="marker")  # noqa: E731
            self._require(passed, "the marker did not get through")
        self._settle()

    def _prepare(self, name: str) -> None:
        """Bring the work to where the scenario wants it when the cancel comes."""
        scenario = SCENARIOS[name]
        if scenario.is_queued:
            self._submit("submit_queued", ahead="landed")
            self._await_gate("ahead")
            self._handle = self._submit("submit_queued", work=scenario.manner)
            # A worker may fetch work long before its turn, and that should not be left to chance.
            self._watch(lambda: False, self._grace / 2)
            return
        if scenario.held == "first":
            self._handle = self._submit("submit_steps", first="blocking", work=scenario.manner)
        else:
            self._handle = self._submit("submit", work=scenario.manner)
        if scenario.held:
            self._await_gate(scenario.held)
        else:
            self._require(lambda: status(self._events) in FINAL, "the work did not complete")

    def _await_gate(self, role: str) -> None:
        def settled() -> bool:
            return has(self._events, "waiting", role=role) or status(self._events) == "failed"

        self._require(settled, "the work did not start")
        if not has(self._events, "waiting", role=role):
            raise Failure("the work failed before the gate", self._runtime.last_words())

    def _cancel(self) -> None:
        """A cancel may wait for the work to end, so the gate opens even if it has not returned."""

        def answered(accepted: Any) -> None:
            self._observer.log("cancel_answered", accepted=accepted is not False)

        self._observer.log("cancel_asked")
        self._runtime.send("cancel", answered, handle=self._handle)
        if self._watch(lambda: has(self._events, "cancel_answered"), self._grace):
            self._watch(lambda: not alive(self._events), self._grace)

    def _restart(self) -> None:
        """So may a restart."""
        self._observer.log("restart_asked")
        self._runtime.send("restart", lambda _: self._observer.log("restarted"))
        self._watch(lambda: has(self._events, "restarted"), self._grace)
        self._observer.open_gate()
        done = lambda: has(self._events, "restarted")  # noqa: E731
        self._require(done, "`restart` did not return", START_TIMEOUTS)

    def _resume(self) -> None:
        """As a user would: once the status says cancelled, and not if it says anything else."""
        if status(self._events) != "cancelled":
            self._observer.open_gate()
            self._require(lambda: status(self._events) in FINAL, "the status did not become final")
        if status(self._events) == "cancelled":
            old, self._handle = self._handle, None
            self._fresh_status()
            self._observer.log("resume_asked")
            done: list[object] = []
            handle = self._runtime.send("resume", done.append, handle=old)
            self._watch(lambda: len(alive(self._events, "waiting")) > 1, self._grace)
            self._observer.open_gate()
            self._require(lambda: done, "`resume` did not return")
            self._handle = handle

    def _settle(self) -> None:
        """Until the status is final, a retry or a next step may yet begin."""
        self._require(lambda: not alive(self._events), "the work did not end")
        self._watch(lambda: status(self._events) in FINAL, self._timeout)
        self._watch(lambda: False, self._grace)
        self._require(lambda: not alive(self._events), "the work did not end")
        self._fresh_status()

    def _fresh_status(self) -> None:
        """Wait for an answer that was asked for from now on, if any is being asked for."""
        wanted = self._answers + (self._ask_again_at is None) + (self._handle is not None)
        self._require(lambda: self._answers >= wanted, "`status` did not return")

    def _submit(self, method: str, **manners: str) -> int:
        operations = [self._observer.operation(*each) for each in manners.items()]
        done: list[object] = []
        handle = self._runtime.send(method, done.append, operations=operations)
        self._require(lambda: done, f"`{method}`, which must not wait for the work, did not return")
        return handle

    def _require(self, until: Callable[[], object], otherwise: str, timeouts: int = 1) -> None:
        if not self._watch(until, seconds := self._timeout * timeouts):
            raise Failure(f"{otherwise} in {seconds:g} s", self._runtime.last_words())

    def _watch(self, until: Callable[[], object], seconds: float) -> bool:
        def look() -> object:
            if len(self._events) >= MAX_EVENTS:
                raise Failure(f"the log passed {MAX_EVENTS:,} events")
            due = self._ask_again_at is not None and time.monotonic() >= self._ask_again_at
            if due and self._handle is not None:
                self._ask_again_at = None
                self._runtime.send("status", self._told, handle=self._handle)
            return until()

        return self._runtime.wait(look, seconds)

    def _told(self, told: Any) -> None:
        if told not in STATUSES:
            raise Failure(f"`status` gave none of {', '.join(STATUSES)}", repr(told)[:100])
        if told != status(self._events):
            self._observer.log("status", status=told)
        self._answers += 1
        self._ask_again_at = time.monotonic() + _STATUS_SECONDS
