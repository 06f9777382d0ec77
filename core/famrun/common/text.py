"""Formatting output: counts, labels, text for spreadsheets, and streaming JSON."""

import json
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction

from famrun.common.escaping import printable
from famrun.common.strict_json import dumps


def plural(count: int, noun: str) -> str:
    """A count with its noun, as in `1 contract` and `1,200 contracts`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def label(value: object) -> str:
    """A JSON value as display text: a string without quotes, and anything else as JSON."""
    return value if isinstance(value, str) else dumps(value)


def spreadsheet_cell(value: object) -> str:
    """A JSON value as a CSV cell that no spreadsheet will run as a formula."""
    text = printable(label(value))
    is_formula = isinstance(value, str) and text.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + text if is_formula else text


def json_number(value: Fraction) -> int | float:
    """An exact number as the nearest JSON number."""
    return value.numerator if value.denominator == 1 else float(value)


def json_list(key: str, items: Iterable[object], rest: Mapping[str, object]) -> Iterator[str]:
    """Stream the JSON text of `{key: items, **rest}`, one item at a time.

    `rest` is read only after `items` is exhausted, so it may be filled in while they are produced.
    """
    opening = f"{{\n  {json.dumps(key)}: ["
    for item in items:
        yield f"{opening}\n    {json.dumps(item, default=json_number)}"
        opening = ","
    others = "".join(
        f",\n  {json.dumps(name)}: {json.dumps(value, default=json_number)}"
        for name, value in rest.items()
    )
    yield f"{opening.removesuffix(',')}\n  ]{others}\n}}\n"
