"""Worlds that follow from a timing, which are too many to list."""

import itertools
import math
import operator
from collections.abc import Iterator, Mapping
from fractions import Fraction

JOIN = "-"

# A contract with more worlds than this is played in some that are drawn from its prior.
MOST_LISTED = 9


class Product(Mapping[str, Fraction]):
    """The chance of each world, where each of several parts is independently one of its ways.

    A world's name is its parts' ways, in order, joined by `-`.
    """

    def __init__(self, parts: Mapping[str, Mapping[str, Fraction]]) -> None:
        self.parts = parts

    def ways(self, world: str) -> list[str]:
        return world.split(JOIN) if len(self.parts) > 1 else [world]

    def __getitem__(self, world: str) -> Fraction:
        if not isinstance(world, str) or len(ways := self.ways(world)) != len(self.parts):
            raise KeyError(world)
        pairs = zip(self.parts.values(), ways, strict=True)
        return math.prod((part[way] for part, way in pairs), start=Fraction(1))

    def __contains__(self, world: object) -> bool:
        ways = self.ways(world) if isinstance(world, str) else []
        return len(ways) == len(self.parts) and all(
            map(operator.contains, self.parts.values(), ways)
        )

    def __iter__(self) -> Iterator[str]:
        return map(JOIN.join, itertools.product(*self.parts.values()))

    def __len__(self) -> int:
        return math.prod(map(len, self.parts.values()))

    def __eq__(self, other: object) -> bool:
        return self.parts == other.parts if isinstance(other, Product) else super().__eq__(other)

    def __repr__(self) -> str:
        return f"Product({self.parts!r})"


def listed_prior(prior: Mapping[str, Fraction]) -> Mapping[str, Fraction]:
    """What a packet, a record or a file lists of a prior. One that follows from a timing is not."""
    return {} if isinstance(prior, Product) else prior
