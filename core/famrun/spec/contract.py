"""Contracts: as a plugin declares them, and with every parameter resolved."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import attrs

from famrun.common.exact import Number, exact, exact_values
from famrun.spec.actions import Action

SPLITS = ("train", "test", "all")


def _exact_or_none(value: Number | None) -> Fraction | None:
    return None if value is None else exact(value)


def _name_or_none(action: Action | str | None) -> str | None:
    return None if action is None else str(action)


@attrs.frozen
class Variant:
    """A contract as a plugin declares it, with the results that calibration should find.

    `weights` and `prior` give only what differs from the family's own.
    """

    name: str
    timing: Any
    description: str = attrs.field(default="", kw_only=True)
    weights: dict[str, Fraction] = attrs.field(factory=dict, converter=exact_values, kw_only=True)
    prior: dict[str, Fraction] = attrs.field(factory=dict, converter=exact_values, kw_only=True)
    optimum: Fraction | None = attrs.field(default=None, converter=_exact_or_none, kw_only=True)
    first_action: str | None = attrs.field(default=None, converter=_name_or_none, kw_only=True)


class Suite(NamedTuple):
    """Which suite. `changes` are those made before the draw, such as `[weight.x=0]`."""

    size: int
    seed: int
    generator: int
    changes: str = ""
    level: int = 0
    split: str = ""

    def to_json(self) -> dict[str, Any]:
        """A level and a split are there only if it has them."""
        return {k: v for k, v in self._asdict().items() if v or k not in ("level", "split")}


@attrs.frozen
class Contract:
    """One fully specified problem. Two are equal if a record could not tell them apart.

    In a suite, the two contracts of a near pair share `pair`.
    """

    name: str
    timing: Any
    weights: Mapping[str, Fraction] = attrs.field(hash=False)
    prior: Mapping[str, Fraction] = attrs.field(hash=False)
    suite: Suite | None = None
    pair: int | None = None
    description: str = attrs.field(default="", eq=False)
    optimum: Fraction | None = attrs.field(default=None, eq=False)
    first_action: str | None = attrs.field(default=None, eq=False)

    def loss(self, costs: Mapping[str, int]) -> Fraction:
        """The weighted sum of `costs`."""
        return sum((self.weights[name] * units for name, units in costs.items()), Fraction(0))
