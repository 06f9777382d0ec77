"""The numbers that a summary takes from a result."""

from fractions import Fraction
from typing import Literal

import attrs

from famrun.spec.result import Claim, Result, Unscored

_IMPOSED = {
    "invalid_call": "an invalid call",
    "silent_stop": "stopping without a call",
    "abort": "failing",
}


@attrs.frozen(kw_only=True)
class Figures:
    """Inspect logs store these under the same names, for their metrics."""

    status: Literal["completed", "aborted", "unscored"] = "unscored"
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

    @property
    def is_flawless(self) -> bool:
        return self.regret == 0 and not self.invalid_calls


def figures_of(result: Result | Unscored) -> Figures:
    """An episode whose record fails replay counts as unscored."""
    if isinstance(result, Unscored) or not result.verdict.ok:
        return Figures()
    record, breakdown = result.record, result.breakdown
    origins = [turn.origin for turn in record.turns]
    mistakes: dict[str, Fraction] = {}
    for origin, choice in zip(origins, breakdown.choices if breakdown else (), strict=False):
        if choice.regret:
            kind = f"{_IMPOSED.get(origin, choice.action)} where {choice.best[0]} was best"
            mistakes[kind] = mistakes.get(kind, 0) + choice.regret
    return Figures(
        status=result.status,
        loss=None if record.bodies[-1]["loss"] is None else result.loss,
        optimum=breakdown.optimum if breakdown else None,
        regret=result.regret,
        costs=record.costs,
        mistakes=mistakes,
        controls=dict(breakdown.controls) if breakdown else {},
        criteria={name: judgement.status for name, judgement in result.criteria.items()},
        claim=result.claim,
        invalid_calls=origins.count("invalid_call"),
        text_stop="silent_stop" in origins,
    )
