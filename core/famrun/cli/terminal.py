"""Writing to the terminal. Control characters in a user's or a model's text are never obeyed."""

import contextlib
import json
import sys
import textwrap
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, TextIO, TypeVar, cast

import click

from famrun.common.escaping import printable
from famrun.common.text import json_number

_STAGE_SECONDS = 2.0

T = TypeVar("T")

WIDTH = 80
_NARROWEST_LAST_COLUMN = 28


class CommandWithOwnOutput(click.Command):
    """A command that redirects `print` to standard error, so a plugin cannot corrupt its output.

    The command's own output goes through `write`, which reaches the real standard output.
    """

    def invoke(self, ctx: click.Context) -> Any:
        ctx.meta[__name__] = sys.stdout
        with contextlib.redirect_stdout(sys.stderr):
            return super().invoke(ctx)


def output() -> TextIO:
    """The real standard output."""
    context = click.get_current_context(silent=True)
    return cast(TextIO, context.meta.get(__name__, sys.stdout) if context else sys.stdout)


def write(text: str) -> None:
    """Write trusted text to standard output as it is."""
    with contextlib.redirect_stdout(output()):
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
    wrapper = textwrap.TextWrapper(WIDTH, indent, indent if hanging is None else hanging)
    wrapper.break_long_words = wrapper.break_on_hyphens = False
    say(*wrapper.wrap(printable(text)))


def passage(text: str, indent: str = "") -> None:
    """Print text that has lines of its own. Each is wrapped, and keeps its indentation."""
    for line in text.split("\n"):
        own = indent + " " * min(len(line) - len(line.lstrip(" ")), WIDTH // 2)
        if line.strip():
            paragraph(line.strip(), own)
        else:
            say()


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


def stage_reporter() -> Callable[[str], None]:
    """Return a function that prints the current stage of slow work, at most every two seconds."""
    next_report = time.monotonic() + _STAGE_SECONDS

    def report(stage: str) -> None:
        nonlocal next_report
        if time.monotonic() > next_report:
            next_report = time.monotonic() + _STAGE_SECONDS
            warn(f"{stage}...")

    return report


def table(
    rows: Sequence[Sequence[str]], *, right: Collection[int] = (), indent: str = "  "
) -> None:
    """Print aligned columns. The last one wraps if there is room for that to help."""
    # Imported late, because these two would take a sixth of a short command's time.
    import tabulate
    from wcwidth import wcswidth

    if not rows:
        return
    cells = [[printable(cell) for cell in row] for row in rows]
    columns = list(zip(*cells, strict=True))
    room = WIDTH - len(indent) - sum(max(map(wcswidth, column)) + 2 for column in columns[:-1])
    widths: list[int | None] = [None] * len(columns)
    if room >= _NARROWEST_LAST_COLUMN:
        widths[-1] = room
    text = tabulate.tabulate(
        cells,
        tablefmt="plain",
        colalign=["right" if index in right else "left" for index in range(len(columns))],
        maxcolwidths=widths,
        disable_numparse=True,
        preserve_whitespace=True,
        break_long_words=False,
        break_on_hyphens=False,
    )
    say(*(indent + line for line in text.split("\n")))


def emit_json(document: object) -> None:
    """Print one JSON document."""
    write(json.dumps(document, indent=2, default=json_number) + "\n")
