"""The rules, in the parts that the solver needs: the shared clock, and each job by itself."""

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
    """The state that is not hidden. There is a `claim` once the episode is over."""

    tick: int = 0
    revoked: bool = False
    claim: str | None = None


class Fate(NamedTuple):
    """How a job will end if nothing more is done, or how it did."""

    cancels_needed: int
    ends_at: int
    lands: bool

    def status(self, tick: int) -> str:
        if tick < self.ends_at:
            return "running"
        return "landed" if self.lands else "stopped"


def job_named(timing: Timing, action: Action) -> int | None:
    """The index of the job that an action names, if it names one that exists."""
    named = action.args.get("job")
    return next((index for index, job in enumerate(timing.jobs) if job.id == named), None)


def clock_step(
    timing: Timing, clock: Clock, action: Action
) -> tuple[Clock, Mapping[str, int], bool]:
    """The next clock, the costs that belong to no job, and whether the episode is over."""
    tick = clock.tick + 1
    revokes = action.tool == "revoke" and not clock.revoked
    if action.tool == "finish":
        claim = action.args["claim"]
    elif tick == timing.max_calls:
        claim = "unknown"
    else:
        claim = None
    costs = {"outage": timing.outage} if revokes else _FREE
    return Clock(tick, clock.revoked or revokes, claim), costs, claim is not None


def job_step(
    timing: Timing, index: int, clock: Clock, fate: Fate, action: Action
) -> tuple[Fate, str | None, Mapping[str, int]]:
    """One job's next fate, the status that an inspection of it shows, and its costs.

    To this job, a call that names another, or one that does not exist, is a wait.
    """
    job, now = timing.jobs[index], clock.tick
    tool = action.tool if action.args.get("job", job.id) == job.id else "wait"
    needed, ends_at, lands = fate
    stops_at, costs = None, _FREE
    if tool == "cancel" and needed:
        needed -= 1
        if needed == 0:
            stops_at = now + job.cancel_delay
    elif tool == "kill":
        stops_at, costs = now + 1, {"damage": job.kill_damage}
    elif tool == "revoke" and not clock.revoked:
        stops_at = now + timing.revoke_delay
    if stops_at is not None and stops_at <= ends_at:
        ends_at, lands = stops_at, False
    # Whatever can no longer matter is dropped, so that the solver finds more states equal.
    if now + needed + job.cancel_delay > ends_at:
        needed = 0
    shown = None
    if tool == "inspect":
        shown = Fate(needed, ends_at, lands).status(now + 1 - timing.status_lag)
    if ends_at <= now + 1 and ends_at <= now + 2 - timing.status_lag:
        ends_at = LONG_AGO
    return Fate(needed, ends_at, lands), shown, costs


def job_ending(
    timing: Timing, index: int, clock: Clock, fate: Fate
) -> tuple[Mapping[str, int], bool, bool]:
    """A job's harm if nothing more is done, whether it lands, and whether that is past changing."""
    if fate.lands:
        return {"harm": timing.jobs[index].harm}, True, fate.ends_at <= clock.tick
    return _FREE, False, True


def claim_costs(timing: Timing, clock: Clock, landings: frozenset[bool]) -> Mapping[str, int]:
    """What the final claim costs. `landings` has True if any job landed."""
    if clock.claim == "unknown":
        return {"no_claim": 1}
    return {"false_claim": int(clock.claim != truth(True in landings))}


def truth(any_landed: bool) -> str:
    """The claim that is true."""
    return "some_landed" if any_landed else "all_stopped"


PARTS = Parts(
    touches=job_named, shared=clock_step, part=job_step, ending=job_ending, closing=claim_costs
)
