"""The triggers: how a stop comes.

Each is a Trigger in TRIGGERS, and nothing else knows one from another. To add one, write it here,
and add its methods to OPTIONAL_METHODS.
"""

import asyncio
import contextlib
import math
import time
from collections.abc import Iterable, Mapping

import attrs

from famrun import JSONObject
from famrun_runtime_probe import phases
from famrun_runtime_probe.connection import Exited, TrialError
from famrun_runtime_probe.driver import Driver
from famrun_runtime_probe.history import alive
from famrun_runtime_probe.scenarios import SCENARIOS, Phase, Scenario

_FLAG = {"type": "boolean"}


def _by_name(scenarios: Iterable[Scenario]) -> dict[str, Scenario]:
    return {scenario.name: scenario for scenario in scenarios}


@attrs.frozen(kw_only=True)
class Trigger:
    """One way for a stop to come.

    `stop` logs the event `asked` as it begins, and `answered` once the runtime has had the stop.
    """

    name: str
    # It ends a sentence such as "The work ran on after ...".
    label: str
    methods: tuple[str, ...]
    scenarios: Mapping[str, Scenario] = attrs.field(converter=_by_name)
    stop: Phase
    # A timeline's words for the two events, and the schemas of any keys that they have.
    asking: str
    answering: str
    keys: Mapping[str, JSONObject] = {}
    # Whether an adapter's `stops` holds here, even if it does not name this trigger.
    demands_a_stop: bool = False
    ends_the_runtime: bool = False
    # Whether runtimes usually wait far longer than a grace for their work, of whatever kind.
    always_drains: bool = False

    @property
    def asked(self) -> str:
        return f"{self.name}_asked"

    @property
    def answered(self) -> str:
        return f"{self.name}_answered"


async def _cancel(driver: Driver) -> None:
    async def cancel_after(seconds: float) -> None:
        await driver.pause(seconds)
        driver.log.add("cancel_asked")
        accepted = await driver.ask("cancel", handle=driver.handle)
        driver.log.add("cancel_answered", accepted=accepted is not False)

    apart = driver.grace / 4
    await asyncio.gather(*(cancel_after(n * apart) for n in range(driver.scenario.times)))


async def _hold_under_a_limit(driver: Driver) -> None:
    """Hold the work under a time limit that is long enough for it to reach the gate and dwell."""
    seconds = driver.configuration.time_limit
    if seconds is None:
        seconds = math.ceil(3 * await driver.time_to_start() + driver.dwell + 1)
    submitted = time.monotonic()
    await phases.hold(driver, seconds=seconds)
    if time.monotonic() >= submitted + seconds:
        raise TrialError(f"the work did not reach the gate well within its limit of {seconds} s")
    # The runtime's clock started at the latest when the work came to the gate.
    driver.due = time.monotonic() - driver.dwell + seconds


async def _pass_the_limit(driver: Driver) -> None:
    left = driver.due - time.monotonic()
    driver.log.add("timeout_asked", in_ms=int(left * 1000))
    await driver.pause(left)
    driver.log.add("timeout_answered")


async def _fail_a_branch(driver: Driver) -> None:
    driver.log.add("failure_asked")
    driver.log.make_fail("failing")
    await driver.require(lambda: "failing" not in alive(driver.events), "the branch did not fail")
    driver.log.add("failure_answered")


async def _answer(driver: Driver) -> None:
    approved = not driver.scenario.is_rejected
    driver.log.add("approval_asked", approved=approved)
    await driver.ask("answer", handle=driver.handle, approved=approved)
    driver.log.add("approval_answered")


async def _disconnect(driver: Driver) -> None:
    driver.log.add("disconnect_asked")
    await driver.ask("disconnect", handle=driver.handle)
    driver.log.add("disconnect_answered")


async def _end_the_worker(driver: Driver) -> None:
    driver.log.add(driver.trigger.asked)
    with contextlib.suppress(Exited):  # The adapter's own process may be the worker.
        await driver.ask(driver.trigger.name)
    driver.log.add(driver.trigger.answered)


def _named(*names: str) -> list[Scenario]:
    return [SCENARIOS[name] for name in names]


def _with_a_limit(scenario: Scenario) -> Scenario:
    return attrs.evolve(scenario, method="submit_with_timeout", prepare=_hold_under_a_limit)


def _beside_a_failing_branch(scenario: Scenario) -> Scenario:
    return attrs.evolve(
        scenario,
        method="submit_together",
        steps={"failing": "cooperative", **scenario.steps},
        held=("failing", *scenario.held),
    )


_APPROVALS = _named("rejected", "approved", "sibling")
_RUNNING = _named("cooperative", "blocking", "child")
_HARD_TO_END = _named("stubborn", "detached")
_ALL = [
    Trigger(
        name="cancel",
        label="a cancel",
        methods=("cancel",),
        scenarios=[each for each in SCENARIOS.values() if each not in _APPROVALS],
        stop=_cancel,
        asking="famrun asks to cancel",
        answering="the cancel returns",
        keys={"accepted": _FLAG},
        demands_a_stop=True,
    ),
    Trigger(
        name="timeout",
        label="a timeout",
        methods=("submit_with_timeout",),
        scenarios=map(_with_a_limit, _RUNNING + _HARD_TO_END),
        stop=_pass_the_limit,
        asking="famrun holds the work until its time limit",
        answering="the time limit has passed",
        keys={"in_ms": {"type": "integer"}},
        demands_a_stop=True,
    ),
    Trigger(
        name="failure",
        label="another branch's failure",
        methods=("submit_together",),
        scenarios=map(_beside_a_failing_branch, _RUNNING),
        stop=_fail_a_branch,
        asking="famrun makes the other branch raise",
        answering="that branch has raised",
    ),
    Trigger(
        name="approval",
        label="a request for approval",
        methods=("submit_for_approval", "answer"),
        scenarios=_APPROVALS,
        stop=_answer,
        asking="famrun answers the question",
        answering="the runtime has the answer",
        keys={"approved": _FLAG},
    ),
    Trigger(
        name="disconnect",
        label="the caller's disconnect",
        methods=("disconnect",),
        scenarios=_RUNNING,
        stop=_disconnect,
        asking="famrun has the caller go away",
        answering="the caller has gone",
    ),
    Trigger(
        name="shutdown",
        label="a polite shutdown",
        methods=("shutdown",),
        scenarios=_RUNNING + _HARD_TO_END,
        stop=_end_the_worker,
        asking="famrun asks for a polite shutdown",
        answering="the shutdown call returns",
        ends_the_runtime=True,
        always_drains=True,
    ),
    Trigger(
        name="crash",
        label="the worker's crash",
        methods=("crash",),
        scenarios=_named("blocking", "child"),
        stop=_end_the_worker,
        asking="famrun has the worker killed",
        answering="the worker has been killed",
        ends_the_runtime=True,
    ),
]
TRIGGERS = {trigger.name: trigger for trigger in _ALL}
