"""A sweep over one or two axes, as a heat map."""

import colorsys
import functools
import string
from collections.abc import Iterable, Iterator
from fractions import Fraction

from famrun.common.errors import FamrunError
from famrun.common.exact import exact_text, exact_texts, rounded
from famrun.common.text import label
from famrun.reports.pages import render
from famrun.reports.story import tell_fields
from famrun.spec.family import Family
from famrun.spec.worlds import listed_prior
from famrun.sweeps.grid import Grid, Point

MAX_CELLS = 40_000

_WIDEST = 9
_HUES = (212, 28, 150, 290, 350, 60, 180)


def require_drawable(grid: Grid) -> None:
    """Refuse, before any work is done, a grid that a page could not show."""
    if len(grid.axes) > 2 or len(grid) > MAX_CELLS:
        raise FamrunError(
            f"A heat map has one or two axes and up to {MAX_CELLS:,} points. Write .csv or .json."
        )


def action_letters(points: Iterable[Point]) -> dict[str, str]:
    """For each best first action, the first letter of its name that is still free."""
    letters: dict[str, str] = {}
    for name in sorted({str(point.first_action) for point in points}):
        candidates = (c for c in name.upper() + string.ascii_letters if c in string.ascii_letters)
        letters[name] = next((c for c in candidates if c not in letters.values()), "?")
    return letters


def sweep_html(family: Family, grid: Grid, solved: Iterable[Point]) -> Iterator[str]:
    """The hue and the letter are the best first action, and a darker cell has a higher optimum."""
    points = list(solved)
    *downs, (across, columns) = grid.axes.items()
    down, rows = downs[0] if downs else ("", [""])
    letters = action_letters(points)
    hues = {action: _HUES[number % len(_HUES)] for number, action in enumerate(letters)}
    # By rank, since one ruinous corner would otherwise wash out every other difference.
    ranks = {loss: rank for rank, loss in enumerate(sorted({p.expected_loss for p in points}))}
    cells = [
        (
            *_texts(letters[str(point.first_action)], point.expected_loss),
            _colours(
                hues[str(point.first_action)],
                round(92 - 62 * ranks[point.expected_loss] / max(len(ranks) - 1, 1)),
            ),
        )
        for point in points
    ]
    fixed = {key: value for key, value in points[0].timing.items() if key not in grid.axes}
    base = grid.base
    common = {
        **fixed,
        "weights": exact_texts(base.weights),
        "prior": exact_texts(listed_prior(base.prior)),
    }
    return render(
        "heat_map.html",
        ["elements.js", "heat_map.js"],
        family=family.name,
        across=across,
        down=down,
        columns=list(map(label, columns)),
        rows=list(map(label, rows)),
        cells=cells,
        least=rounded(min(ranks)),
        most=rounded(max(ranks)),
        legend=[(letter, action, hues[action]) for action, letter in letters.items()],
        fixed=tell_fields(common),
    )


def _texts(letter: str, loss: Fraction) -> tuple[str, str]:
    """A cell's text, and its exact value if that is too long to stand there."""
    exact = exact_text(loss)
    return (
        (f"{letter} {exact}", "")
        if len(exact) <= _WIDEST
        else (f"{letter} ≈{rounded(loss)}", exact)
    )


@functools.cache
def _colours(hue: int, light: int) -> str:
    """Black or white, whichever has the more contrast by WCAG's formula: at least 4.58 to 1."""
    channels = [round(255 * each) for each in colorsys.hls_to_rgb(hue / 360, light / 100, 0.7)]
    linear = (c / 3294.6 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in channels)
    luminance = sum(w * c for w, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))
    return f"background:#{bytes(channels).hex()};color:#{'000' if luminance > 0.179 else 'fff'}"
