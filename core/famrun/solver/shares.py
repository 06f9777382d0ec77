"""A lower bound for independent parts, from solving each alone.

Alone, a part has every tick to itself, and pays only a share of the shared costs. However the
shares are split, the parts' losses add up to no more than the true one. Each way to play a part is
a line, (own loss, shared loss), and the best split is the one that makes the sum greatest.
"""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from famrun.solver.tables import Shared, Table, Tables

Lines: TypeAlias = Sequence[tuple[int, int]]
# How fast a part's loss rises with its share, negated for sorting, and over what length of share.
Slopes: TypeAlias = Sequence[tuple[int, int]]

WHOLE = 2**16


def lowest(lines: list[tuple[int, int]]) -> Lines:
    """The lines that are best for some share, in order of that share."""
    lines.sort()
    kept = lines[:1]
    for own, shared in lines:
        last_own, last_shared = kept[-1]
        if own + shared < last_own + last_shared:
            while len(kept) > 1:
                (own_1, shared_1), (own_2, shared_2) = kept[-2:]
                if (own_2 - own_1) * (shared_2 - shared) < (own - own_2) * (shared_1 - shared_2):
                    break
                kept.pop()
            kept.append((own, shared))
    return kept


def slopes_of(lines: Lines, mass: int) -> Slopes:
    slopes, start = [], 0
    for (own, shared), after in zip(lines, [*lines[1:], None], strict=True):
        end = WHOLE * (after[0] - own) // (shared - after[1]) if after else WHOLE
        if shared:
            slopes.append((-(shared // mass), end - start))
        start = end
    return slopes


def best_split(slopes: Sequence[Slopes]) -> list[int]:
    """The steepest slopes take their shares first. Every split gives a bound."""
    shares, left = [0] * len(slopes), WHOLE
    steepest = [(slope, n, length) for n, each in enumerate(slopes) for slope, length in each]
    steepest.sort()
    for _, number, length in steepest:
        if length >= left:
            shares[number] += left
            return shares
        shares[number] += length
        left -= length
    # Lengths were rounded down, which would leave the bound a hair below a loss that it equals.
    return [share + 1 for share in shares] if left >= len(shares) else shares


def at_share(lines: Lines, share: int) -> int:
    """The least loss, times WHOLE."""
    least = None
    for own, shared in lines:
        loss = own * WHOLE + shared * share
        if least is not None and loss >= least:
            break
        least = loss
    return least or 0


class PartBound:
    """One table's bound. `floors` has that of each of its moves, for each share asked about."""

    __slots__ = ("floors", "lines", "slopes")

    def __init__(self, lines: Lines, mass: int) -> None:
        self.lines, self.slopes = lines, slopes_of(lines, mass)
        self.floors: dict[int, tuple[list[int], list[tuple[int, int]]]] = {}


class Bound:
    """The bound under one set of prices for ticks.

    Their refund is taken in full, and a move that forgoes some of it counts that as a shared loss.
    """

    def __init__(self, tables: Tables, prices: Mapping[Shared, int]) -> None:
        self._tables, self._prices = tables, prices
        self._lines: dict[Table, Lines] = {}
        self._parts: dict[Table, PartBound] = {}
        self._refunds: dict[Shared, int] = {}
        # Prices lie along the idle path, and were found from its end backwards.
        for shared in prices:
            self._refunds[shared] = prices[shared] + self._refunds.get(shared.moves[0][1], 0)

    def of(self, shared: Shared, tables: Sequence[Table]) -> int:
        """The bound for some tables together."""
        alone, split = self._split(tables)
        mass, floor = 1, 0
        for table, each, share in zip(tables, alone, split, strict=True):
            floor = floor * table.mass + mass * at_share(each.lines, share)
            mass *= table.mass
        return -(floor // -WHOLE) - mass * self._refunds.get(shared, 0)

    def _split(self, tables: Sequence[Table]) -> tuple[list[PartBound], list[int]]:
        """Each table's own bound, and the split of shares that makes their sum the greatest."""
        known = self._parts
        alone = [known.get(table) or self._part(table) for table in tables]
        return alone, best_split([each.slopes for each in alone])

    def of_moves(
        self, shared: Shared, tables: Sequence[Table]
    ) -> list[tuple[int, int, int | None, int]]:
        """Each move's bound, its rank among equals, the table that it touches, and its number."""
        alone, split = self._split(tables)
        mass = math.prod([table.mass for table in tables])
        common, gaps = self._tables.shared_moves(shared), []
        floors = [(loss - self._refunds.get(after, 0)) * mass * WHOLE for loss, after in common]
        for number, (table, share) in enumerate(zip(tables, split, strict=True)):
            of_common, of_own = alone[number].floors.get(share) or self._floors(table, share)
            others = mass // table.mass
            floors = [floor + others * ours for floor, ours in zip(floors, of_common, strict=True)]
            gaps += [(others * gap, number, move) for gap, move in of_own]
        idle = floors[0]
        found: list[tuple[int, int, int | None, int]]
        found = [(-((idle + gap) // -WHOLE), 1, number, move) for gap, number, move in gaps]
        for move, (floor, (_, after)) in enumerate(zip(floors, common, strict=True)):
            found.append((-(floor // -WHOLE), 0 if after.done else 2, None, move))
        return found

    def _floors(self, table: Table, share: int) -> tuple[list[int], list[tuple[int, int]]]:
        """A part's bound after each common move, and what each own move adds to the idle one's."""
        moves, count = self._tables.moves(table), len(self._tables.common)
        floors = [
            loss * WHOLE + sum(n * at_share(self.alone(it), share) for n, it in tables)
            for loss, tables in moves
        ]
        # A move that only costs, and leads where the idle step does, can never be the best.
        (idle_loss, idle), own = moves[0], enumerate(moves[count:], count)
        useful = [n for n, (loss, tables) in own if tables != idle or loss < idle_loss]
        found = floors[:count], [(floors[n] - floors[0], n) for n in useful]
        self._parts[table].floors[share] = found
        return found

    def _part(self, table: Table) -> PartBound:
        found = self._parts[table] = PartBound(self.alone(table), table.mass)
        return found

    def alone(self, first: Table) -> Lines:
        """The best ways to play one part alone, from this table on."""
        if first.least is not None:
            return [(first.least, 0)]
        if first not in self._lines:
            for table in self._tables.backwards(first, self._lines):
                self._lines[table] = lowest(self._ways_to_play(table))
        return self._lines[first]

    def _ways_to_play(self, table: Table) -> list[tuple[int, int]]:
        """Each move, with each choice among the best ways to play the tables that may follow."""
        shared, refunds = table.shared, self._refunds
        refund, price = refunds.get(shared, 0), self._prices.get(shared, 0)
        costs = [(0, loss + refund - refunds.get(it, 0)) for loss, it in shared.moves]
        costs[0] = 0, costs[0][1] - price
        costs += [(price, costs[0][1])] * (len(table.moves) - len(costs))
        lines = []
        for (loss, tables), (own, common) in zip(table.moves, costs, strict=True):
            sums = [(loss + own * table.mass, common * table.mass)]
            for n, each in tables:
                if not each.over:
                    after = self._lines.get(each) or self.alone(each)
                    sums = [(a + n * c, b + n * d) for a, b in sums for c, d in after]
            lines += sums
        return lines
