"""A second lower bound for parts: the loss of a subject who is told the world.

The shares are then split anew in each world. So this sees that a shared loss is paid if any part
needs it, where a single split sees only the part that is the most likely to.
"""

from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from famrun.solver.shares import Bound
from famrun.solver.tables import Table, Tables

# For a part's states: how far a share can raise the loss, and at what slope; with their masses.
_Gains: TypeAlias = tuple[tuple[tuple[int, int], int], ...]


class Informed:
    """The bound, with what has been worked out for each table."""

    def __init__(self, tables: Tables, bound: Bound) -> None:
        self._tables, self._bound = tables, bound
        self._told: dict[Table, tuple[int, _Gains]] = {}
        self._sums: dict[tuple[_Gains, ...], tuple[int, int]] = {}

    def of(self, tables: Sequence[Table]) -> int:
        mass, floor, gains = 1, 0, []
        for table in tables:
            base, its_gains = self._told.get(table) or self._tell(table)
            floor = floor * table.mass + mass * base
            mass *= table.mass
            if its_gains:
                gains.append(its_gains)
        if (key := tuple(gains)) not in self._sums:
            self._sums[key] = _capped_sum(key)
        gained, out_of = self._sums[key]
        return floor + mass * gained // out_of

    def _tell(self, table: Table) -> tuple[int, _Gains]:
        """A part's loss with no share, and what a share would add along its first line."""
        base, gains = 0, Counter[tuple[int, int]]()
        for state, mass in table.masses.items():
            step = (state, None, 0), 1
            paid, [(_, known)] = self._tables.after(table.index, table.shared, [step])
            (own, slope), *others = self._bound.alone(known)
            base += mass * (paid + own)
            gains[min(others[0][0] - own, slope) if others else slope, slope] += mass
        kept = tuple(sorted(gains.items())) if any(gain for gain, _ in gains) else ()
        self._told[table] = base, kept
        return base, kept


def _capped_sum(parts: Sequence[_Gains]) -> tuple[int, int]:
    """The expected gain, as a ratio. One whole share buys at least the least of the slopes."""
    cap = min((slope for gains in parts for (gain, slope), _ in gains if gain), default=0)
    masses = {0: 1}
    for gains in parts:
        before, masses = masses, {}
        for (gain, _), its_mass in gains:
            for so_far, mass in before.items():
                both = so_far + gain if so_far + gain < cap else cap
                masses[both] = masses.get(both, 0) + mass * its_mass
    return sum(gain * mass for gain, mass in masses.items()), sum(masses.values())
