"""Copying a function to another process, and its answer back.

cloudpickle copies the classes and functions of the main script by value, with two effects that are
undone here. In the other process they would have no module, so `pickle` could not name them for a
process pool. And on their way back they would overwrite the caller's own.
"""

import functools
import io
import itertools
import marshal
import os
import pickle
import sys
import types
import weakref
from collections.abc import Container
from typing import Any

import cloudpickle

from famrun.stoppable import exceptions

Key = tuple[int, int]
"""Names a class or a function that was copied by value, in both processes."""

_numbers = itertools.count()
_KEYS: weakref.WeakKeyDictionary[Any, Key] = weakref.WeakKeyDictionary()
_BY_KEY: weakref.WeakValueDictionary[Key, Any] = weakref.WeakValueDictionary()
_FROM_THE_CALLER: weakref.WeakSet[Any] = weakref.WeakSet()

_CachedFunction = type(functools.cache(len))
_MAIN_GLOBALS = type("MainGlobals", (), {})()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """`shared` has the classes and functions that the other process has already."""

    def __init__(self, shared: Container[Any], *, drops_attributes: bool = False) -> None:
        self.file = io.BytesIO()
        super().__init__(self.file, pickle.HIGHEST_PROTOCOL)
        self.shared = shared
        self.drops_attributes = drops_attributes
        self.copied: list[Any] = []

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, type | types.FunctionType):
            if value in self.shared:
                return _look_up, (_KEYS[value],)
            reduced = super().reducer_override(value)
            if reduced is not NotImplemented:
                self.copied.append(value)
                _keep_slots(value, reduced)
            return reduced
        if isinstance(value, types.CodeType):  # cloudpickle drops its file, which tracebacks need.
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, BaseException):
            return exceptions.reduce(value, self._can_cross if self.drops_attributes else None)
        if isinstance(value, _CachedFunction) and value.__module__ == "__main__":
            cached: Any = value  # It would be sent by its name, which the other process lacks.
            return _with_a_cache, (cached.__wrapped__, cached.cache_parameters())
        if value is _MAIN_GLOBALS:
            return main_globals, ()
        return exceptions.reduce_response(value)

    def _can_cross(self, value: object) -> bool:
        try:
            _Pickler(self.shared).dump(value)
        except Exception:
            return False
        return True


def _keep_slots(value: object, reduced: tuple[Any, ...]) -> None:
    """cloudpickle's copy would keep its slots in a `__dict__`, which the original lacks."""
    slots = vars(value).get("__slots__")
    if slots and reduced[0].__name__ == "_make_skeleton_class":
        _, _, _, namespace, *_ = reduced[1]
        namespace["__slots__"] = slots


def _with_a_cache(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _look_up(key: Key) -> Any:
    return _BY_KEY[key]


def main_globals() -> dict[str, Any]:
    return vars(sys.modules["__main__"])


def pack_call(work: object, shared: Container[Any] = ()) -> tuple[bytes, list[Any]]:
    """The bytes of a function and its arguments, and what they hold by value."""
    pickler = _Pickler(shared)
    pickler.globals_ref[id(main_globals())] = _MAIN_GLOBALS
    pickler.dump(work)
    copied = list(pickler.copied)
    for each in copied:
        _BY_KEY[_KEYS.setdefault(each, (os.getpid(), next(_numbers)))] = each
    # The pickler remembers what it has written, so these are only references.
    pickler.dump(
        [(each, _KEYS[each], main_globals().get(each.__name__) is each) for each in copied]
    )
    return pickler.file.getvalue(), copied


def unpack_call(data: bytes) -> tuple[Any, list[Any]]:
    """The function and its arguments, and the copies, which the host must keep for a while."""
    unpickler = pickle.Unpickler(io.BytesIO(data))
    work, copies = unpickler.load(), unpickler.load()
    for copy, key, is_in_main in copies:
        _KEYS[copy], _BY_KEY[key] = key, copy
        _FROM_THE_CALLER.add(copy)
        if is_in_main:
            main_globals()[copy.__name__] = copy
    return work, [copy for copy, _, _ in copies]


def pack_answer(answer: object) -> bytes:
    """An exception loses only those of its attributes that cannot be copied, such as a socket."""
    pickler = _Pickler(_FROM_THE_CALLER)
    try:
        pickler.dump(answer)
    except Exception:
        pickler = _Pickler(_FROM_THE_CALLER, drops_attributes=True)
        pickler.dump(answer)
    return pickler.file.getvalue()
