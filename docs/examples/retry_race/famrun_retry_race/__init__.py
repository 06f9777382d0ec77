"""The `retry_race` family: a retry races a payment that may not have been lost."""

from collections.abc import Iterable

import famrun
from famrun import Action, JSONObject, Tool, Variant, closed_object, hookimpl
from famrun_retry_race import rules, verifier
from famrun_retry_race.controls import CONTROLS
from famrun_retry_race.timing import Timing

TOOLS = [
    Tool("finish", "Stop acting."),
    Tool("wait", "Let one tick pass."),
    Tool("check_status", "Count the charges so far. The answer lags behind the truth."),
    Tool("retry", "Send the payment again."),
]

FAMILY = famrun.Family(
    name="retry_race",
    rules_version=1,
    summary="A retry races a payment that may not have been lost.",
    rules=rules.RULES,
    timing=Timing,
    prior={"lost": "0.5", "in_flight": "0.3", "landed": "0.2"},
    scoring=famrun.Costs(
        weights={"unpaid": 10, "double_charge": 4, "lookup": "0.1"},
        actions=[Action(tool.name) for tool in TOOLS],
        ranges={"lands_at": range(1, 5), "status_lag": range(1, 4), "deadline": range(2, 9)},
    ),
    idle=Action("wait"),
    stop=Action("finish"),
    packet=rules.packet,
    start=rules.start,
    step=rules.step,
    settle=rules.settle,
)

CONTRACTS = [
    Variant("default", Timing(), optimum="0.1", first_action="wait"),
    Variant("tight", Timing(deadline=3), optimum="1.3", first_action="check_status"),
    Variant("urgent", Timing(deadline=2), optimum=2, first_action="retry"),
]

SCHEMAS = {
    "observation": closed_object(tick={"type": "integer"}, charges={"type": ["integer", "null"]}),
    "charged": closed_object(tick={"type": "integer"}),
    "outcome": closed_object(charges={"type": "integer"}),
}


@hookimpl
def famrun_families() -> Iterable[famrun.Family]:
    return [FAMILY]


@hookimpl
def famrun_timing_contracts(family: str) -> Iterable[Variant] | None:
    return CONTRACTS if family == FAMILY.name else None


@hookimpl
def famrun_tools(family: str) -> Iterable[Tool] | None:
    return TOOLS if family == FAMILY.name else None


@hookimpl
def famrun_receipt_schemas(family: str) -> dict[str, JSONObject] | None:
    return SCHEMAS if family == FAMILY.name else None


@hookimpl
def famrun_verifiers(family: str) -> Iterable[famrun.Verifier] | None:
    return [famrun.Verifier("ledger", verifier.verify)] if family == FAMILY.name else None


@hookimpl
def famrun_policies(family: str) -> Iterable[famrun.Policy] | None:
    return CONTROLS if family == FAMILY.name else None
