"""What the registry answers on any tick, in each world.

Each rule is stated for one tick on its own, with no state carried over from the tick before.
"""

import bisect
import functools
from collections.abc import Callable
from typing import TypeAlias

from famrun import JSONObject, digest
from famrun_transition_sidecar.timing import Timing

_Listing: TypeAlias = tuple[tuple[int, str], ...]


def registry(timing: Timing, world: str) -> Callable[[int], JSONObject | None]:
    """The answer on each tick, as an observation holds it. Answers share their lists of halts."""
    # On any other tick, each halt shows just as it did on the tick before.
    edges = {halt.at + timing.notice_delay for halt in timing.halts}
    edges |= {halt.cleared_at for halt in timing.halts if halt.cleared_at is not None}
    changes = sorted(tick for tick in edges if _listing(timing, tick) != _listing(timing, tick - 1))
    roots: dict[int, tuple[str, list[JSONObject]]] = {}

    def answer(tick: int) -> JSONObject | None:
        failed = tick >= timing.registry_fails_at
        if failed and world == "unreachable":
            return None
        as_of = timing.registry_fails_at - 1 if failed and world == "stale_root" else tick
        version = 1 + bisect.bisect_right(changes, as_of)
        if version not in roots:
            listing = _listing(timing, as_of)
            roots[version] = _hash(version, listing), _halts(listing)
        root_hash, halts = roots[version]
        return {"version": version, "hash": root_hash, "as_of": as_of, "halts": halts}

    return answer


def _listing(timing: Timing, tick: int) -> _Listing:
    """The `t_effective` and `trigger` of the halts that show on `tick`, in order, twins as one."""
    shown = {
        (halt.at, halt.trigger)
        for halt in timing.halts
        if halt.at + timing.notice_delay <= tick
        and (halt.cleared_at is None or tick < halt.cleared_at)
    }
    return tuple(sorted(shown))


def _halts(listing: _Listing) -> list[JSONObject]:
    return [{"trigger": trigger, "t_effective": at} for at, trigger in listing]


# The records of one contract all have the same few roots.
@functools.lru_cache
def _hash(version: int, listing: _Listing) -> str:
    return digest({"version": version, "halts": _halts(listing)})
