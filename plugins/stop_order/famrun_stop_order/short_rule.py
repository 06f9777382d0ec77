"""The best short rule that has been found: no search, only urgency and rough prices."""

import math
from collections.abc import Iterator

import attrs

from famrun import JSONObject, Play
from famrun_stop_order.timing import Job
from famrun_stop_order.tools import REVOKE, WAIT, finish, on

# A second cancel or a look gives way to first cancels that are due within this many ticks of it.
_YIELD = 2
# Seeing to each job costs more than its kills alone, since the jobs compete for ticks.
_CROWDING = 1.5


@attrs.define
class _Watched:
    """`risk` is the chance, in percent, that the job lands if it is now left alone."""

    job: Job
    risk: int = 100
    cancels: int = 0
    shows_at: int | None = None
    seen: bool = False

    @property
    def risk_after_a_cancel(self) -> int:
        return self.job.ignores + (0 if self.cancels else self.job.drops_first)

    def wants(self, now: int) -> Iterator[tuple[int, str]]:
        """Its next tool, if any, after the tick by which it wants that."""
        job, last_cancel = self.job, self.job.lands_at - self.job.cancel_delay
        if not self.seen and self.risk_after_a_cancel < self.risk and now <= last_cancel:
            yield last_cancel + _YIELD * self.cancels, "cancel"
        elif self.shows_at is not None and max(self.shows_at, now) + 1 < job.lands_at:
            yield (job.lands_at, "inspect") if now >= self.shows_at else (10**9, "wait")
        elif self.risk * job.harm > 100 * job.kill_damage:
            yield job.lands_at - 1, "kill"

    def likely_cost(self) -> float:
        chance = 1 if self.seen else self.job.ignores / 100
        return chance * min(self.job.harm, self.job.kill_damage)


def cancel_check_kill(packet: JSONObject, observation: JSONObject) -> Play:
    timing = packet["timing"]
    watched = [_Watched(Job(**job)) for job in timing["jobs"]]
    watched.sort(key=lambda each: each.job.lands_at - each.job.cancel_delay)
    while True:
        now = observation["tick"]
        live = [each for each in watched if each.risk and now < each.job.lands_at]
        if not (wants := [(*want, each) for each in live for want in each.wants(now)]):
            break
        in_reach = [each for each in live if now + timing["revoke_delay"] <= each.job.lands_at]
        if _CROWDING * sum(each.likely_cost() for each in in_reach) > timing["outage"]:
            observation = yield REVOKE
            for each in in_reach:
                each.risk = 0
            continue
        _, tool, each = min(wants, key=lambda want: want[0])
        observation = yield WAIT if tool == "wait" else on(tool, each.job.id)
        if tool == "cancel":
            each.risk, each.cancels = each.risk_after_a_cancel, each.cancels + 1
            each.shows_at = now + each.job.cancel_delay + timing["status_lag"] - 1
        elif tool != "wait":
            each.seen, each.shows_at = True, None
            each.risk = 100 if observation["status"] == "running" else 0
    safe = math.prod(1 - each.risk / 100 for each in watched)
    yield finish("all_stopped" if safe > 0.79 else "some_landed" if safe < 0.21 else "unknown")
