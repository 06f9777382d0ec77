"""A sweep as CSV or JSON, written a point at a time."""

import csv
import io
from collections.abc import Iterable, Iterator

from famrun.common.exact import exact_text
from famrun.common.text import json_list, json_number, spreadsheet_cell
from famrun.spec.family import Family
from famrun.spec.worlds import listed_prior
from famrun.sweeps.grid import Grid, Point


def sweep_csv(family: Family, grid: Grid, points: Iterable[Point]) -> Iterator[str]:
    """A row for each point, with every timing parameter."""
    for number, point in enumerate(points):
        if number == 0:
            yield _row([*point.timing, "expected_loss", "first_action", "first_args"])
        loss, action = json_number(point.expected_loss), point.first_action
        yield _row([*point.timing.values(), loss, action.tool, dict(action.args) or ""])


def sweep_json(family: Family, grid: Grid, points: Iterable[Point]) -> Iterator[str]:
    """The points, and what they have in common."""
    items = (
        {
            "timing": point.timing,
            "expected_loss": point.expected_loss,
            "exact": exact_text(point.expected_loss),
            "first_action": point.first_action.tool,
            "first_args": dict(point.first_action.args),
        }
        for point in points
    )
    base = grid.base
    common = {
        "family": family.name,
        "axes": grid.axes,
        "weights": base.weights,
        "prior": listed_prior(base.prior),
    }
    return json_list("points", items, common)


def _row(values: list[object]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(spreadsheet_cell, values))
    return line.getvalue()
