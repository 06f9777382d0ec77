"""Seeing each task that a loop makes, through a task factory around the loop's own."""

import asyncio
import sys
import weakref
from collections.abc import Callable
from typing import Any, TypeAlias

_Notice: TypeAlias = Callable[[asyncio.Task[Any]], None]


class _Watch:
    """A loop's factory, which is put back when the last of its users has stopped."""

    def __init__(self, loop: asyncio.AbstractEventLoop, notice: _Notice) -> None:
        self._loop = loop
        self._previous = loop.get_task_factory()
        self._factory = _around(self._previous, notice)
        self.users = 0
        loop.set_task_factory(self._factory)

    @property
    def is_in_place(self) -> bool:
        """The program may have set another factory since."""
        return self._loop.get_task_factory() is self._factory

    def stop(self) -> None:
        self.users -= 1
        if not self.users and self.is_in_place:
            self._loop.set_task_factory(self._previous)


_WATCHES: weakref.WeakValueDictionary[asyncio.AbstractEventLoop, _Watch] = (
    weakref.WeakValueDictionary()
)


def watch_tasks(loop: asyncio.AbstractEventLoop, notice: _Notice) -> Callable[[], None]:
    """Have `notice` called with each new task, and return the function that stops that.

    All users of a loop share one factory, so they must give the same `notice`.
    """
    watch = _WATCHES.get(loop)
    if watch is None or not watch.is_in_place:
        watch = _WATCHES[loop] = _Watch(loop, notice)
    watch.users += 1
    return watch.stop


def _around(previous: Any, notice: _Notice) -> Any:
    """A factory that makes tasks as `previous` does, or as the loop does if that is None."""

    def noticing(make: Callable[..., asyncio.Task[Any]]) -> Any:
        def make_and_notice(*args: Any, **options: Any) -> asyncio.Task[Any]:
            task = make(*args, **options)
            notice(task)
            return task

        return make_and_notice

    if sys.version_info >= (3, 12):
        # AnyIO's tasks must not start eagerly, and it knows an eager factory by its code.
        eager = asyncio.eager_task_factory.__code__
        if getattr(previous, "__code__", None) is eager:
            constructor = previous.__closure__[0].cell_contents
            return asyncio.create_eager_task_factory(noticing(constructor))
    return noticing(_plain_task if previous is None else previous)


def _plain_task(
    loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any
) -> asyncio.Task[Any]:
    return asyncio.Task(coroutine, loop=loop, **options)
