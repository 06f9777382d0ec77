"""A family's rules again, part by part, so that the solver need not list its worlds."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeAlias

import attrs

from famrun.spec.actions import Action

Units: TypeAlias = Mapping[str, int]


@attrs.frozen(kw_only=True)
class Parts:
    """For a family whose state is a pair: what all can see, and a tuple of independent parts.

    An action may touch one part. To the other parts and the shared state, it is then the idle
    step, and only the touched part may show the subject anything of itself. An action that touches
    none reaches every part, even one that is not listed.
    Each function takes the timing first, and `famrun check` holds them to
    the family's `step` and `settle`.

    `touches(timing, action)` gives the index of that part, or None.
    `shared(timing, shared, action)` gives the next shared state, its costs, and whether it is over.
    `part(timing, index, shared, part, action)` gives the next part, what it shows, and its costs.
    `ending(timing, index, shared, part)` gives the part's costs in settlement; a mark, such as
    whether it failed; and whether both are fixed, so that no action can change them, and it costs
    nothing more unless it is touched.
    `closing(timing, shared, marks)` gives the rest of settlement's costs, from the set of marks.
    """

    touches: Callable[[Any, Action], int | None]
    shared: Callable[[Any, Any, Action], tuple[Any, Units, bool]]
    part: Callable[[Any, int, Any, Any, Action], tuple[Any, Hashable, Units]]
    ending: Callable[[Any, int, Any, Any], tuple[Units, Hashable, bool]]
    closing: Callable[[Any, Any, frozenset[Any]], Units]
