"""The table for each pair, and the totals."""

from dataclasses import dataclass

from pairs import GROUPS, Pair
from running import TOOLS, Result
from scoring import Score
from tabulate import tabulate


@dataclass(frozen=True)
class Row:
    pair: Pair
    tool: str
    old: Result
    new: Result
    score: Score


def of_pair(rows):
    pair = rows[0].pair
    cells = [
        [
            row.tool,
            "found" if row.score.found else row.old.note or "missed",
            row.new.note or len(row.score.false),
            row.new.note or len(row.score.real),
            row.old.seconds + row.new.seconds,
        ]
        for row in rows
    ]
    headers = [pair.name, f"bug in {pair.old}", "false alarms", "other real", "s"]
    lines = [tabulate(cells, headers, floatfmt=".1f", colalign=["left", "left", *["right"] * 3])]
    for kind in ("real", "false"):
        for failure in sorted({each for row in rows for each in getattr(row.score, kind)}):
            lines.append(f"{kind} in {pair.new}: {failure}")
    return "\n".join(lines)


def totals(rows):
    columns = [_totals([row for row in rows if row.tool == tool]) for tool in TOOLS]
    cells = [[name, *(column[name] for column in columns)] for name in columns[0]]
    return tabulate(cells, ["totals", *TOOLS], colalign=["left", *["right"] * len(TOOLS)])


def _totals(rows):
    def found(pairs):
        verdicts = [row.score.found for row in rows if row.pair in pairs]
        return f"{sum(verdicts)} of {len(verdicts)}"

    return {
        "bugs found": found([row.pair for row in rows]),
        **{f"of them, {name}": found(pairs) for name, pairs in GROUPS.items()},
        "no verdict on the bug": sum(bool(row.old.note) for row in rows),
        "false alarms": sum(len(row.score.false) for row in rows),
        "other real findings": sum(len(row.score.real) for row in rows),
        "seconds, old releases": round(sum(row.old.seconds for row in rows)),
        "seconds, new releases": round(sum(row.new.seconds for row in rows)),
    }
