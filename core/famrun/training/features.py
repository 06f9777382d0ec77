"""JSON as numbers, for a learner that reads vectors."""

import contextlib
import zlib
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

from famrun.common.errors import FamrunError
from famrun.common.exact import exact
from famrun.common.strict_json import JSONObject
from famrun.common.text import label


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each leaf of a JSON value, with a path such as `timing.jobs.0.harm`."""
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, f"{path}.{key}" if path else str(key))
    else:
        yield path, value


def places_of(facts: JSONObject) -> dict[str, int]:
    """A number for each name among the facts, such as a job's id, in order from 1."""
    names = dict.fromkeys(leaf for _, leaf in leaves(facts) if isinstance(leaf, str))
    return {name: place for place, name in enumerate(names, 1)}


def fact_numbers(facts: JSONObject) -> dict[str, float]:
    def number(leaf: Any) -> float:
        with contextlib.suppress(FamrunError):
            return float(exact(leaf) if isinstance(leaf, str) else leaf or Fraction(0))
        return _code(leaf)

    return {path: number(leaf) for path, leaf in leaves(facts)}


class ObservationNumbers:
    """A slot for each number that a schema allows, and one for each choice, as in `status=running`.

    The items of a list are added up.
    """

    def __init__(self, schema: JSONObject) -> None:
        slots = dict.fromkeys(_slots(schema, ""))
        self.names = [p if choice is None else f"{p}={label(choice[1])}" for p, choice in slots]
        self._slots = {slot: index for index, slot in enumerate(slots)}

    def of(self, observation: JSONObject, places: Mapping[str, int]) -> list[float]:
        numbers = [0.0] * len(self.names)

        def add(value: Any, path: str) -> None:
            if isinstance(value, dict):
                for key, item in value.items():
                    add(item, f"{path}.{key}" if path else key)
            elif isinstance(value, list | tuple):
                for item in value:
                    add(item, path)
            elif (index := self._slots.get((path, (type(value), value)))) is not None:
                numbers[index] += 1
            elif (index := self._slots.get((path, None))) is not None:
                numbers[index] += (
                    places.get(value) or _code(value) if isinstance(value, str) else value
                )
            else:
                raise FamrunError(f"The family's schema of an observation gives no type to {path}.")

        add(observation, "")
        return numbers


def _code(text: str) -> float:
    """Any other text is a number of its own between 0 and 1."""
    return zlib.crc32(text.encode()) / 2**32


def _slots(schema: Any, path: str) -> Iterator[tuple[str, tuple[type, Any] | None]]:
    if not isinstance(schema, dict):
        return
    for key, inner in schema.get("properties", {}).items():
        yield from _slots(inner, f"{path}.{key}" if path else key)
    for inner in (schema.get("items"), *schema.get("anyOf", ()), *schema.get("oneOf", ())):
        yield from _slots(inner, path)
    types = schema.get("type", [])
    types = {types} if isinstance(types, str) else set(types)
    choices = [schema["const"]] if "const" in schema else schema.get("enum")
    if choices is None:
        if types & {"integer", "number", "string"}:
            yield path, None
        choices = [*[False, True] * ("boolean" in types), *[None] * ("null" in types)]
    yield from ((path, (type(it), it)) for it in choices if not isinstance(it, dict | list))
