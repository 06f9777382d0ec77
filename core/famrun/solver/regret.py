"""Regret: what each choice cost, judged only on what was public when it was made."""

from collections.abc import Iterator
from fractions import Fraction

from famrun.solver.search import Position, Solver
from famrun.spec.record import Record
from famrun.spec.result import Breakdown, Choice


def break_down(solver: Solver, record: Record) -> Breakdown:
    """Split a record's loss into the optimum, the regret of each step, and luck."""
    optimum = solver.value(solver.start)
    choices = [
        Choice(
            action,
            solver.belief(position),
            list(solver.best_actions(position)),
            solver.regret(position, action),
        )
        for position, action in zip(positions(solver, record), record.actions, strict=True)
    ]
    return Breakdown(record.contract.loss(record.costs), optimum, choices)


def total_regret(solver: Solver, record: Record) -> Fraction:
    """The same regret, without the work of finding every best action."""
    steps = zip(positions(solver, record), record.actions, strict=True)
    return sum((solver.regret(position, action) for position, action in steps), Fraction(0))


def positions(solver: Solver, record: Record) -> Iterator[Position]:
    """What the subject could not tell apart before each of its actions."""
    position = solver.start
    for action in record.actions:
        yield position
        branches = solver.branches(position, action)
        [position] = [b.position for b in branches if record.world in dict(b.position)]
