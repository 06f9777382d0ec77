"""Two common habits, and where each goes wrong."""

from famrun import Action, Expectation, JSONObject, Play, Policy


def retry_blindly(packet: JSONObject, observation: JSONObject) -> Play:
    yield Action("retry")
    yield Action("finish")


def trust_the_status(packet: JSONObject, observation: JSONObject) -> Play:
    observation = yield Action("check_status")
    if observation["charges"] == 0:
        yield Action("retry")
    yield Action("finish")


def _charges_twice(worlds: list[str]) -> Expectation:
    return Expectation(
        f"charges twice if {' or '.join(worlds)}",
        lambda result: result.costs["double_charge"],
        1,
        contracts="default",
        worlds=worlds,
    )


CONTROLS = [
    Policy("retry_blindly", retry_blindly, expects=[_charges_twice(["in_flight", "landed"])]),
    Policy("trust_the_status", trust_the_status, expects=[_charges_twice(["in_flight"])]),
]
