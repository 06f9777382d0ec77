"""Plain JSON: the subset, without floats, that has the same bytes on every machine."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn, TypeAlias

from famrun.common.errors import brief

JSONObject: TypeAlias = dict[str, Any]

MAX_DEPTH = 64
_MAX_INTEGER = 2**53 - 1


class DuplicateKeyError(ValueError):
    """An object gives one key twice, so two readers could see two values."""


def _without_duplicates(pairs: list[tuple[str, Any]]) -> JSONObject:
    result: JSONObject = {}
    for key, value in pairs:
        if key in result:
            raise DuplicateKeyError(f"the key {brief(key)} appears twice")
        result[key] = value
    return result


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


_DECODER = json.JSONDecoder(object_pairs_hook=_without_duplicates, parse_constant=_refuse_constant)
_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def loads(text: str) -> Any:
    """Parse JSON strictly. Raises ValueError."""
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep") from None


def dumps(value: object) -> str:
    """Write JSON as one line of ASCII with sorted keys."""
    return _ENCODER.encode(value)


def copy(value: Any) -> Any:
    """Copy a value deeply, so that whoever receives it cannot amend the original."""
    return json.loads(json.dumps(value))


def require_storable(value: object, depth: int = 0) -> None:
    """Raise ValueError unless a parsed value may stand in a record."""
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    if isinstance(value, str):
        if not value.isascii() and valid_unicode(value) != value:
            raise ValueError(f"{brief(value)} is not valid Unicode")
    elif isinstance(value, dict):
        for key, item in value.items():
            require_storable(key)
            require_storable(item, depth + 1)
    elif isinstance(value, list):
        for item in value:
            require_storable(item, depth + 1)
    elif isinstance(value, float):
        raise ValueError(f"{value} is a float; only integers and strings hold numbers exactly")
    elif isinstance(value, int) and abs(value) > _MAX_INTEGER:
        raise ValueError(f"{brief(value)} is too large for an integer in JSON")


def valid_unicode(text: str) -> str:
    """Escape lone surrogates, which UTF-8 cannot hold."""
    return text.encode(errors="backslashreplace").decode()


def printable(text: str) -> str:
    """Spell out control characters, so that text can neither move the cursor nor fake a line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


class Difference(NamedTuple):
    """Where two values first differ, as a path such as `observation.events[0].tick`."""

    field: str
    expected: str
    found: str

    def __str__(self) -> str:
        return f"expected {self.expected}, found {self.found}"


def difference(expected: object, found: object, path: str = "") -> Difference | None:
    """Compare two values as JSON, in which `true` is not `1` and key order is nothing."""
    if dumps(expected) == dumps(found):
        return None
    if isinstance(expected, Mapping) and isinstance(found, Mapping):
        # Between receipts of two kinds, the kind is the difference worth naming.
        for key in sorted({*expected, *found}, key=lambda key: (key != "kind", key)):
            field = f"{path}.{key}" if path else key
            if key not in found:
                return Difference(field, _excerpt(expected[key]), "nothing")
            if key not in expected:
                return Difference(field, "nothing", _excerpt(found[key]))
            if inner := difference(expected[key], found[key], field):
                return inner
    if isinstance(expected, list | tuple) and isinstance(found, list | tuple):
        return _list_difference(expected, found, path)
    return Difference(path, _excerpt(expected), _excerpt(found))


def _list_difference(expected: Sequence[object], found: Sequence[object], path: str) -> Difference:
    for index, pair in enumerate(zip(expected, found, strict=False)):
        if inner := difference(*pair, f"{path}[{index}]"):
            return inner
    return Difference(path, f"a list of {len(expected)}", f"a list of {len(found)}")


def _excerpt(value: object) -> str:
    text = dumps(value)
    return text if len(text) <= 80 else text[:77] + "..."
