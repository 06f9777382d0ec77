"""What the guard asks of a registry, and how it keeps one to a time limit."""

import functools
import logging
import queue
import threading
from typing import Protocol

import attrs

from famrun import JSONObject
from famrun_transition_sidecar.guard.clock import now
from famrun_transition_sidecar.receipts import HALT_TRIGGERS
from famrun_transition_sidecar.roots import root

# A read that hangs cannot be stopped. Once this many do, the registry is not asked again until one
# of them returns.
MAX_HUNG_READS = 16

_LOGGER = logging.getLogger("famrun.guard")


def _is_whole(value: object) -> bool:
    return type(value) is int and 0 <= value < 2**53


@attrs.frozen
class Root:
    """A registry's answer.

    `version` rises whenever the halts change. `halts` has, for each trigger in force, the time at
    which it took effect. `as_of` is the time that the answer speaks for, if that is not now.
    """

    version: int
    halts: dict[str, int] = attrs.field(factory=dict)
    as_of: int | None = None

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.halts, dict) or not self.halts.keys() <= set(HALT_TRIGGERS):
            raise ValueError(f"its halts must map any of {', '.join(HALT_TRIGGERS)} to times")
        if not all(map(_is_whole, [self.version, self.as_of or 0, *self.halts.values()])):
            raise ValueError(
                "its version and its times must be whole numbers, the times in milliseconds"
            )

    def answer(self, tick: int) -> JSONObject:
        """The root as a sidecar is shown it."""
        shown = _hashed(self.version, tuple((at, trigger) for trigger, at in self.halts.items()))
        return {**shown, "as_of": tick if self.as_of is None else self.as_of}


_hashed = functools.lru_cache(maxsize=16)(root)


class Registry(Protocol):
    """Anything that can say which halts are in force."""

    def read(self) -> Root:
        """Give the current root, or raise. It is called from other threads."""


_Reply = queue.SimpleQueue[Root | BaseException]


class TimedRegistry:
    """Reads a registry on another thread, so that one which hangs cannot hang its guard.

    The guard asks one question at a time. The registry's clock may be `max_lead` ms ahead.
    """

    def __init__(self, registry: Registry, timeout: float, max_lead: int) -> None:
        self._registry = registry
        self._max_lead = max_lead
        self._timeout = timeout
        self._questions: queue.SimpleQueue[_Reply | None] = queue.SimpleQueue()
        self._unanswered: list[_Reply] = []
        self._threads = 0

    def read(self) -> Root | None:
        """The root, or None if the registry raises, talks nonsense or takes too long."""
        self._unanswered = [reply for reply in self._unanswered if reply.empty()]
        result: Root | BaseException = TimeoutError(f"it took over {self._timeout:g} s")
        if len(self._unanswered) < MAX_HUNG_READS:
            if len(self._unanswered) == self._threads:
                threading.Thread(target=self._answer, name="famrun registry", daemon=True).start()
                self._threads += 1
            reply = _Reply()
            self._questions.put(reply)
            try:
                result = reply.get(timeout=self._timeout)
            except queue.Empty:
                self._unanswered.append(reply)
        if isinstance(result, Root):
            if (result.as_of or 0) <= now() + self._max_lead:
                return result
            # Such an answer would never grow stale.
            result = ValueError(f"its as_of, {result.as_of} ms, is in the future")
        _LOGGER.warning("The registry gave no answer: %r", result)
        return None

    def close(self) -> None:
        """Let the threads end."""
        for _ in range(self._threads):
            self._questions.put(None)

    def _answer(self) -> None:
        while reply := self._questions.get():
            try:
                reply.put(self._registry.read())
            except BaseException as error:
                reply.put(error)
