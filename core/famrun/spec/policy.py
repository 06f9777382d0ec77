"""Subjects written in Python, and what calibration expects of them."""

from collections.abc import Callable, Generator, Sequence
from typing import TypeAlias

import attrs

from famrun.common.strict_json import JSONObject
from famrun.spec.actions import Action
from famrun.spec.result import Result

Play: TypeAlias = Generator[Action, JSONObject, None]

OPTIMAL = "optimal"


def _names(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


@attrs.frozen
class Expectation:
    """A claim about a control: `measure(result) == expected` in each fold that it covers.

    Left empty, `contracts` and `worlds` cover all. A contract that has been changed is no longer
    covered by its old name.
    """

    says: str
    measure: Callable[[Result], object]
    expected: object
    contracts: tuple[str, ...] = attrs.field(default=(), converter=_names, kw_only=True)
    worlds: tuple[str, ...] = attrs.field(default=(), converter=_names, kw_only=True)

    def covers(self, contract: str, world: str) -> bool:
        """Whether the claim is about the fold under this contract, in this world."""
        return contract in (self.contracts or [contract]) and world in (self.worlds or [world])


@attrs.frozen
class Policy:
    """A subject written in Python. One with expectations is a control.

    `play(packet, first_observation)` is a generator, made afresh for each episode. It yields an
    action and receives the next observation. If it returns early, it has stopped.

    Summaries compare a subject with the family's own controls, and with any `baseline` of its own.

    A policy that a plugin registers must be `deterministic`. Say so of any other, and its records
    will be the same bytes in every run, which then count once.
    """

    name: str
    play: Callable[[JSONObject, JSONObject], Play]
    description: str = ""
    expects: Sequence[Expectation] = attrs.field(default=(), kw_only=True)
    baseline: bool = attrs.field(default=False, kw_only=True)
    deterministic: bool = attrs.field(default=False, kw_only=True)
