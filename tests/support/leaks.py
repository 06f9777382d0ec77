"""A second family of parts, unlike stop_order: it pays by the tick, and has three kinds of mark.

Pipes may drip or burst. One can be mended, or tested, which drains it for that tick. The mains can
be turned off for a tick.
"""

from types import SimpleNamespace

import attrs

import famrun
from famrun import Action, Costs, Family, Parts, Settlement, Step, Tool, closed_object

FLOW = {"sound": 0, "drips": 1, "burst": 3}
WAIT, LEAVE, MAINS = Action("wait"), Action("leave"), Action("mains")


@attrs.frozen
class Timing:
    sizes: tuple[int, ...] = (1, 2)
    ticks: int = 4


def touches(timing, action):
    return action.args.get("pipe") if action.args.get("pipe", 9) < len(timing.sizes) else None


def shared(timing, tick, action):
    return tick + 1, {"outage": int(action == MAINS)}, action == LEAVE or tick + 1 == timing.ticks


def part(timing, index, tick, way, action):
    ours = touches(timing, action) == index
    if ours and action.tool == "mend":
        return "sound", None, {"labour": 1}
    water = 0 if action == MAINS or ours else FLOW[way] * timing.sizes[index]
    return way, (way != "sound" if ours else None), {"water": water}


def ending(timing, index, tick, way):
    return {"water": FLOW[way] * timing.sizes[index] * (timing.ticks - tick)}, way, way == "sound"


def closing(timing, tick, marks):
    return {"complaints": len(marks - {"sound"})}


def step(timing, state, action):
    tick, costs, done = shared(timing, state[0], action)
    moved = [part(timing, index, state[0], way, action) for index, way in enumerate(state[1])]
    costs |= {name: sum(own.get(name, 0) for *_, own in moved) for name in ("water", "labour")}
    wet = next((seen for _, seen, _ in moved if seen is not None), None)
    return Step((tick, tuple(way for way, *_ in moved)), {"wet": wet}, (), costs, done)


def settle(timing, state):
    water = sum(ending(timing, n, state[0], way)[0]["water"] for n, way in enumerate(state[1]))
    return Settlement([], {"water": water, **closing(timing, state[0], set(state[1]))}, {})


PARTS = Parts(touches=touches, shared=shared, part=part, ending=ending, closing=closing)


def leaks(parts=PARTS):
    def actions(timing):
        pipes = range(len(timing.sizes))
        return [
            LEAVE,
            *(Action(t, {"pipe": n}) for t in ("test", "mend") for n in pipes),
            MAINS,
            WAIT,
        ]

    ways = {"burst": "0.1", "drips": "0.3", "sound": "0.6"}
    weights = {"water": 1, "labour": 3, "outage": 2, "complaints": "1/3"}
    family = Family(
        name="leaks",
        rules_version=1,
        summary="Pipes leak.",
        rules="Mend them.",
        timing=Timing,
        worlds=lambda timing: {f"pipe {n}": ways for n in range(len(timing.sizes))},
        scoring=Costs(weights=weights, actions=actions, parts=parts),
        idle=WAIT,
        stop=LEAVE,
        packet=lambda timing: {"timing": attrs.asdict(timing)},
        start=lambda timing, world: ((0, tuple(world.split("-"))), {"wet": None}),
        step=step,
        settle=settle,
    )
    pipe = closed_object(pipe={"type": "integer", "minimum": 0})
    tools = [Tool(name, name, pipe) for name in ("test", "mend")]
    tools += [Tool(action.tool, action.tool) for action in (WAIT, LEAVE, MAINS)]
    schemas = {"observation": closed_object(wet={}), "outcome": closed_object()}

    def own(value):
        return famrun.hookimpl(lambda family: value if family == "leaks" else None)

    plugin = SimpleNamespace(
        famrun_families=famrun.hookimpl(lambda: [family]),
        famrun_timing_contracts=own([famrun.Variant("default", Timing())]),
        famrun_tools=own(tools),
        famrun_receipt_schemas=own(schemas),
    )
    return famrun.load_catalog({"leaks": plugin}).family("leaks")
