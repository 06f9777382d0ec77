"""Scoring a record: replay first, and then regret or criteria."""

import contextlib
from fractions import Fraction

from famrun.episodes.episode import Episode
from famrun.episodes.policies import play_policy
from famrun.records.replay import replay_lines
from famrun.solver.regret import break_down, total_regret
from famrun.solver.search import DEFAULT_BUDGET, OverBudget, Solver
from famrun.spec.contract import Contract
from famrun.spec.loaded import Catalog, LoadedFamily
from famrun.spec.policy import Policy
from famrun.spec.record import Record
from famrun.spec.result import Result, Verdict
from famrun.spec.scoring import Criteria


class Scorer:
    """Scores the records of one family. It keeps the latest solver, so go contract by contract."""

    def __init__(self, family: LoadedFamily, budget: int = DEFAULT_BUDGET) -> None:
        self.family = family
        self.budget = budget
        self.catalog = Catalog({family.name: family}, family.broken)
        self._solver: Solver | None = None
        self._control_regrets: dict[Contract, dict[str, dict[str, Fraction]]] = {}

    def solver(self, contract: Contract) -> Solver:
        """The solver for a contract."""
        if self._solver is None or self._solver.contract != contract:
            self._solver = Solver(self.family, contract, self.budget)
        return self._solver

    def control_regrets(self, contract: Contract) -> dict[str, dict[str, Fraction]]:
        """The regret of each of the family's own controls, in each world."""

        def regret(control: Policy, world: str) -> Fraction:
            episode = Episode(self.family, contract, world, subject=control.name)
            return total_regret(self.solver(contract), play_policy(control, episode))

        if contract not in self._control_regrets:
            self._control_regrets[contract] = {
                control.name: {world: regret(control, world) for world in contract.prior}
                for control in self.family.own_controls
            }
        return self._control_regrets[contract]

    def score(self, record: Record, verdict: Verdict | None = None) -> Result:
        """Score a record. Without a verdict, it is first replayed from the text that is stored."""
        verdict = verdict or replay_lines(record.lines(), self.catalog)
        scoring = self.family.scoring
        if verdict.ok and isinstance(scoring, Criteria):
            judged = scoring.judge(record)
            criteria = {name: judged[name] for name in scoring.holds_when}
            return Result(record=record, verdict=verdict, criteria=criteria)
        breakdown = None
        if verdict.ok and self.family.actions:
            # Past the budget there is no regret, but the loss stands.
            with contextlib.suppress(OverBudget):
                breakdown = break_down(self.solver(record.contract), record)
        return Result(record=record, verdict=verdict, breakdown=breakdown)


class Scorers:
    """Scores records that have been replayed, whichever families they are of."""

    def __init__(self, catalog: Catalog, budget: int) -> None:
        self._scorers = {name: Scorer(family, budget) for name, family in catalog.families.items()}

    def __getitem__(self, family: str) -> Scorer:
        return self._scorers[family]

    def score(self, verdict: Verdict) -> tuple[LoadedFamily, Result]:
        """Score the record of a verdict that is ok."""
        assert verdict.record is not None
        scorer = self._scorers[verdict.record.header["family"]]
        return scorer.family, scorer.score(verdict.record, verdict)


def score(family: LoadedFamily, record: Record, *, budget: int = DEFAULT_BUDGET) -> Result:
    """Replay and score one record, such as the one that `Episode.close` returns."""
    return Scorer(family, budget).score(record)
