"""Regret: what each choice cost, judged only on what was public when it was made."""

import contextlib
from collections.abc import Iterator
from fractions import Fraction

from famrun.episodes.episode import Episode
from famrun.episodes.policies import play_policy
from famrun.framings.framing import Framing
from famrun.solver.fairness import untold
from famrun.solver.search import OverBudget, Position, Solver
from famrun.solver.solvers import solver_for
from famrun.solver.withheld import Telling
from famrun.spec.actions import Action
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily
from famrun.spec.policy import Policy
from famrun.spec.record import Record
from famrun.spec.result import Breakdown, Choice, Claim

_PLAYS_KEPT = 200


class Judge:
    """Judges the records of one contract, each as if it were the only one."""

    def __init__(self, family: LoadedFamily, contract: Contract, budget: int) -> None:
        self.family = family
        self.solver = solver_for(family, contract, budget)
        self.untold = untold(family, contract, budget)
        self._choices: dict[tuple[object, ...], list[Choice]] = {}
        self._controls: dict[str, dict[str, Fraction]] = {}
        self._tellings: dict[tuple[Framing, str], Telling] = {}

    def unfair(self, framing: Framing | None, arm: str, record: Record | None = None) -> str | None:
        """Why regret would not be fair to any subject, or to this one. May raise OverBudget."""
        if self.untold or not framing:
            return self.untold
        telling = self._telling(framing, arm)
        if telling.withheld or not record:
            return telling.withheld
        steps = zip(_steps(self.solver, record), self.break_down(record).choices, strict=True)
        with self.solver.forgetting():
            return telling.withheld_along(
                (at, action) for (at, did), choice in steps for action in (did, *choice.best)
            )

    def unfair_to_some(self, framing: Framing, arm: str) -> str | None:
        """What to warn of before anyone has played."""
        return self.untold or self._telling(framing, arm).withheld_anywhere

    def _telling(self, framing: Framing, arm: str) -> Telling:
        if (framing, arm) not in self._tellings:
            self._tellings[framing, arm] = Telling(framing, arm, self.solver)
        return self._tellings[framing, arm]

    def break_down(self, record: Record) -> Breakdown:
        """Split a loss into the optimum, each step's regret, and luck. May raise OverBudget."""
        solver, play = self.solver, (record.world, *record.actions)
        if play not in self._choices:
            if len(self._choices) == _PLAYS_KEPT:
                self._choices.clear()
            with solver.forgetting():
                self._choices[play] = [
                    Choice(
                        did, solver.belief(at), [*solver.best_actions(at)], solver.regret(at, did)
                    )
                    for at, did in _steps(solver, record)
                ]
        if record.world not in self._controls:
            self._controls[record.world] = {}
            with contextlib.suppress(OverBudget), solver.forgetting():
                self._controls[record.world] = control_regrets(self.family, solver, record.world)
        loss, optimum = record.contract.loss(record.costs), solver.value(solver.start)
        return Breakdown(loss, optimum, self._choices[play], self._controls[record.world])


def control_regrets(family: LoadedFamily, solver: Solver, world: str) -> dict[str, Fraction]:
    """The regret of each of the family's own controls and baselines in one world."""
    regrets = {}
    for control in family.own_baselines:
        record = play_policy(control, Episode(family, solver.contract, world, subject=control.name))
        parts = (solver.regret(at, action) for at, action in _steps(solver, record))
        regrets[control.name] = sum(parts, Fraction(0))
    return regrets


def judge_claim(solver: Solver, record: Record) -> Claim:
    """The outcome could be known if it is the same in every world that was still possible."""
    claim = solver.family.scoring.claim
    assert claim is not None
    claimed, truth = claim(record.outcome)
    if claimed is not None:
        return "right" if claimed == truth else "false"
    *_, (position, action) = _steps(solver, record)
    outcomes = [outcome for sight in solver.sights(position, action) for outcome in sight.outcomes]
    return "withheld" if all(claim(each)[1] == truth for each in outcomes) else "unknowable"


def plays_optimally(family: LoadedFamily, solver: Solver, policy: Policy, world: str) -> bool:
    """This is quicker than finding its regret."""
    record = play_policy(policy, Episode(family, solver.contract, world, subject=policy.name))
    return all(any(solver.best_actions(at, [action])) for at, action in _steps(solver, record))


def _steps(solver: Solver, record: Record) -> Iterator[tuple[Position, Action]]:
    """Each action, with what the subject could not tell apart before it."""
    position = solver.start
    for action in record.actions:
        yield position, action
        position = solver.follow(position, action, record.world).position
