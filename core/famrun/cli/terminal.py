"""Writing to the terminal. Whatever came from a user or a model stays text."""

import json
import sys
import textwrap
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TypeVar

import click

from famrun.common.strict_json import printable
from famrun.common.text import json_number

T = TypeVar("T")

WIDTH = 80
_NARROWEST_LAST_COLUMN = 28


def write(text: str) -> None:
    """Write trusted text to standard output as it is."""
    click.echo(text, nl=False)


def write_all(chunks: Iterable[str]) -> None:
    """Write trusted text as it comes."""
    for chunk in chunks:
        write(chunk)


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


def _wrapped(text: str, first: str, rest: str) -> list[str]:
    return textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )
