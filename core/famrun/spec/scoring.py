"""The two ways to score a family: by weighted costs, or by criteria that pass or fail.

Both have the same members, so that the rest of famrun need not ask which it has.
"""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any, ClassVar, Literal, NamedTuple

import attrs

from famrun.common.exact import exact_texts, exact_values
from famrun.common.strict_json import JSONObject
from famrun.spec.actions import Action
from famrun.spec.contract import Contract
from famrun.spec.levels import Levels
from famrun.spec.parts import Parts
from famrun.spec.record import Record
from famrun.spec.worlds import listed_prior


class Abilities(NamedTuple):
    """What a family has, and so which jobs and figures it supports."""

    costs: bool = False
    criteria: bool = False
    optimum: bool = False
    suites: bool = False
    claims: bool = False


@attrs.frozen(kw_only=True)
class Costs:
    """Scoring by a weighted sum of costs, each counted in whole units that are never negative.

    `actions` lists every action, in the order that breaks ties. With it, the family gets the
    solver and regret. It may be a function of the timing; any other call must then be no better.

    `lower_bound(timing, state, weights)` lets the solver prune. It must never exceed the loss
    still to come from `state`, even for a subject that knows the world. The weights that it is
    given are the contract's, scaled to whole numbers.

    `ranges` gives, for some timings, the values in order from which suites are drawn. A family
    that draws its own gives `levels`.

    `parts` lets the solver take independent parts of a state one at a time.

    `claim(outcome)` gives what the subject claimed of the outcome, or None, and what was true.
    """

    weights: dict[str, Fraction] = attrs.field(converter=exact_values)
    actions: Sequence[Action] | Callable[[Any], Sequence[Action]] = ()
    parts: Parts | None = None
    levels: Levels | None = None
    lower_bound: Callable[[Any, Any, Mapping[str, int]], int] | None = None
    ranges: Mapping[str, Sequence[Any]] = attrs.field(factory=dict)
    claim: Callable[[JSONObject], tuple[object | None, object]] | None = None
    holds_when: ClassVar[Mapping[str, str]] = {}

    @property
    def has(self) -> Abilities:
        if not self.actions:
            return Abilities(costs=True)
        suites = bool(self.ranges or self.levels)
        return Abilities(costs=True, optimum=True, suites=suites, claims=bool(self.claim))

    def judge(self, record: Record) -> Mapping[str, "Judgement"]:
        return {}

    def loss(self, contract: Contract, costs: Mapping[str, int]) -> Fraction | None:
        return contract.loss(costs)

    def told(self, contract: Contract) -> JSONObject:
        """What a subject is told of the scoring, but for a prior that the timing gives."""
        prior = listed_prior(contract.prior)
        told = {"prior": exact_texts(prior)} if prior else {}
        return told | {"weights": exact_texts(contract.weights)}


@attrs.frozen
class Failure:
    """One breach of a criterion. `step` is the action that it is laid to, counting from 0."""

    tick: int
    expected: str
    seen: str
    step: int | None = attrs.field(default=None, eq=False)

    def __str__(self) -> str:
        return f"tick {self.tick}: expected {self.expected}; saw {self.seen}"


@attrs.frozen
class Judgement:
    """One criterion applied to one record: how many things it judged, and which of them failed."""

    judged: int
    failures: Sequence[Failure] = ()

    @property
    def status(self) -> Literal["pass", "fail", "not_applicable"]:
        """A criterion with nothing to judge is not applicable, which is never a pass."""
        if self.failures:
            return "fail"
        return "pass" if self.judged else "not_applicable"


@attrs.frozen(kw_only=True)
class Criteria:
    """Scoring by criteria. `holds_when` describes each; `judge` applies them all to a record."""

    holds_when: Mapping[str, str]
    judge: Callable[[Record], Mapping[str, Judgement]]
    has: ClassVar[Abilities] = Abilities(criteria=True)
    weights: ClassVar[Mapping[str, Fraction]] = {}
    actions: ClassVar[Sequence[Action]] = ()
    ranges: ClassVar[Mapping[str, Sequence[Any]]] = {}
    lower_bound: ClassVar[None] = None
    parts: ClassVar[None] = None
    levels: ClassVar[None] = None
    claim: ClassVar[None] = None

    def loss(self, contract: Contract, costs: Mapping[str, int]) -> Fraction | None:
        return None

    def told(self, contract: Contract) -> JSONObject:
        return {}
