"""Scoring a record: replay first, and then regret or criteria."""

import contextlib
from collections.abc import Iterable
from fractions import Fraction

import attrs

from famrun.records.replay import replay_lines
from famrun.solver.regret import control_regrets, judge_choices, judge_claim
from famrun.solver.search import DEFAULT_BUDGET, OverBudget, Solver
from famrun.spec.contract import Contract
from famrun.spec.loaded import Catalog, LoadedFamily
from famrun.spec.record import Record
from famrun.spec.result import Breakdown, Result


class Scorer:
    """It keeps the latest solver, so go contract by contract. A budget of 0 leaves regret out."""

    def __init__(self, catalog: Catalog, budget: int = DEFAULT_BUDGET) -> None:
        self.catalog = catalog
        self.budget = budget
        self._solver: Solver | None = None
        self._controls: dict[str, dict[str, Fraction]] = {}

    @classmethod
    def of(cls, family: LoadedFamily, budget: int = DEFAULT_BUDGET) -> "Scorer":
        """A scorer for one family."""
        return cls(Catalog({family.name: family}, family.broken), budget)

    def solver(self, family: LoadedFamily, contract: Contract) -> Solver:
        """The solver for a contract."""
        kept = self._solver
        if kept is None or kept.family is not family or kept.contract != contract:
            kept = self._solver = Solver(family, contract, self.budget)
            self._controls = {}
        return kept

    def score(self, record: Record) -> Result:
        """Score a record as it would be stored."""
        result = self.score_lines(record.lines())
        return result if result.has_record else attrs.evolve(result, record=record)

    def score_lines(self, lines: Iterable[str], head: str | None = None) -> Result:
        """Replay a record's text. Only what was read back from that text is judged."""
        verdict = replay_lines(lines, self.catalog, head=head)
        if (record := verdict.record) is None:
            return Result(verdict=verdict, record=None)
        family = self.catalog.family(record.header["family"])
        judged = family.scoring.judge(record)
        breakdown = claim = None
        if family.has.optimum and self.budget:
            solver = self.solver(family, record.contract)
            claim = judge_claim(solver, record) if family.has.claims else None
            # Past the budget there is no regret, but the loss stands.
            with contextlib.suppress(OverBudget):
                breakdown = self._break_down(family, solver, record)
        criteria = {name: judged[name] for name in family.scoring.holds_when}
        return Result(
            verdict=verdict, record=record, breakdown=breakdown, criteria=criteria, claim=claim
        )

    def _break_down(self, family: LoadedFamily, solver: Solver, record: Record) -> Breakdown:
        optimum, choices = solver.value(solver.start), judge_choices(solver, record)
        if record.world not in self._controls:
            self._controls[record.world] = {}
            with contextlib.suppress(OverBudget):
                self._controls[record.world] = control_regrets(family, solver, record.world)
        loss = record.contract.loss(record.costs)
        return Breakdown(loss, optimum, choices, self._controls[record.world])


def score(family: LoadedFamily, record: Record, *, budget: int = DEFAULT_BUDGET) -> Result:
    """Replay and score one record, such as the one that `Episode.close` returns."""
    return Scorer.of(family, budget).score(record)
