"""Regret: what each choice cost, judged only on what was public when it was made."""

import functools
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

from famrun.common.cache import remembered
from famrun.common.chain import digest_storable
from famrun.contracts.fields import problem_of
from famrun.episodes.episode import Episode
from famrun.episodes.policies import play_policy
from famrun.framings.framing import Framing
from famrun.solver.claims import reporting_regret
from famrun.solver.fairness import withheld_by_the_packet
from famrun.solver.search import OverBudget, Position, Solver
from famrun.solver.solvers import solver_for
from famrun.solver.withheld import FramingCheck
from famrun.spec.actions import Action
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily
from famrun.spec.policy import Policy
from famrun.spec.record import Record
from famrun.spec.result import Breakdown, Choice

_ANSWERS_KEPT = 2000

# Each action, after what the subject could not tell apart when it took that.
_Steps: TypeAlias = Sequence[tuple[Position, Action]]


class Judge:
    """Judges the records of one contract, each as if it were the only one.

    Two episodes in which the subject did and saw the same are searched once, whatever their worlds.
    """

    def __init__(self, family: LoadedFamily, contract: Contract, budget: int) -> None:
        self.family, self.contract, self._budget = family, contract, budget
        self.solver = solver_for(family, contract, budget)
        self._packet_withholds = withheld_by_the_packet(family, contract, budget)
        self._answers: dict[tuple[str, ...], Any] = {}
        self._controls: dict[str, dict[str, Fraction]] = {}
        self._checks: dict[tuple[Framing, str], FramingCheck] = {}

    def unfair(self, framing: Framing | None, arm: str, record: Record | None = None) -> str | None:
        """Why regret would not be fair to any subject, or to this one. May raise OverBudget."""
        if self._packet_withholds or not framing:
            return self._packet_withholds
        check = self._check(framing, arm)
        withheld = self._answer(("withheld", framing.name, framing.digest, arm), check.withheld)
        if withheld or not record:
            return str(withheld) if withheld else None
        steps = zip(_steps(self.solver, record), self._choices(record), strict=True)
        return check.withheld_along(
            (at, action) for (at, did), choice in steps for action in (did, *choice.best)
        )

    def unfair_to_some(self, framing: Framing, arm: str) -> str | None:
        """What to warn of before anyone has played."""
        return self.unfair(framing, arm) or self._check(framing, arm).withheld_from_some()

    def break_down(self, record: Record) -> Breakdown:
        """Split a loss into the optimum, each step's regret, and luck. May raise OverBudget."""
        found = self._judged(record)
        best_report = found["best_report"]
        return Breakdown(
            loss=record.contract.loss(record.costs),
            optimum=Fraction(found["optimum"]),
            choices=self._choices(record),
            controls=self._control_regrets(record.world),
            reporting=Fraction(found["reporting"]),
            best_report=None if best_report is None else self.solver.actions[best_report],
        )

    def _choices(self, record: Record) -> list[Choice]:
        found, solver = self._judged(record), self.solver
        rows = zip(_steps(solver, record), found["best"], found["regrets"], strict=True)
        return [
            Choice(did, solver.belief(at), [solver.actions[n] for n in best], Fraction(regret))
            for (at, did), best, regret in rows
        ]

    def _judged(self, record: Record) -> Any:
        """What the search says of a record's steps, as JSON. An action is given by its number."""
        solver = self.solver

        def judge() -> Any:
            steps, number = _steps(solver, record), solver.actions.index
            with solver.forgetting():
                regrets = [str(solver.regret(at, did)) for at, did in steps]
                best = [list(map(number, solver.best_actions(at))) for at, _ in steps]
                reporting, best_report = reporting_regret(solver, *steps[-1])
            return {
                "optimum": str(solver.value(solver.start)),
                "regrets": regrets,
                "best": best,
                "reporting": str(reporting),
                "best_report": number(best_report) if best_report else None,
            }

        return self._answer(("steps", _history(record)), judge)

    def _control_regrets(self, world: str) -> dict[str, Fraction]:
        """The regret of each of the family's own controls. One that is past the budget has none."""
        if world not in self._controls:
            regrets = self._controls[world] = {}
            for control in self.family.own_baselines:
                record = _play(self.family, self.contract, control, world)
                try:
                    work = functools.partial(self._whole_regret, record)
                    regrets[control.name] = Fraction(self._answer(("sum", _history(record)), work))
                except OverBudget:
                    continue
        return self._controls[world]

    def _whole_regret(self, record: Record) -> str:
        with self.solver.forgetting():
            return str(sum(self.solver.regret(*step) for step in _steps(self.solver, record)))

    def _answer(self, question: tuple[str, ...], work: Callable[[], Any]) -> Any:
        """Do a search once. That it was past the budget is remembered too, and raised again."""

        def attempt() -> Any:
            try:
                return {"answer": work()}
            except OverBudget as error:
                return {"over_budget": str(error)}

        if question not in self._answers:
            if len(self._answers) == _ANSWERS_KEPT:
                self._answers.clear()
            about = [self.family.plugin, self.family.name, problem_of(self.contract)]
            key = [*about, str(self._budget), *question]
            self._answers[question] = remembered(key, attempt)
        if "over_budget" in (found := self._answers[question]):
            raise OverBudget(found["over_budget"])
        return found["answer"]

    def _check(self, framing: Framing, arm: str) -> FramingCheck:
        if (framing, arm) not in self._checks:
            self._checks[framing, arm] = FramingCheck(framing, arm, self.solver)
        return self._checks[framing, arm]


def plays_optimally(family: LoadedFamily, solver: Solver, policy: Policy, world: str) -> bool:
    """Whether a policy has no regret in a world, which is quicker to find than its regret."""
    record = _play(family, solver.contract, policy, world)
    return all(any(solver.best_actions(at, [action])) for at, action in _walk(solver, record))


def _play(family: LoadedFamily, contract: Contract, policy: Policy, world: str) -> Record:
    return play_policy(policy, Episode(family, contract, world, subject=policy.name))


def _history(record: Record) -> str:
    """A digest of each action, with what the subject saw before it."""
    return digest_storable([[turn.seen, turn.action.to_json()] for turn in record.turns])


def _steps(solver: Solver, record: Record) -> _Steps:
    return list(_walk(solver, record))


def _walk(solver: Solver, record: Record) -> Iterator[tuple[Position, Action]]:
    position = solver.start
    for action in record.actions:
        yield position, action
        position = solver.follow(position, action, record.world).position
