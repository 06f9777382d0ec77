"""Scoring a record: replay first, and then regret or criteria."""

from collections.abc import Iterable

import attrs

from famrun.common.errors import FamrunError, require
from famrun.contracts.plans import usual_plan
from famrun.framings.files import label_of
from famrun.framings.framing import framing_of
from famrun.records.replay import replay_lines
from famrun.solver.regret import Judge, judge_claim
from famrun.solver.search import DEFAULT_BUDGET, OverBudget
from famrun.spec.contract import Contract
from famrun.spec.loaded import Catalog, LoadedFamily, require_family
from famrun.spec.plan import Planned, RunPlan
from famrun.spec.record import Record
from famrun.spec.result import Breakdown, Result


class Scorer:
    """It keeps the latest solver, so go contract by contract. A budget of 0 leaves regret out."""

    def __init__(self, catalog: Catalog, budget: int = DEFAULT_BUDGET) -> None:
        self.catalog = catalog
        self.budget = require(budget, int, "The budget")
        self._judge: Judge | None = None

    @classmethod
    def of(cls, family: LoadedFamily, budget: int = DEFAULT_BUDGET) -> "Scorer":
        """A scorer for one family."""
        return cls(Catalog({require_family(family).name: family}, family.broken), budget)

    def judge(self, family: LoadedFamily, contract: Contract) -> Judge:
        """The judge of a contract's regrets."""
        kept = self._judge
        if kept is None or kept.family is not family or kept.solver.contract != contract:
            kept = self._judge = Judge(family, contract, self.budget)
        return kept

    def score(self, record: Record) -> Result:
        """Score a record as it would be stored."""
        result = self.score_lines(record.lines())
        if result.has_record:
            return result
        return attrs.evolve(result, record=record, planned=self._planned(record))

    def score_lines(self, lines: Iterable[str], head: str | None = None) -> Result:
        """Replay a record's text. Only what was read back from that text is judged."""
        verdict = replay_lines(lines, self.catalog, head=head)
        if (record := verdict.record) is None:
            return Result(verdict=verdict, record=None)
        family = self.catalog.family(record.header["family"])
        judged = family.scoring.judge(record)
        breakdown = no_regret = claim = None
        if family.has.optimum and self.budget:
            judge = self.judge(family, record.contract)
            breakdown, no_regret = _regret(judge, record)
            claim = judge_claim(judge.solver, record) if family.has.claims else None
        return Result(
            verdict=verdict,
            record=record,
            planned=self._planned(record),
            breakdown=breakdown,
            no_regret=no_regret,
            criteria={name: judged[name] for name in family.scoring.holds_when},
            claim=claim,
        )

    def _planned(self, record: Record) -> Planned:
        header, family = record.header, self.catalog.family(record.header["family"])
        stated = RunPlan.from_json(header["plan"]) if "plan" in header else None
        return Planned(
            **{key: header[key] for key in ("family", "world", "subject", "arm", "repeat")},
            contract=record.contract,
            plan=stated or usual_plan(family, record.contract, header["arm"]),
            evaluation=header.get("deal", ""),
            draw=header.get("draw", 0),
            framing=label_of(framing_of(family, header.get("framing"))),
        )


def _regret(judge: Judge, record: Record) -> tuple[Breakdown | None, str | None]:
    """Where there is no regret, the loss stands."""
    framing = framing_of(judge.family, record.header.get("framing"))
    try:
        unfair = judge.unfair(framing, record.header["arm"], record)
        return (None, unfair) if unfair else (judge.break_down(record), None)
    except OverBudget:
        return None, "The exact optimum is past the solver's --budget."


def score(family: LoadedFamily, record: Record, *, budget: int = DEFAULT_BUDGET) -> Result:
    """Replay and score one record, such as the one that `Episode.close` returns."""
    scorer = Scorer.of(family, budget)
    if (its := require(record, Record, "The record").header["family"]) != family.name:
        raise FamrunError(f"The record is of {its}, not {family.name}.")
    return scorer.score(record)
