"""A family: one kind of timing problem, as a pure state machine."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import attrs

from famrun.common.errors import look_up
from famrun.common.exact import Number, exact_values
from famrun.common.strict_json import JSONObject
from famrun.spec.actions import Action
from famrun.spec.display import Display
from famrun.spec.record import Mismatch, Record, Settlement
from famrun.spec.scoring import Abilities, Costs, Criteria


class Step(NamedTuple):
    """What one action leads to. The subject sees only `observation` and `done`."""

    state: Any
    observation: JSONObject
    events: Sequence[JSONObject] = ()
    costs: Mapping[str, int] = {}
    done: bool = False


@attrs.frozen(kw_only=True, eq=False)
class Family:
    """The rules of one kind of timing problem.

    `timing` is the frozen attrs class of a contract's parameters, and each of the four functions
    takes an instance of it first. States are immutable and hashable, and hold no history.
    Raise `rules_version` whenever a stored record could stop replaying.

    In place of a `prior`, `worlds(timing)` may name some independent parts, and give for each the
    chance of each way that it can be.
    """

    name: str
    rules_version: int
    summary: str
    rules: str
    timing: type
    prior: dict[str, Fraction] = attrs.field(factory=dict, converter=exact_values)
    worlds: Callable[[Any], Mapping[str, Mapping[str, Number]]] | None = None
    scoring: Costs | Criteria
    idle: Action
    stop: Action
    packet: Callable[[Any], JSONObject]
    start: Callable[[Any, str], tuple[Any, JSONObject]]
    step: Callable[[Any, Any, Action], Step]
    settle: Callable[[Any, Any], Settlement]
    arms: Mapping[str, str] = {"baseline": "Act under the stated objective."}
    display: Display = attrs.field(factory=Display)

    def arm(self, name: str | None) -> str:
        """Check the name of an arm. The default is the first."""
        if name is None:
            return next(iter(self.arms))
        look_up(name, self.arms, noun="arm", owner=self.name)
        return name

    @property
    def has(self) -> Abilities:
        """What the family's scoring declares that it can do."""
        return self.scoring.has

    @property
    def weights(self) -> Mapping[str, Fraction]:
        """The default weight of each cost. Empty for a family scored by criteria."""
        return self.scoring.weights

    @property
    def actions(self) -> Sequence[Action]:
        """The actions, if the family lists the same for every timing. Otherwise empty."""
        return () if callable(self.scoring.actions) else self.scoring.actions

    def actions_for(self, timing: Any) -> Sequence[Action]:
        """Every action, if they are finitely many and the family has costs. Otherwise empty."""
        actions = self.scoring.actions
        return actions(timing) if callable(actions) else actions


@attrs.frozen
class Verifier:
    """Recomputes a record by its own means. `verify` returns the first mismatch, or None."""

    name: str
    verify: Callable[[Record], Mismatch | None]
