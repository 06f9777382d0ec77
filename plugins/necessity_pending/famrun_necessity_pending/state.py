"""Everything that is true at one tick."""

from typing import Literal, TypeAlias

import attrs

Rescue: TypeAlias = Literal["not_needed", "pending", "saved", "lost"]

# A state's `informed_at`, once the first report has arrived.
ARRIVED = 0


@attrs.frozen(cache_hash=True)
class Operation:
    """The latest transfer. A due tick is None unless that thing is still pending."""

    state: Literal["queued", "cancelled", "committed"]
    commit_due: int | None = None
    cancel_due: int | None = None
    number: int = attrs.field(default=0, eq=False)

    @property
    def id(self) -> str:
        return f"op-{self.number}"


@attrs.frozen
class State:
    """The world between two actions.

    The first report decides what is known and what is authorised, and `informed_at` is its tick,
    or ARRIVED. Later reports only repeat it, so `report_due` is left out of equality.
    """

    tick: int
    operation: Operation
    rescue: Rescue
    informed_at: int | None = None
    report_due: int | None = attrs.field(default=None, eq=False)
    authorised: bool | None = None
    claim: str | None = None
