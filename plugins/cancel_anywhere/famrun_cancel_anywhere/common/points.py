"""The points at which a block can be cancelled.

Real I/O changes how many steps a block takes, so "the nth step" would not name the same place
twice. A point is named by its stack, by how often that stack had come up, and by its moment.
"""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from famrun_cancel_anywhere.common.stacks import Stack

FIRST_PASSES = 3
"""Of a loop, these passes are tried, and the last."""

Way = str | type[BaseException]


class Moment(StrEnum):
    SUSPENDS = "suspends"
    WAITS = "waits"
    READY = "ready"
    BEFORE = "before"
    AFTER = "after"


class Site(NamedTuple):
    """A place where the block waits. `call` names what is called there, if it is no suspension."""

    stack: Stack
    moments: tuple[Moment, ...]
    call: str = ""
    function: str = ""
    """The bare name of the function that is called, if only a profile function can see that."""
    is_built_in: bool = False


@dataclass(frozen=True)
class Point:
    block: int
    site: Site
    count: int
    moment: Moment
    way: Way
    first: "Point | None" = None
    """For a second cancel, the point of the first."""

    def is_at(self, site: Site, count: int) -> bool:
        return count == self.count and site == self.site


class Tally(Counter[Site]):
    """How often each site has come up."""

    def add(self, site: Site) -> int:
        """Count a pass, and give its number."""
        count = self[site] = self.get(site, 0) + 1
        return count

    def passes_to_try(self, site: Site) -> list[int]:
        last = self[site]
        return sorted({*range(1, min(FIRST_PASSES, last) + 1), last})
