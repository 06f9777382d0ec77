"""Copying an exception as it is.

`pickle` calls the class again with the exception's `args`. That fails, or doubles the message, for
most classes with an `__init__` of their own. So the copy is made without calling `__init__`.
"""

import contextlib
import io
import sys
import types
import weakref
from collections.abc import Callable
from typing import Any

_MOST_BODY_BYTES = 2**20
_BODIES: weakref.WeakKeyDictionary[Any, bytes] = weakref.WeakKeyDictionary()


def reduce(error: BaseException, can_cross: Callable[[object], bool] | None) -> Any:
    """A recipe for `pickle`. With `can_cross`, an attribute that it refuses becomes None."""
    kind: type = type(error)
    base = next(each for each in kind.__mro__ if each.__module__ == "builtins")
    if kind.__reduce__ is not base.__reduce__ or kind.__reduce_ex__ is not base.__reduce_ex__:
        return NotImplemented  # Its author has said how to copy it.
    parts = (error.message, error.exceptions) if isinstance(error, BaseExceptionGroup) else ()
    try:
        _new(kind, base, parts)
    except TypeError:  # It is a compiled class, which only its own `__new__` can make.
        return NotImplemented
    fields = {"__cause__": error.__cause__, **_fields_of(error)}
    args, attributes = error.args, dict(vars(error))
    if can_cross:

        def kept(value: object) -> bool:
            return isinstance(value, BaseException) or can_cross(value)

        if not parts:
            args = tuple(each if kept(each) else repr(each) for each in args)
        fields = {name: value for name, value in fields.items() if kept(value)}
        attributes = {name: value if kept(value) else None for name, value in attributes.items()}
    return _new, (kind, base, parts), (args, fields, attributes), None, None, _fill


def _new(kind: type, base: Any, parts: tuple[Any, ...]) -> BaseException:
    error: BaseException = base.__new__(kind, *parts)
    return error


def _fields_of(error: BaseException) -> dict[str, object]:
    """What is not in its `__dict__`: slots, and such fields as `errno`."""
    fields = {}
    for kind in type(error).__mro__:
        for name, member in vars(kind).items():
            # An AttributeError's `obj` could be anything, of any size.
            if isinstance(member, types.MemberDescriptorType) and (kind, name) != (
                AttributeError,
                "obj",
            ):
                with contextlib.suppress(AttributeError):
                    fields[name] = member.__get__(error)
    return {name: value for name, value in fields.items() if value is not None}


def _fill(error: BaseException, state: tuple[Any, dict[str, object], dict[str, object]]) -> None:
    args, fields, attributes = state
    vars(error).update(attributes)
    for name, value in {"args": args, **fields}.items():
        with contextlib.suppress(AttributeError):  # Some are read-only, and `_new` has set those.
            object.__setattr__(error, name, value)


def reduce_response(value: Any) -> Any:
    """An `HTTPError` holds its open response. The copy has the first MiB of its body."""
    client = sys.modules.get("http.client")
    if client is None or type(value) is not client.HTTPResponse or not 300 <= value.status < 600:
        return NotImplemented
    if value not in _BODIES:
        _BODIES[value] = value.read(_MOST_BODY_BYTES)
    return _Body, (_BODIES[value],)


class _Body(io.BytesIO):
    """Stands in for a response that has been read."""
