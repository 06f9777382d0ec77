"""A family's own way to draw the contracts of a suite."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

import attrs

from famrun.spec.actions import Action

T = TypeVar("T")


class Pick(Protocol):
    def __call__(self, values: Sequence[T], /) -> T:
        """One of these, at random. A seed gives the same choices in every Python."""


@attrs.frozen(kw_only=True)
class Levels:
    """`draw(level, pick)` gives a timing, and takes all of its randomness from `pick`.

    A contract in which one of the `dull` actions is optimal at once is left out.
    """

    levels: range
    default: int
    draw: Callable[[int, Pick], Any]
    dull: Sequence[Action] = ()
