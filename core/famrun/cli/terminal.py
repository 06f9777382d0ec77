"""Writing to the terminal. Whatever came from a user or a model stays text."""

import contextlib
import json
import os
import sys
import textwrap
from collections.abc import Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import TypeVar

import click

from famrun.model.errors import FamrunError

T = TypeVar("T")

WIDTH = 80
_NARROWEST_LAST_COLUMN = 28


def printable(text: str) -> str:
    """Spell out control characters, so that text can neither move the cursor nor fake a line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def write(text: str) -> None:
    """Write trusted text to standard output as it is."""
    try:
        click.echo(text, nl=False)
    except BrokenPipeError:
        raise  # Click ends the command quietly.
    except OSError as error:
        # Without this, Python would try the same write again as it exits.
        with contextlib.suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise FamrunError(f"Cannot write the output: {error.strerror}.") from None


def say(*lines: str) -> None:
    """Print lines; with none, a blank one."""
    write("".join(printable(line).rstrip() + "\n" for line in lines or [""]))


def paragraph(text: str, indent: str = "", hanging: str | None = None) -> None:
    """Print text wrapped to the width of the page."""
    say(*_wrapped(text, indent, indent if hanging is None else hanging))


def warn(text: str) -> None:
    """Print a line to standard error."""
    click.echo(printable(text), err=True)


def progress(items: Iterable[T], length: int) -> Iterator[T]:
    """Pass items through, with a progress bar if standard error is a terminal."""
    with click.progressbar(
        items,
        length,
        file=sys.stderr,
        hidden=not sys.stderr.isatty(),
        show_pos=True,
        update_min_steps=length // 200 + 1,
    ) as bar:
        yield from bar


def table(
    rows: Sequence[Sequence[str]], *, right: Collection[int] = (), indent: str = "  "
) -> None:
    """Print aligned columns. The last one wraps if there is room for that to help."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        *first, last = (
            cell.rjust(width) if index in right else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        lead = indent + "".join(cell + "  " for cell in first)
        if len(lead + last.rstrip()) > WIDTH >= len(lead) + _NARROWEST_LAST_COLUMN:
            say(*_wrapped(last, lead, " " * len(lead)))
        else:
            say(lead + last)


def emit_json(document: object) -> None:
    """Print one JSON document."""
    write(json.dumps(document, indent=2, default=json_number) + "\n")


def emit_json_list(key: str, items: Iterable[object], rest: dict[str, object]) -> None:
    """Print `{key: items, **rest}` without holding the items, which may fill in `rest`."""
    for chunk in json_list_chunks(key, items, rest):
        write(chunk)


def json_list_chunks(key: str, items: Iterable[object], rest: dict[str, object]) -> Iterator[str]:
    """The text of `{key: items, **rest}`, an item at a time."""
    opening = f"{{\n  {json.dumps(key)}: ["
    for item in items:
        yield f"{opening}\n    {json.dumps(item, default=json_number)}"
        opening = ","
    others = "".join(
        f",\n  {json.dumps(name)}: {json.dumps(value, default=json_number)}"
        for name, value in rest.items()
    )
    yield f"{opening.removesuffix(',')}\n  ]{others}\n}}\n"


def json_number(value: Fraction) -> int | float:
    """An exact number as the nearest JSON number."""
    return value.numerator if value.denominator == 1 else float(value)


def _wrapped(text: str, first: str, rest: str) -> list[str]:
    return textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )
