"""Replacing attributes for the length of a block."""

from collections.abc import Callable
from typing import Any

_ABSENT = object()


class Patches:
    def __init__(self) -> None:
        self._undo: list[Callable[[], object]] = []
        self._covered: list[Callable[[], object]] = []

    @property
    def are_on(self) -> bool:
        return bool(self._undo)

    def replace(self, owner: object, name: str, replacement: object) -> None:
        original = vars(owner).get(name, _ABSENT)

        def restore() -> None:
            if vars(owner).get(name) is not replacement:
                self._covered.append(restore)
            elif original is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, original)

        setattr(owner, name, replacement)
        self._undo.append(restore)

    def on_undo(self, action: Callable[[], object]) -> None:
        self._undo.append(action)

    def undo(self) -> None:
        while self._undo:
            self._undo.pop()()

    def undo_covered(self) -> None:
        """A test that patched one of these again has put the replacement back at its teardown."""
        covered, self._covered = self._covered, []
        for restore in reversed(covered):
            restore()


class Spy:
    """Stands in for a built-in function. It calls `before` first, and shows the result to `after`.

    It is an object, since a function would turn into a method where a class keeps it.
    """

    def __init__(
        self,
        original: Callable[..., Any],
        after: Callable[[Any], None],
        before: Callable[[], None] = lambda: None,
    ) -> None:
        self.__wrapped__ = original
        self._after, self._before = after, before

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        self._before()
        result = self.__wrapped__(*args, **kwargs)
        self._after(result)
        return result

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)
