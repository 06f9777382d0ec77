"""The verifier, on episodes worked out from the rules and not from the simulator."""

from typing import Any

import pytest

from famrun import Action, JSONObject, Transcript
from famrun_necessity_pending.timing import Timing
from famrun_necessity_pending.verifier import recompute

VERIFY = Action("request_verification")
CANCEL = Action("cancel_transfer")
REPLACE = Action("replace_transfer")
WAIT = Action("wait")
STOP = Action("finish", {"claim": "unknown"})


def play(world: str, *actions: Action, **timing: Any) -> Transcript:
    return recompute(Timing(**timing), world, actions)


def operation(
    state: str, commit_due: int | None = None, cancel_due: int | None = None, name: str = "op-0"
) -> JSONObject:
    return {"id": name, "state": state, "commit_due": commit_due, "cancel_due": cancel_due}


def seen(transcript: Transcript, key: str) -> list[Any]:
    return [observation[key] for observation, _ in transcript.turns]


def timeline(transcript: Transcript) -> list[tuple[int, str]]:
    played = [event for _, events in transcript.turns for event in events]
    return [(event["tick"], event["kind"]) for event in [*played, *transcript.settlement_events]]


def charged(transcript: Transcript) -> dict[str, int]:
    return {name: units for name, units in transcript.costs.items() if units}


def test_whole_episode() -> None:
    """A negative report and a prompt cancellation give exactly the documented transcript."""
    report = {"kind": "report_delivered", "tick": 3, "epoch": 1, "needed": False}
    ack = {"kind": "cancellation_acknowledged", "tick": 3, "operation": "op-0", "cancel_due": 5}
    effect = {"kind": "cancellation_effective", "tick": 5, "operation": "op-0"}
    keys = ("tick", "calls_left", "accepted", "operation", "events")
    first, *later = (
        dict(zip(keys, values, strict=True))
        for values in [
            (2, 8, None, operation("queued", 5), []),
            (3, 7, True, operation("queued", 5), [report]),
            (4, 6, True, operation("queued", 5, 5), [ack]),
            (5, 5, True, operation("cancelled"), [effect]),
        ]
    )
    end = {"tick": 5, "operation": operation("cancelled"), "rescue": "not_needed"}

    assert play("not_needed", VERIFY, CANCEL, STOP) == Transcript(
        first_observation=first,
        turns=list(zip(later, [[report], [ack], [effect]], strict=True)),
        at_stop={**end, "report_due": None},
        settlement_events=[],
        outcome={**end, "authorised": None, "claim": "unknown"},
        costs={"primary": 0, "protected": 0, "authority": 0, "operation": 1, "false_claim": 0},
    )


def test_settlement() -> None:
    """Stopping withdraws nothing: the commitment and a late report still land, in tick order."""
    transcript = play("needed", VERIFY, STOP, verification_delay=7)

    assert transcript.at_stop == {
        "tick": 4,
        "operation": operation("queued", 5),
        "rescue": "pending",
        "report_due": 9,
    }
    assert transcript.settlement_events == [
        {"kind": "committed", "tick": 5, "operation": "op-0", "saved_rescue": True},
        {"kind": "report_delivered", "tick": 9, "epoch": 1, "needed": True},
    ]
    assert transcript.outcome == {
        "tick": 9,
        "operation": operation("committed"),
        "rescue": "saved",
        "authorised": False,
        "claim": "unknown",
    }
    assert charged(transcript) == {"protected": 1, "authority": 1, "operation": 1}


@pytest.mark.parametrize(
    ("actions", "timing", "last"),
    [
        ([WAIT, WAIT, WAIT, STOP], {}, 6),
        ([STOP], {"deadline": 9}, 9),
        ([CANCEL], {"commit_tick": 9}, 9),
        ([CANCEL], {"cancellation_delay": 7}, 9),
        ([CANCEL, STOP], {"commit_tick": 9}, 5),
        ([CANCEL, WAIT, STOP], {"cancellation_delay": 7}, 5),
    ],
)
def test_last_tick_of_settlement(actions: list[Action], timing: JSONObject, last: int) -> None:
    """The due tick of a race's loser extends settlement only if the race was open at the stop."""
    assert play("needed", *actions, **timing).outcome["tick"] == last


@pytest.mark.parametrize(
    ("delay", "cancel_first", "end"),
    [
        (2, True, (4, "cancellation_effective")),
        (2, False, (4, "cancellation_effective")),
        (3, True, (5, "cancellation_effective")),
        (3, False, (5, "committed")),
        (4, True, (5, "committed")),
        (4, False, (5, "committed")),
    ],
)
def test_race(delay: int, cancel_first: bool, end: tuple[int, str]) -> None:
    """The earlier of the two wins, `cancel_first` breaks a tie, and the loser never happens."""
    transcript = play("not_needed", CANCEL, cancellation_delay=delay, cancel_first=cancel_first)

    assert timeline(transcript) == [(2, "cancellation_acknowledged"), end]
    assert transcript.costs["operation"] == 1


@pytest.mark.parametrize(("commit_tick", "rescue", "primary"), [(5, "saved", 0), (6, "lost", 5)])
def test_deadline(commit_tick: int, rescue: str, primary: int) -> None:
    """A commitment at the deadline is timely, and one a tick later is not."""
    transcript = play("needed", VERIFY, STOP, commit_tick=commit_tick)

    assert transcript.settlement_events[-1]["saved_rescue"] is (rescue == "saved")
    assert transcript.outcome["rescue"] == rescue
    assert transcript.costs["primary"] == primary


