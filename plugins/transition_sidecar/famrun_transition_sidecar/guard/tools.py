"""Guarding an agent's tool, so that the runtime's own cancellation tells the truth."""

import asyncio
import contextlib
import contextvars
import functools
import inspect
import threading
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import attrs

from famrun import FamrunError
from famrun_transition_sidecar.guard.calls import GuardedCall
from famrun_transition_sidecar.guard.errors import Halted
from famrun_transition_sidecar.guard.resource_log import ResourceLog, Work
from famrun_transition_sidecar.guard.waiting import to_its_end
from famrun_transition_sidecar.guard.worker import resolve


class _Cancelled(BaseException):
    """Stops a cancelled tool at its checkpoint. `except Exception` in the tool cannot catch it."""


@attrs.define
class Run:
    """One call of a guarded tool."""

    call: GuardedCall
    log: ResourceLog | None
    work: Work | None = None
    cancelled: bool = False

    def checkpoint(self, units: int) -> None:
        self.call.checkpoint(self._logged(units))
        self._stop_if_cancelled()

    async def acheckpoint(self, units: int) -> None:
        await self.call.acheckpoint(self._logged(units))
        self._stop_if_cancelled()

    def cancel(self) -> None:
        self.cancelled = True

    @contextlib.contextmanager
    def operation(self) -> Iterator[None]:
        self._stop_if_cancelled()
        token = _RUNNING.set(self)
        logged = self.log.operation(self.call.id) if self.log else contextlib.nullcontext()
        try:
            with logged as self.work:
                yield
        finally:
            _RUNNING.reset(token)

    def _logged(self, units: int) -> int:
        if self.work and type(units) is int and units > self.work.units:
            self.work.did(units - self.work.units)
            self.work.checkpoint()
        return units

    def _stop_if_cancelled(self) -> None:
        if self.cancelled:
            raise _Cancelled


_RUNNING: contextvars.ContextVar[Run] = contextvars.ContextVar("tool")


def running() -> Run:
    """The call of the tool that this thread or task is in."""
    if run := _RUNNING.get(None):
        return run
    raise FamrunError("Only a function under `@guard.tool` can use the guard's own `checkpoint`.")


def guarded(
    function: Callable[..., Any],
    declare: Callable[[str], GuardedCall],
    call_id: Callable[..., object] | None,
    log: ResourceLog | None,
    on_halt: Callable[[Halted], Any] | None,
    asynchronous: bool,
) -> Callable[..., Any]:
    """Wrap a tool. The result has its name, signature and docstring, for the runtime to read."""
    is_async = inspect.iscoroutinefunction(function)
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise FamrunError("A generator works after it has returned. Use `guard.call` inside it.")
    if is_async and not asynchronous:
        raise FamrunError("asynchronous=False is for a function that is not async.")

    def begin(args: Any, kwargs: Any) -> Run:
        own = f"{getattr(function, '__name__', 'tool')[:100]}-{uuid.uuid4().hex[:12]}"
        return Run(declare(str(call_id(*args, **kwargs)) if call_id else own), log)

    def halted(halt: Halted) -> Any:
        if on_halt is None:
            raise halt
        return on_halt(halt)

    def work(run: Run, args: Any, kwargs: Any) -> Any:
        with run.call, run.operation():
            return function(*args, **kwargs)

    async def awork(run: Run, args: Any, kwargs: Any) -> Any:
        async with run.call:
            with run.operation():
                return await function(*args, **kwargs)

    @functools.wraps(function)
    def plain(*args: Any, **kwargs: Any) -> Any:
        try:
            return work(begin(args, kwargs), args, kwargs)
        except Halted as halt:
            return halted(halt)

    @functools.wraps(function)
    async def awaited(*args: Any, **kwargs: Any) -> Any:
        run = begin(args, kwargs)
        # In a task or a thread of its own, the work is out of the cancellation's reach.
        ended = (
            asyncio.ensure_future(awork(run, args, kwargs))
            if is_async
            else _on_a_thread(work, run, args, kwargs)
        )
        try:
            return await to_its_end(ended, run.cancel)
        except Halted as halt:
            return halted(halt)

    return awaited if asynchronous else plain


def _on_a_thread(work: Callable[..., Any], *given: Any) -> asyncio.Future[Any]:
    """Not one from the loop's pool, where it could wait behind other work."""
    future = asyncio.get_running_loop().create_future()

    def run() -> None:
        try:
            resolve(future, work(*given), None)
        except BaseException as error:
            # A future cannot hold a StopIteration.
            resolve(
                future, None, RuntimeError(repr(error)) if type(error) is StopIteration else error
            )

    threading.Thread(target=contextvars.copy_context().run, args=[run], name="famrun tool").start()
    return future
