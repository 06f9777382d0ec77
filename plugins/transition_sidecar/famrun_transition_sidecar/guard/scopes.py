"""A scope goes around a run, and is not left until the run's guarded calls have ended.

Calls come and go on any thread, and in signal handlers, so nothing here takes a lock. A call adds
itself to a scope and then looks whether that is closed. A scope closes and then looks for calls.
Whichever is second sees the other.
"""

import asyncio
import contextlib
import contextvars

from famrun import FamrunError
from famrun_transition_sidecar.guard.boundaries import AttemptState
from famrun_transition_sidecar.guard.registry import LOGGER
from famrun_transition_sidecar.guard.waiting import wait_uninterrupted

# The attempts whose blocks this thread or task is in.
ENTERED: contextvars.ContextVar[tuple[AttemptState, ...]] = contextvars.ContextVar(
    "calls", default=()
)
# The scopes that it is in, or was spawned in.
_SCOPES: contextvars.ContextVar[tuple["Scope", ...]] = contextvars.ContextVar("scopes", default=())


class Scope:
    """Leaving this asks the calls that began inside it to stop, and waits until they have ended."""

    def __init__(self) -> None:
        self.calls: set[AttemptState] = set()
        self.closed = False
        self._emptied: asyncio.Future[None] | None = None

    async def __aenter__(self) -> None:
        if self._emptied:
            raise FamrunError("This scope has been entered. For another run, use `guard.scope()`.")
        self._emptied = asyncio.get_running_loop().create_future()
        _SCOPES.set((*_SCOPES.get(), self))

    async def __aexit__(self, *exception: object) -> None:
        assert self._emptied is not None
        self.closed = True
        _SCOPES.set(tuple(scope for scope in _SCOPES.get() if scope is not self))
        for attempt in ENTERED.get():
            # A generator that this very task has left suspended cannot end while the task waits.
            if attempt in self.calls:
                LOGGER.warning("The call %r outlives its scope. Close its generator.", attempt.id)
                self.calls.discard(attempt)
        if self.calls:
            await wait_uninterrupted(self._emptied, shield=True)

    def remove(self, attempt: AttemptState) -> None:
        """Note, from any thread, that a call has ended."""
        self.calls.discard(attempt)
        if self.closed and self._emptied:
            with contextlib.suppress(RuntimeError):  # The loop may have closed.
                self._emptied.get_loop().call_soon_threadsafe(self._wake_if_empty)

    def _wake_if_empty(self) -> None:
        if self._emptied and not self._emptied.done() and not self.calls:
            self._emptied.set_result(None)


class Membership:
    """One call's place in the scopes around it."""

    def __init__(self, attempt: AttemptState) -> None:
        self._attempt = attempt
        self._scopes: tuple[Scope, ...] = ()
        self._outer_calls: tuple[AttemptState, ...] = ()

    def join(self) -> None:
        self._scopes = _SCOPES.get()
        self._outer_calls = ENTERED.get()
        for scope in self._scopes:
            scope.calls.add(self._attempt)

    def leave(self) -> None:
        for scope in self._scopes:
            scope.remove(self._attempt)

    @property
    def must_stop(self) -> bool:
        """Whether a scope has closed, unless it waits for a call that needs this one to finish."""
        finishing = [
            call for call in self._outer_calls if call.finish_or_stop == "FINISH_THEN_STOP"
        ]
        return any(scope.closed and scope.calls.isdisjoint(finishing) for scope in self._scopes)

    @property
    def has_outer_call_to_stop(self) -> bool:
        """Whether a scope that has closed waits for a call that this one was made in."""
        closed = (scope for scope in self._scopes if scope.closed)
        return any(call in scope.calls for scope in closed for call in self._outer_calls)