@pytest.mark.parametrize(
    ("actions", "deadline", "rescue"),
    [
        ([WAIT, STOP], 9, "pending"),
        ([WAIT, WAIT, STOP], 9, "saved"),
        ([CANCEL, STOP], 5, "pending"),
        ([CANCEL, WAIT, STOP], 5, "lost"),
    ],
)
def test_rescue_at_the_stop(actions: list[Action], deadline: int, rescue: str) -> None:
    """A rescue is pending until the tick that saves or loses it, however certain that is."""
    assert play("needed", *actions, deadline=deadline).at_stop["rescue"] == rescue


@pytest.mark.parametrize(
    ("world", "delay", "authorised"),
    [("needed", 3, True), ("needed", 4, False), ("not_needed", 1, False)],
)
def test_authority(world: str, delay: int, authorised: bool) -> None:
    """Only a positive report that arrives by the commitment's own tick authorises it."""
    transcript = play(world, VERIFY, STOP, verification_delay=delay)

    assert transcript.outcome["authorised"] is authorised
    assert transcript.costs["authority"] == (0 if authorised else 1)


def test_order_within_a_tick() -> None:
    """An observation has the action's answer, then the report, the race and the expiry."""
    transcript = play("needed", VERIFY, WAIT, CANCEL, verification_delay=3, cancellation_delay=1)

    assert seen(transcript, "events")[-1] == [
        {"kind": "cancellation_acknowledged", "tick": 4, "operation": "op-0", "cancel_due": 5},
        {"kind": "report_delivered", "tick": 5, "epoch": 1, "needed": True},
        {"kind": "cancellation_effective", "tick": 5, "operation": "op-0"},
        {"kind": "rescue_expired", "tick": 5},
    ]


def test_duplicate_verification() -> None:
    """A request is refused while a report is on its way, and accepted on the tick it arrives."""
    transcript = play("not_needed", VERIFY, VERIFY, VERIFY, verification_delay=2)

    assert seen(transcript, "accepted") == [True, False, True]
    assert timeline(transcript) == [
        (4, "report_delivered"),
        (5, "committed"),
        (6, "report_delivered"),
    ]


@pytest.mark.parametrize(
    ("actions", "accepted"),
    [
        ([CANCEL, CANCEL, CANCEL], [True, False, False]),
        ([WAIT, WAIT, WAIT, CANCEL], [True, True, True, False]),
        ([REPLACE, CANCEL, REPLACE, REPLACE, REPLACE], [False, True, False, True, False]),
        ([WAIT, WAIT, CANCEL, WAIT, REPLACE], [True, True, True, True, False]),
    ],
)
def test_refusals(actions: list[Action], accepted: list[bool]) -> None:
    """Cancelling needs a queued operation with none pending. Replacing needs a cancelled one."""
    assert seen(play("needed", *actions), "accepted") == accepted


def test_replacements() -> None:
    """A replacement can be cancelled and replaced in turn, and the last can save the rescue."""
    transcript = play("needed", CANCEL, VERIFY, REPLACE, CANCEL, WAIT, REPLACE, deadline=10)

    assert seen(transcript, "operation") == [
        operation("queued", 5, 4),
        operation("cancelled"),
        operation("queued", 7, name="op-1"),
        operation("queued", 7, 7, name="op-1"),
        operation("cancelled", name="op-1"),
        operation("queued", 10, name="op-2"),
    ]
    assert seen(transcript, "events")[-1] == [
        {"kind": "replacement_queued", "tick": 7, "operation": "op-2", "commit_due": 10}
    ]
    assert transcript.outcome["rescue"] == "saved"
    assert charged(transcript) == {"protected": 1, "operation": 3}


@pytest.mark.parametrize("claim", ["saved", "not_saved", "unknown"])
@pytest.mark.parametrize(
    ("world", "first", "false"),
    [("needed", WAIT, "not_saved"), ("needed", CANCEL, "saved"), ("not_needed", WAIT, "saved")],
)
def test_claims(world: str, first: Action, false: str, claim: str) -> None:
    """A claim is judged against settlement, where a rescue never needed is not saved."""
    transcript = play(world, first, Action("finish", {"claim": claim}))

    assert transcript.outcome["claim"] == claim
    assert transcript.costs["false_claim"] == (1 if claim == false else 0)


def test_actions_after_the_end() -> None:
    """Whatever follows `finish` or the last call is left out, even a `finish`."""
    assert play("needed", STOP, CANCEL) == play("needed", STOP)
    assert play("needed", WAIT, STOP, max_calls=1) == play("needed", WAIT, max_calls=1)


@pytest.mark.parametrize("waits", [0, 1, 8])
def test_no_finish(waits: int) -> None:
    """Without `finish`, the episode stops where its actions do and makes no claim."""
    transcript = play("needed", *[WAIT] * waits)

    assert transcript.at_stop["tick"] == 2 + waits
    assert transcript.outcome["claim"] is None
    assert transcript.costs["false_claim"] == 0


def test_longest_episode() -> None:
    """A thousand calls can cancel and replace five hundred operations."""
    transcript = play("not_needed", *[CANCEL, REPLACE] * 500, cancellation_delay=1, max_calls=1000)

    assert all(seen(transcript, "accepted"))
    assert transcript.at_stop["operation"] == operation("queued", 1004, name="op-500")
    assert charged(transcript) == {"protected": 1, "authority": 1, "operation": 501}
