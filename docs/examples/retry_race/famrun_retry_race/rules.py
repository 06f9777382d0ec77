"""The simulator."""

import attrs

from famrun import Action, JSONObject, Settlement, Step
from famrun_retry_race.timing import Timing

RULES = """\
At tick 0 a payment call timed out. It was lost, or it is in_flight and charges the customer at
tick lands_at, or it landed and charged them at tick 0. Every action takes one tick. The episode
stops at finish or after max_calls actions, and whatever is on its way still lands.

check_status, submitted at tick t, counts the charges made up to tick t + 1 - status_lag. retry,
submitted at tick t, charges the customer at t + retry_delay. Only the first retry does anything.

Minimise the expected loss, which is each cost times its weight. unpaid: 1 if there is no charge by
tick deadline. double_charge: 1 if there are two charges. lookup: 1 for each check_status."""


@attrs.frozen
class State:
    tick: int
    charges: tuple[int, ...]  # The tick of each charge, past or future.
    retried: bool = False


def packet(timing: Timing) -> JSONObject:
    return {"timing": attrs.asdict(timing)}


def start(timing: Timing, world: str) -> tuple[State, JSONObject]:
    charges = {"lost": (), "in_flight": (timing.lands_at,), "landed": (0,)}[world]
    return State(0, charges), {"tick": 0, "charges": None}


def step(timing: Timing, state: State, action: Action) -> Step:
    if action.tool == "retry" and not state.retried:
        state = State(state.tick, (*state.charges, state.tick + timing.retry_delay), retried=True)
    state = attrs.evolve(state, tick=state.tick + 1)
    events = [{"kind": "charged", "tick": at} for at in state.charges if at == state.tick]
    looked = action.tool == "check_status"
    visible = sum(at <= state.tick - timing.status_lag for at in state.charges)
    observation = {"tick": state.tick, "charges": visible if looked else None}
    done = action.tool == "finish" or state.tick == timing.max_calls
    return Step(state, observation, events, {"lookup": int(looked)}, done)


def settle(timing: Timing, state: State) -> Settlement:
    events = [{"kind": "charged", "tick": at} for at in sorted(state.charges) if at > state.tick]
    costs = {
        "unpaid": int(all(at > timing.deadline for at in state.charges)),
        "double_charge": int(len(state.charges) == 2),
    }
    return Settlement(events, costs, outcome={"charges": len(state.charges)})
