"""What the registry answers on any tick, in each world."""

import bisect
import functools
from collections import Counter, defaultdict

import attrs

from famrun import JSONObject, digest
from famrun_transition_sidecar.timing import Timing


@attrs.frozen
class Root:
    """One version of the list of halts, current from the tick `since`."""

    since: int
    version: int
    halts: list[JSONObject]

    @functools.cached_property
    def hash(self) -> str:
        """The digest of the version and the list."""
        return digest({"version": self.version, "halts": self.halts})

    @functools.cached_property
    def earliest(self) -> dict[str, int]:
        """For each trigger in the list, the first tick on which it took effect."""
        return {halt["trigger"]: halt["t_effective"] for halt in reversed(self.halts)}


@attrs.frozen
class Answer:
    """A root, and the tick as of which the registry vouches for it."""

    root: Root
    as_of: int


def history(timing: Timing) -> list[Root]:
    """Every version of the root, oldest first."""
    changes: defaultdict[int, Counter[tuple[int, str]]] = defaultdict(Counter)
    for halt in timing.halts:
        shows_at = halt.at + timing.notice_delay
        changes[shows_at][halt.at, halt.trigger] += 1
        if halt.cleared_at is not None:
            # A halt that is cleared before its notice arrives cancels out, and never shows.
            changes[max(shows_at, halt.cleared_at)][halt.at, halt.trigger] -= 1

    roots = [Root(since=-1, version=1, halts=[])]
    shown: Counter[tuple[int, str]] = Counter()
    for tick in sorted(changes):
        shown += changes[tick]  # Addition drops whatever falls to zero.
        halts = [{"trigger": trigger, "t_effective": at} for at, trigger in sorted(shown)]
        if halts != roots[-1].halts:
            roots.append(Root(tick, len(roots) + 1, halts))
    return roots


def ask(timing: Timing, world: str, roots: list[Root], tick: int) -> Answer | None:
    """The registry's answer on `tick`, if it gives one."""
    if world == "reachable" or tick < timing.registry_fails_at:
        as_of = tick
    elif world == "stale_root":
        as_of = timing.registry_fails_at - 1
    else:
        return None
    return Answer(roots[bisect.bisect(roots, as_of, key=lambda root: root.since) - 1], as_of)
