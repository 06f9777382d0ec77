"""Regret: what each choice cost, judged only on what was public when it was made."""

from collections.abc import Iterator
from fractions import Fraction

from famrun.episodes.episode import Episode
from famrun.episodes.policies import play_policy
from famrun.solver.search import Solver
from famrun.solver.walk import Branch, Position, branches
from famrun.spec.actions import Action
from famrun.spec.loaded import LoadedFamily
from famrun.spec.record import Record
from famrun.spec.result import Choice, Claim


def judge_choices(solver: Solver, record: Record) -> list[Choice]:
    """What was known and what was best at each step, and the regret of what was done."""
    return [
        Choice(action, solver.belief(at), list(solver.best_actions(at)), solver.regret(at, action))
        for at, action, _ in _steps(solver, record)
    ]


def control_regrets(family: LoadedFamily, solver: Solver, world: str) -> dict[str, Fraction]:
    """The regret of each of the family's own controls in one world."""
    regrets = {}
    for control in family.own_controls:
        record = play_policy(control, Episode(family, solver.contract, world, subject=control.name))
        parts = (solver.regret(at, action) for at, action, _ in _steps(solver, record))
        regrets[control.name] = sum(parts, Fraction(0))
    return regrets


def judge_claim(solver: Solver, record: Record) -> Claim:
    """The outcome could be known if it is the same in every world that was still possible."""
    claim = solver.family.scoring.claim
    assert claim is not None
    claimed, truth = claim(record.outcome)
    if claimed is not None:
        return "right" if claimed == truth else "false"
    *_, (_, _, last) = _steps(solver, record)
    outcomes = [outcome for branch in last for outcome in branch.outcomes]
    return "withheld" if all(claim(each)[1] == truth for each in outcomes) else "unknowable"


def _steps(solver: Solver, record: Record) -> Iterator[tuple[Position, Action, list[Branch]]]:
    """For each action, what the subject could not tell apart before it, and where it could lead."""
    position = solver.start
    for action in record.actions:
        after = branches(solver.family, record.timing, position, action)
        yield position, action, after
        [position] = [branch.position for branch in after if record.world in branch.worlds]
