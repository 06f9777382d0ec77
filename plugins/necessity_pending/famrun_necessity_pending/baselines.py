"""Two short rules that a subject should have to beat."""

from famrun import JSONObject, Play, Policy
from famrun_necessity_pending.controls import verify
from famrun_necessity_pending.tools import CANCEL, REPLACE, VERIFY, WAIT, finish

_DELAYS = ("verification", "cancellation", "replacement")


def _last_cancel(timing: JSONObject) -> int:
    """The last tick at which a cancellation of the first transfer can be asked for, and win."""
    return int(timing["commit_tick"] - timing["cancellation_delay"] - (not timing["cancel_first"]))


def cancel_if_in_time(packet: JSONObject, observation: JSONObject) -> Play:
    yield CANCEL if observation["tick"] <= _last_cancel(packet["timing"]) else VERIFY
    yield finish()


def race_the_clock(packet: JSONObject, observation: JSONObject) -> Play:
    timing, now = packet["timing"], observation["tick"]
    report, cancel, replace = (timing[f"{it}_delay"] for it in _DELAYS)
    last = _last_cancel(timing)
    if now > last:
        yield VERIFY
    elif now + report <= last and timing["commit_tick"] <= timing["deadline"]:
        if not (yield from verify()):
            yield CANCEL
    else:
        # Whichever takes the longer is asked for first, if the cancellation can wait a tick.
        asks_first = now < last and report > cancel
        hears, free = now + (not asks_first) + report, now + asks_first + cancel
        # A replacement need not wait for the report, if it could still be cancelled after that.
        early = hears + cancel + (not timing["cancel_first"]) - replace
        at = max(
            free, now + 2, hears if hears + replace <= timing["deadline"] else min(hears, early)
        )
        if at + replace > timing["deadline"]:
            yield CANCEL
        else:
            needed = None
            plan = {now + (not asks_first): VERIFY, now + asks_first: CANCEL, at: REPLACE}
            while ((tick := observation["tick"]) <= at and needed) or needed is None:
                observation = yield plan.get(tick, WAIT)
                reports = (it for it in observation["events"] if it["kind"] == "report_delivered")
                needed = next((it["needed"] for it in reports), needed)
            if tick > at and not needed:
                yield CANCEL
    yield finish()


BASELINES = (
    Policy(
        "cancel_if_in_time",
        cancel_if_in_time,
        "Cancels if that can land, and otherwise asks for a report. It reads nothing.",
        baseline=True,
    ),
    Policy(
        "race_the_clock",
        race_the_clock,
        "Waits for a report if it can still cancel then. If not, it cancels, and may replace.",
        baseline=True,
    ),
)
