"""An episode, boiled down to what a summary needs of it."""

import contextlib
from fractions import Fraction
from typing import Any, Literal

import attrs

from famrun.common.chain import digest
from famrun.episodes.episode import contract_fields
from famrun.scoring.scorer import Scorer
from famrun.solver.regret import positions
from famrun.solver.search import OverBudget
from famrun.spec.contract import Contract, SuitePlace
from famrun.spec.record import Record
from famrun.spec.result import Result, Unscored
from famrun.spec.scoring import Costs

Claim = Literal["right", "false", "withheld", "unknowable"]


@attrs.frozen(kw_only=True)
class Entry:
    """`problem` identifies the contract by content. `controls` are their regrets in this world."""

    family: str
    subject: str
    arm: str
    contract: str
    problem: str
    suite: SuitePlace | None
    prior: dict[str, Fraction]
    world: str
    status: Literal["completed", "aborted", "unscored"]
    loss: Fraction | None = None
    optimum: Fraction | None = None
    regret: Fraction | None = None
    costs: dict[str, int] = attrs.field(factory=dict)
    mistakes: dict[str, Fraction] = attrs.field(factory=dict)
    controls: dict[str, Fraction] = attrs.field(factory=dict)
    criteria: dict[str, str] = attrs.field(factory=dict)
    claim: Claim | None = None
    invalid_calls: int = 0
    text_stop: bool = False


def entry_of(scorer: Scorer, result: Result | Unscored) -> Entry:
    """Boil an episode down. One whose record fails replay counts as unscored."""
    if isinstance(result, Unscored):
        place = _place(scorer, result.contract, result.world, result.subject, result.arm)
        return Entry(**place, status="unscored")
    record = result.record
    header = record.header
    place = _place(scorer, record.contract, record.world, header["subject"], header["arm"])
    if not result.verdict.ok:
        return Entry(**place, status="unscored")
    origins = [turn.origin for turn in record.turns]
    return Entry(
        **place,
        **_regrets(scorer, result),
        status=result.status,
        loss=result.loss if isinstance(scorer.family.scoring, Costs) else None,
        costs=record.costs,
        criteria={name: judgement.status for name, judgement in result.criteria.items()},
        claim=_claim(scorer, record),
        invalid_calls=origins.count("invalid_call"),
        text_stop="silent_stop" in origins,
    )


def _place(
    scorer: Scorer, contract: Contract, world: str, subject: str, arm: str
) -> dict[str, Any]:
    return {
        "family": scorer.family.name,
        "subject": subject,
        "arm": arm,
        "contract": contract.name,
        "problem": digest(contract_fields(contract))[:16],
        "suite": contract.suite,
        "prior": dict(contract.prior),
        "world": world,
    }


def _regrets(scorer: Scorer, result: Result) -> dict[str, Any]:
    if result.breakdown is None:
        return {}
    mistakes: dict[str, Fraction] = {}
    for turn, choice in zip(result.record.turns, result.breakdown.choices, strict=True):
        if choice.regret:
            did = {
                "subject": str(choice.action),
                "invalid_call": "an invalid call",
                "silent_stop": "stopping without a call",
                "abort": "failing",
            }[turn.origin]
            kind = f"{did} where {choice.best[0]} was best"
            mistakes[kind] = mistakes.get(kind, 0) + choice.regret
    controls = {}
    with contextlib.suppress(OverBudget):
        regrets = scorer.control_regrets(result.record.contract)
        controls = {name: by_world[result.record.world] for name, by_world in regrets.items()}
    optimum = result.breakdown.optimum
    return {"optimum": optimum, "regret": result.regret, "mistakes": mistakes, "controls": controls}


def _claim(scorer: Scorer, record: Record) -> Claim | None:
    """The outcome could be known if it is the same in every world that was still possible."""
    family = scorer.family
    if not isinstance(family.scoring, Costs) or not family.scoring.claim or not family.actions:
        return None
    claimed, truth = family.scoring.claim(record.outcome)
    if claimed is not None:
        return "right" if claimed == truth else "false"
    *_, position = positions(scorer.solver(record.contract), record)
    for _, state in position:
        stopped = family.step(record.timing, state, record.actions[-1]).state
        if family.scoring.claim(family.settle(record.timing, stopped).outcome)[1] != truth:
            return "unknowable"
    return "withheld"
