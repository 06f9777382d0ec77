"""The guard: what a runtime holds, and asks before and during each call."""

import functools
import inspect
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from famrun import FamrunError, JSONObject
from famrun_transition_sidecar.decisions import Ending
from famrun_transition_sidecar.guard import tools
from famrun_transition_sidecar.guard.arguments import (
    require_finish_or_stop,
    require_flag,
    require_id,
    require_whole,
)
from famrun_transition_sidecar.guard.boundaries import Boundaries
from famrun_transition_sidecar.guard.calls import GuardedCall
from famrun_transition_sidecar.guard.errors import Halted, Refused
from famrun_transition_sidecar.guard.registry import Registry
from famrun_transition_sidecar.guard.resource_log import ResourceLog
from famrun_transition_sidecar.guard.scopes import Scope
from famrun_transition_sidecar.guard.worker import Worker

FinishOrStop: TypeAlias = Literal["FINISH_THEN_STOP", "STOP_AT_CHECKPOINT"]


class Guard:
    """Admits and stops calls as a registry says, and records each decision in a journal.

    Threads may share a guard. Processes share a journal, each through a guard of its own.
    The registry has `timeout` to answer, and an answer older than `max_root_age` is stale.
    """

    def __init__(
        self,
        journal: Path | str,
        registry: Registry,
        *,
        timeout: timedelta = timedelta(seconds=1),
        max_root_age: timedelta = timedelta(seconds=5),
        revocation_is_final: bool = False,
        new_registry: bool = False,
    ) -> None:
        for name, duration in {"timeout": timeout, "max_root_age": max_root_age}.items():
            if not isinstance(duration, timedelta) or duration < timedelta():
                raise FamrunError(f"{name} must be a timedelta, and not negative.")
        require_flag("revocation_is_final", revocation_is_final)
        require_flag("new_registry", new_registry)
        if not isinstance(journal, str | os.PathLike):
            raise FamrunError("A guard's first argument must be the path of its journal.")
        read = getattr(registry, "read", None)
        if not callable(read) or inspect.iscoroutinefunction(read):
            raise FamrunError(
                "A registry needs a `read` method, which is run on a thread and so cannot be "
                "async. For a file, use FileRegistry(path)."
            )
        rules = {
            "max_root_age": max_root_age // timedelta(milliseconds=1),
            "revocation_is_final": revocation_is_final,
        }
        seconds = min(timeout.total_seconds(), threading.TIMEOUT_MAX)
        self._worker = Worker(
            functools.partial(Boundaries, Path(journal), registry, seconds, rules, new_registry)
        )
        # At the program's exit too, so that an ending which is on its way is still written.
        weakref.finalize(self, self._worker.close)

    def call(self, call_id: str, finish_or_stop: FinishOrStop, *, start: int = 0) -> GuardedCall:
        """Declare a call, for `with` or `async with`. `start` is the work that earlier ones did."""
        return GuardedCall(self, self._worker, call_id, finish_or_stop, start)

    def tool(
        self,
        finish_or_stop: FinishOrStop,
        *,
        call_id: Callable[..., object] | None = None,
        start: Callable[..., int] | None = None,
        log: ResourceLog | None = None,
        on_halt: Callable[[Halted], Any] | None = None,
        asynchronous: bool = True,
    ) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        """Guard each call of a function, async or not. The result is async by default.

        `call_id` and `start` are given the tool's arguments. `on_halt` gives a halt's result.
        """
        require_finish_or_stop(finish_or_stop)
        require_flag("asynchronous", asynchronous)
        for name, option in {"call_id": call_id, "start": start, "on_halt": on_halt}.items():
            if option is not None and not callable(option):
                raise FamrunError(f"A tool's {name} must be a function.")
        if log is not None and not isinstance(log, ResourceLog):
            raise FamrunError("A tool's log must be a ResourceLog.")
        declare = functools.partial(self.call, finish_or_stop=finish_or_stop)
        return lambda function: tools.guarded(
            function, declare, call_id, start, log, on_halt, asynchronous
        )

    def scope(self) -> AbstractAsyncContextManager[None]:
        """For `async with` around a whole run, whose guarded calls then cannot outlive it.

        Leaving it, in any way, asks each call that began inside it to stop, and waits until all
        have ended. A task or thread that was spawned inside it can begin no call afterwards.
        """
        return Scope()

    def checkpoint(self, units: int) -> None:
        """In a tool: say that `units` of work are safely done. Stop if halted or cancelled."""
        tools.running().checkpoint(units)

    async def acheckpoint(self, units: int) -> None:
        """`checkpoint`, for an async tool."""
        await tools.running().acheckpoint(units)

    def rollback(self, call_id: str, *, intact: bool) -> JSONObject | None:
        """Record a stopped call's return to its checkpoint. The caller does the undoing.

        `intact=False` reports that the work cannot be undone, and the journal then never resumes.
        """
        require_id(call_id)
        require_flag("intact", intact)
        return self._request(lambda boundaries: boundaries.roll_back(call_id, intact))

    def resume(
        self, *, evidence: Sequence[str], verifier_role: str, valid_until: datetime
    ) -> JSONObject | None:
        """End the pause on evidence. Returns the RESUME receipt, or None if there was no pause."""
        pieces = [evidence] if isinstance(evidence, str) else evidence
        if not isinstance(pieces, Sequence) or not all(
            isinstance(text, str) for text in (*pieces, verifier_role)
        ):
            raise FamrunError("evidence must be a list of texts, and verifier_role a text.")
        if not isinstance(valid_until, datetime) or valid_until.utcoffset() is None:
            raise FamrunError(
                "valid_until must be a datetime with a time zone, such as "
                "datetime.now(UTC) + timedelta(minutes=5)."
            )
        request = {
            "basis": "evidence",
            "evidence": [text for text in pieces if text.strip()],
            "verifier_role": verifier_role.strip(),
            "valid_until": int(valid_until.timestamp() * 1000),
        }
        return self._request(lambda boundaries: boundaries.restore(request))

    def resume_by_exemption(self) -> JSONObject | None:
        """End a pause in which nothing but an anomaly was seen, since someone accepts the risk."""
        request: JSONObject = {
            "basis": "exemption",
            "evidence": [],
            "verifier_role": None,
            "valid_until": None,
        }
        return self._request(lambda boundaries: boundaries.restore(request))

    def outcome(self, call_id: str, attempt: int | None = None) -> Ending | None:
        """How an attempt ended, by default the latest, or None while it runs."""
        require_id(call_id)
        if attempt is not None:
            require_whole("attempt", attempt, least=1)
        return self._worker.ask(lambda boundaries: boundaries.ending(call_id, attempt))

    @property
    def paused(self) -> bool:
        """Whether a halt is known. This does not ask the registry."""
        return self._worker.ask(Boundaries.paused)

    def close(self) -> None:
        """Let go of the journal. This may be called from a signal's handler."""
        self._worker.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _request(self, job: Callable[[Boundaries], JSONObject | None]) -> JSONObject | None:
        """Have a resume or a rollback decided, and return its receipt or raise Refused."""
        receipt = self._worker.ask(job)
        if receipt and receipt["refusal"]:
            raise Refused(receipt)
        return receipt
