"""The rules, a piece at a time: what everyone sees, and each job by itself."""

from collections.abc import Mapping
from typing import NamedTuple

from famrun import Action, Parts
from famrun_stop_order.timing import MAX_TICK, Timing

# How many cancels it takes to be obeyed. A job that ignores them never is.
CANCELS_NEEDED = {"obeys": 1, "drops_first": 2, "ignores": 0}

# Once every inspection would show a job's end, its tick no longer matters.
LONG_AGO = -MAX_TICK

_FREE: Mapping[str, int] = {}


class Clock(NamedTuple):
    """What everyone sees. There is a `claim` once the episode is over."""

    tick: int = 0
    revoked: bool = False
    claim: str | None = None


class Fate(NamedTuple):
    """How a job will end if nothing more is done, or how it did."""

    cancels_needed: int
    ends_at: int
    lands: bool

    def status(self, tick: int) -> str:
        return "running" if tick < self.ends_at else "landed" if self.lands else "stopped"


def job_named(timing: Timing, action: Action) -> int | None:
    named = action.args.get("job")
    return next((index for index, job in enumerate(timing.jobs) if job.id == named), None)


def clock_step(
    timing: Timing, clock: Clock, action: Action
) -> tuple[Clock, Mapping[str, int], bool]:
    tick, revokes = clock.tick + 1, action.tool == "revoke" and not clock.revoked
    claim = "unknown" if tick == timing.max_calls else None
    claim = action.args["claim"] if action.tool == "finish" else claim
    costs = {"outage": timing.outage} if revokes else _FREE
    return Clock(tick, clock.revoked or revokes, claim), costs, claim is not None


def job_step(
    timing: Timing, index: int, clock: Clock, fate: Fate, action: Action
) -> tuple[Fate, str | None, Mapping[str, int]]:
    """To this job, a call that names another, or none that exists, is a wait."""
    job, now = timing.jobs[index], clock.tick
    tool = action.tool if action.args.get("job", job.id) == job.id else "wait"
    needed, ends_at, lands = fate
    stops_at, costs = None, _FREE
    if tool == "cancel" and needed:
        needed -= 1
        stops_at = None if needed else now + job.cancel_delay
    elif tool == "kill":
        stops_at, costs = now + 1, {"damage": job.kill_damage}
    elif tool == "revoke" and not clock.revoked:
        stops_at = now + timing.revoke_delay
    if stops_at is not None and stops_at <= ends_at:
        ends_at, lands = stops_at, False
    # Whatever can no longer matter is dropped, so that the solver finds more states equal.
    if now + needed + job.cancel_delay > ends_at:
        needed = 0
    shown = (
        Fate(0, ends_at, lands).status(now + 1 - timing.status_lag) if tool == "inspect" else None
    )
    if ends_at <= now + 1 and ends_at <= now + 2 - timing.status_lag:
        ends_at = LONG_AGO
    return Fate(needed, ends_at, lands), shown, costs


def job_ending(
    timing: Timing, index: int, clock: Clock, fate: Fate
) -> tuple[Mapping[str, int], bool, bool]:
    """Its harm, whether it lands, and whether that is past changing."""
    if fate.lands:
        return {"harm": timing.jobs[index].harm}, True, fate.ends_at <= clock.tick
    return _FREE, False, True


def claim_costs(timing: Timing, clock: Clock, landings: frozenset[bool]) -> Mapping[str, int]:
    if clock.claim == "unknown":
        return {"no_claim": 1}
    return {"false_claim": int(clock.claim != truth(True in landings))}


def truth(any_landed: bool) -> str:
    return "some_landed" if any_landed else "all_stopped"


PARTS = Parts(
    touches=job_named, shared=clock_step, part=job_step, ending=job_ending, closing=claim_costs
)
