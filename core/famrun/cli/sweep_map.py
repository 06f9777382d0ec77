"""A sweep as a map in the terminal, which shows where the best first action flips."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction

from famrun.cli.terminal import WIDTH, paragraph, say, table
from famrun.common.exact import exact_text
from famrun.common.text import label
from famrun.sweeps.grid import Grid, Point
from famrun.sweeps.heat_map import action_letters


def print_line(key: str, points: Iterable[Point]) -> None:
    """One axis: a row for each stretch of equal results."""
    rows = [(key, "optimum", "first action")]
    previous = None
    for (loss, action), same in itertools.groupby(
        points, lambda p: (p.expected_loss, str(p.first_action))
    ):
        values = [point.timing[key] for point in same]
        flip = "  <- flips" if previous not in (None, action) else ""
        rows.append((_stretch(values), exact_text(loss), action + flip))
        previous = action
    table(rows, right={1})


def print_plane(grid: Grid, points: Sequence[Point]) -> None:
    """Two axes: a letter for the first action, with the optimum beside it if there is room."""
    (down, rows), (across, columns) = ((k, list(map(label, v))) for k, v in grid.axes.items())
    letters = action_letters(points)
    margin = max(map(len, rows))
    room = WIDTH - margin - 3
    cells = [f"{letters[str(p.first_action)]} {exact_text(p.expected_loss)}" for p in points]
    width = max(map(len, [*cells, *columns])) + 2
    if width * len(columns) > room:
        cells, width = [cell[0] for cell in cells], 2 if 2 * len(columns) <= room else 1
    say(f"{down} (down) by {across} (across)")
    for first in range(0, len(columns), per_page := max(1, room // width)):
        last = min(first + per_page, len(columns))
        say("", " " * (margin + 3) + _ruler(columns[first:last], width))
        for number, name in enumerate(rows):
            row = cells[number * len(columns) + first : number * len(columns) + last]
            say(f"{name:>{margin}} | " + "".join(cell.ljust(width) for cell in row))
    say()
    print_totals(points, letters)


def print_totals(points: Iterable[Point], letters: dict[str, str] | None = None) -> None:
    """How often each first action is best, and the range of the optimum where it is."""
    counts: Counter[str] = Counter()
    ranges: dict[str, tuple[Fraction, Fraction]] = {}
    for point in points:
        action, loss = str(point.first_action), point.expected_loss
        counts[action] += 1
        low, high = ranges.setdefault(action, (loss, loss))
        ranges[action] = min(low, loss), max(high, loss)
    rows = [
        (
            f"{letters[action]} = {action}" if letters else action,
            f"{count:,}",
            " to ".join(map(exact_text, dict.fromkeys(ranges[action]))),
        )
        for action, count in counts.most_common()
    ]
    table([("best first action", "points", "optimum"), *rows], right={1})
    if len(counts) > 1 and letters:
        paragraph("Where several are equally good, the family's preferred one is shown.")


def _ruler(names: list[str], width: int) -> str:
    """Each column's name that there is room for, starting over that column."""
    line = ""
    for column, name in enumerate(names):
        if len(line) <= column * width:
            line = line.ljust(column * width) + name + " "
    return line


def _stretch(values: list[object]) -> str:
    first, last = values[0], values[-1]
    if (
        isinstance(first, int)
        and len(values) > 2
        and values == list(range(first, first + len(values)))
    ):
        return f"{first}..{last}"
    return ", ".join(map(label, values if len(values) < 5 else [*values[:2], "...", last]))
