"""The exception that famrun raises, and help in wording it."""

import contextlib
import reprlib
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

T = TypeVar("T")

_NOT_PLUGINS = {"famrun", "pluggy", *sys.stdlib_module_names}

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 80


class FamrunError(Exception):
    """Bad usage or input. The message names the cause and the fix."""


class BadValue(FamrunError, ValueError, TypeError):
    """A bad argument, which a caller can also catch as a ValueError or a TypeError."""


def brief(value: object) -> str:
    """Quote a value in a message, cut short if it is long."""
    return _BRIEF.repr(value)


def cause_of(error: BaseException) -> str:
    """Name an exception from someone else's code in one bounded phrase."""
    return f"{type(error).__name__}: {error}"[:500].removesuffix(": ")


def located(error: BaseException) -> str:
    """Name an exception, with the last line that it passed through in the plugin that raised it."""
    place, plugin = "", None
    for frame, line in traceback.walk_tb(error.__traceback__):
        module = frame.f_globals.get("__name__", "")
        package = module.partition(".")[0]
        if plugin is None and package not in _NOT_PLUGINS:
            plugin = package
        if package == plugin:
            place = f" (in {module}, line {line})"
    return cause_of(error) + place


def suggest(name: str, known: Iterable[str]) -> str:
    """Offer the nearest known name, or all of them if none is near."""
    import difflib  # Late, since every command imports this module.

    choices = {choice.lower(): choice for choice in known}
    if nearest := difflib.get_close_matches(str(name)[:100].lower(), choices, n=1):
        return f"Did you mean {choices[nearest[0]]!r}?"
    return f"Choose from: {', '.join(choices.values())}." if choices else "There are none."


def look_up(name: str, known: Mapping[str, T], *, noun: str, owner: str) -> T:
    """Return `known[name]`, or raise an error that suggests what was meant."""
    if not isinstance(name, str) or name not in known:
        raise FamrunError(f"{owner} has no {noun} {brief(name)}. {suggest(name, known)}")
    return known[name]


@contextlib.contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Say what to install if an import in this block fails."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise FamrunError(
            f"This needs the extra famrun[{extra}] ({error}). "
            f'In your clone of famrun, run: pip install ".[{extra}]"'
        ) from None


def require(value: T, kind: type, name: str, fix: str = "") -> T:
    """Hold an argument of the public API to its class."""
    if not isinstance(value, kind):
        article = "an" if kind.__name__[0] in "AEIOaeio" else "a"
        wanted = f"{article} {kind.__name__}"
        raise FamrunError(f"{name} must be {wanted}, not {brief(value)}. {fix}".strip())
    return value
