"""A function's source, with each of its points marked."""

import linecache
import textwrap

from famrun_cancel_anywhere.common import source
from famrun_cancel_anywhere.common.points import Point
from famrun_cancel_anywhere.report.groups import Group
from famrun_cancel_anywhere.results.listing import is_cleanup
from famrun_cancel_anywhere.results.outcomes import Results

_LONGEST_SHOWN_WHOLE = 30
_CONTEXT = 2


def excerpt(group: Group, results: Results) -> str:
    lead = group.lead
    function = source.function_of(lead.file, lead.first_line)
    last = function.end_lineno if function and function.end_lineno else lead.line
    numbers = range(function.lineno if function else lead.first_line, last + 1)

    def by_line(points: list[Point]) -> dict[int, list[Point]]:
        lines: dict[int, list[Point]] = {}
        for point in points:
            for frame in point.site.stack:
                if frame.is_in_function_of(lead):
                    lines.setdefault(frame.line, []).append(point)
        return lines

    every, passed = by_line(results.listing.points), by_line(results.passed)
    failed = by_line([failure.point for failure in results.failures])
    in_group = by_line(group.points)

    def mark(number: int) -> str:
        if number in in_group:
            return "FAIL"
        if number in failed:
            return "fail"
        if number in passed:
            return "ok"
        return "-" if number in every else ""

    def note(number: int) -> str:
        points = every.get(number)
        if points and all(is_cleanup(it.site, results.traces[it.block]) for it in points):
            return "  # clean-up"
        return ""

    texts = [linecache.getline(lead.file, number).rstrip() for number in numbers]
    texts = textwrap.dedent("\n".join(texts)).split("\n")
    marked = {numbers[0], lead.line, *every}
    lines = []
    for number, text in zip(numbers, texts, strict=True):
        is_near = any(abs(number - other) <= _CONTEXT for other in marked)
        if is_near or len(numbers) <= _LONGEST_SHOWN_WHOLE:
            lines.append(f"{mark(number):>6} {number:>4}  {text}{note(number)}".rstrip())
        elif not lines[-1].endswith(" ..."):
            lines.append(f"{'...':>11}")
    return "\n".join(lines)
