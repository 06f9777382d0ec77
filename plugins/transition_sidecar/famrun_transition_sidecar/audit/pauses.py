"""The pauses that a chain of receipts tells of, to be looked up by tick."""

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator

import attrs

from famrun import JSONObject


@attrs.frozen(order=True)
class Pause:
    """The tick on which a pause opened, and that of its RESUME, or infinity if it has none."""

    opened: int
    closed: float


class Pauses:
    """Every pause in some receipts, which must be in the order of their chain."""

    def __init__(self, receipts: Iterable[JSONObject]) -> None:
        pauses = sorted(_read(receipts))
        self._openings = [pause.opened for pause in pauses]
        # False times can make pauses overlap, so one that opened earlier may close later.
        self._last_to_close = list(itertools.accumulate(pauses, _closes_later))

    def reaching(self, tick: int) -> Pause | None:
        """A pause that opened before `tick` and closed on it or later: the last such to close."""
        earlier = bisect.bisect_left(self._openings, tick)
        if earlier and tick <= (pause := self._last_to_close[earlier - 1]).closed:
            return pause
        return None


def _read(receipts: Iterable[JSONObject]) -> Iterator[Pause]:
    """Pauses are told apart by the RESUMEs between them, since two can open on one tick."""
    observed = []
    for receipt in receipts:
        observed.append(receipt["t_observed"])
        if receipt["transition"] == "RESUME":
            yield Pause(min(observed), receipt["issued_at"])
            observed.clear()
    if observed:
        yield Pause(min(observed), math.inf)


def _closes_later(first: Pause, second: Pause) -> Pause:
    return second if second.closed > first.closed else first
