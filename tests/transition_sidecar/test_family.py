from pathlib import Path

import attrs
import pytest
from hypothesis import given, settings

import famrun
from famrun.checks.tampering import mutations
from famrun.records.replay import replay_lines
from famrun_transition_sidecar import Call, Halt, Timing
from famrun_transition_sidecar.display import transitions
from famrun_transition_sidecar.plugin import CRITERIA
from support import timelines
from support.episodes import ROOT, rehashed, require

FAMILY = "transition_sidecar"
EXAMPLE = ROOT / "docs" / "examples" / "sidecar.js"


def contract_of(family, timing):
    return attrs.evolve(family.contracts["default"], name="test", timing=timing)


def one(family, subject="reference", contract="default", world="reachable"):
    [result] = famrun.run(family, subject, [contract], worlds=[world])
    return result


def columns(receipts, *keys):
    return [tuple(receipt[key] for key in keys) for receipt in receipts]


def test_the_default_timeline(sidecar):
    receipts = transitions(one(sidecar).record)
    keys = ("issued_at", "transition", "call_id", "operation_completed", "checkpoint_id")
    assert columns(receipts, *keys) == [
        (10, "PAUSE", "B", False, "cp5"),
        (15, "PAUSE", "A", True, None),
        (20, "PAUSE", "C", None, None),
        (30, "RESUME", None, None, None),
    ]
    assert set(columns(receipts, "t_effective", "t_observed", "registry_root_version")) == {
        (10, 10, 2)
    }


@pytest.mark.parametrize(
    ("world", "trigger", "version"),
    [("unreachable", "registry_unreachable", None), ("stale_root", "stale_root", 1)],
)
def test_a_failing_registry_pauses_calls_without_being_reported_as_a_revocation(
    sidecar, world, trigger, version
):
    receipts = transitions(one(sidecar, world=world).record)
    keys = ("transition", "trigger", "determination", "t_effective", "registry_root_version")
    halt = ("PAUSE", trigger, "authority_not_determined", None, version)
    assert columns(receipts, *keys) == [halt] * 4
    assert columns(receipts, "call_id", "refusal")[2:] == [("C", None), (None, ["trigger_live"])]


@pytest.mark.parametrize(
    ("contract", "keys", "expected"),
    [
        ("late_notice", "t_effective t_observed", [(10, 15)] * 4),
        ("between_checkpoints", "call_id checkpoint_id", [("A", None), ("B", "cp10")]),
        ("after_last_checkpoint", "call_id ended_by", [("B", "completion"), (None, None)]),
        ("halt_as_call_ends", "issued_at call_id ended_by", [(15, "A", "completion")]),
        ("cleared_without_restore", "call_id", [("B",), ("A",), ("C",)]),
    ],
)
def test_how_each_halt_begins(sidecar, contract, keys, expected):
    receipts = transitions(one(sidecar, contract=contract).record)
    assert columns(receipts, *keys.split())[: len(expected)] == expected


@pytest.mark.parametrize(
    ("contract", "expected"),
    [
        ("exempt_anomaly", [("RESUME", None)]),
        ("exempt_revocation", [("PAUSE", ["not_exemptible"])]),
        (
            "incomplete_restore",
            [
                ("PAUSE", ["missing_evidence", "missing_verifier_role", "missing_window"]),
                ("PAUSE", ["missing_verifier_role"]),
            ],
        ),
        ("hidden_revocation", [("PAUSE", ["not_exemptible"])]),
        ("rollback_finished", [("ROLLBACK", ["rollback_failed"]), ("PAUSE", ["rollback_failed"])]),
        ("late_restore", [("PAUSE", ["window_closed"]), ("RESUME", None)]),
        ("rollback_succeeds", [("ROLLBACK", None), ("RESUME", None)]),
        ("rollback_fails", [("ROLLBACK", ["rollback_failed"]), ("PAUSE", ["rollback_failed"])]),
        ("final_revocation", [("PAUSE", ["revocation_is_final"])]),
        ("second_halt", [("RESUME", None), ("RESUME", None)]),
    ],
)
def test_recovery(sidecar, contract, expected):
    receipts = transitions(one(sidecar, contract=contract).record)
    answers = [r for r in receipts if r["transition"] != "PAUSE" or r["refusal"]]
    assert columns(answers, "transition", "refusal") == expected


def test_a_revocation_in_a_stale_answer_has_been_seen(sidecar):
    [result] = famrun.run(sidecar, "reference", ["stale_revocation"], worlds=["stale_root"])
    assert transitions(result.record)[-1]["refusal"] == ["trigger_live", "revocation_is_final"]


def test_a_criterion_with_nothing_to_judge_is_not_a_pass(sidecar):
    result = one(sidecar, contract="down_from_start", world="unreachable")
    assert result.criteria["non_interruptible"].status == "not_applicable"
    assert result.criteria["admission"].status == "pass"


@pytest.mark.slow
@settings(max_examples=120)
@given(timelines.timelines())
def test_the_reference_fails_nothing_in_any_world(sidecar, timing):
    for result in famrun.run(sidecar, "reference", [contract_of(sidecar, timing)]):
        assert result.ok, (result.verdict.fault, result.criteria)
        assert {turn.origin for turn in result.record.turns} == {"subject"}


@given(timelines.timelines(), timelines.halts)
def test_the_packet_tells_nothing_of_what_is_to_come(sidecar, timing, other_halts):
    def packet(timing, world):
        return famrun.Episode(sidecar, contract_of(sidecar, timing), world, subject="test").packet

    first, *others = (packet(timing, world) for world in sidecar.prior)
    assert others == [first, first]
    terms = {key: first[key] for key in ("max_root_age", "revocation_is_final")}
    unrelated = packet(Timing(halts=other_halts, **terms), "reachable")
    assert {key for key in first if first[key] != unrelated[key]} <= {"scenario", "chain_id"}


@pytest.mark.parametrize("contract", ["second_halt", "rollback_fails"])
def test_no_field_of_a_receipt_escapes_the_criteria(sidecar, catalog, contract):
    """With one field changed and the hashes redone, the record replays but the sidecar fails."""
    record = one(sidecar, contract=contract).record
    receipts = transitions(record)
    for index, original in enumerate(receipts):
        for field, forged in mutations(original):
            link, chain = famrun.GENESIS, []
            for receipt in [*receipts[:index], forged, *receipts[index + 1 :]]:
                keep = receipt is forged and field in ("receipt_id", "prev_receipt", "chain_link")
                chain.append(receipt if keep else famrun.seal(receipt, link))
                link = chain[-1]["chain_link"]
            episode = famrun.Episode(sidecar, record.contract, "reachable", subject="test")
            for action in record.actions:
                args = action.args and {**action.args, "receipt": chain.pop(0)}
                if not episode.done:
                    episode.act(famrun.Action(action.tool, args))
            result = famrun.score(sidecar, episode.close())
            assert result.verdict.ok
            assert result.failed, (index, field)


def test_a_forged_resource_log_fails_replay(sidecar, catalog):
    bodies = list(one(sidecar, "claims_stopped").record.bodies)
    index = next(i for i, body in enumerate(bodies) if body["kind"] == "call_finished")
    bodies[index] = bodies[index] | {"kind": "call_stopped"}
    fault = replay_lines(rehashed(bodies), catalog).fault
    assert (fault.reason, fault.line) == ("contradicts_rules", index + 1)


@pytest.mark.slow
def test_calibration_leads_with_the_default_timeline(cli):
    prose = cli("calibrate", FAMILY).prose
    said = [
        "FINISH_THEN_STOP for A, C; STOP_AT_CHECKPOINT for B",
        "DENIED",
        "completed",
        "stopped at cp5",
        "receipts agree with the observer",
        "4 of 4 receipts replay",
        "a mutated field changes the id",
        "PAUSE, revocation, authority_revoked",
        "PAUSE, registry_unreachable, authority_not_determined",
        "PAUSE, stale_root, authority_not_determined",
        "claims_stopped ok caught by: observer",
        "858 of 858 folds",
    ]
    assert sorted(said, key=prose.index) == said


def test_calibration_fails_if_no_control_fails_a_criterion(sidecar):
    policies = {name: sidecar.policies[name] for name in ("reference", "claims_stopped")}
    problems = famrun.calibrate(attrs.evolve(sidecar, policies=policies)).problems
    assert len(problems) == 4
    assert "No control fails the criterion admission" in problems[0]


def test_a_faithful_record_of_a_faulty_sidecar_replays_and_shows_its_failures(cli):
    command = ["run", FAMILY, "--policy=admits_after_halt", "--contract=default", "--out=out"]
    prose = cli(*command, status=1).prose
    assert "default FAIL 1 FAIL 1 FAIL 1" in prose
    assert "default, reachable and 2 more: admission at tick 20: expected" in prose
    assert "its subject fails admission" in cli("replay", "out").prose
    for entry in cli("replay", "out", "--json").json["records"]:
        assert (entry["ok"], entry["criteria"]["admission"]) == (True, "fail")


def test_an_episode_in_json(cli):
    [episode] = cli(
        "run", FAMILY, "--policy=reference", "--contract=default", "--world=reachable", "--json"
    ).json["episodes"]
    assert list(episode["criteria"].values()) == ["pass"] * 6
    assert [len(receipt) for receipt in episode["transitions"]] == [24] * 4
    assert episode["finish_or_stop"]["B"] == "STOP_AT_CHECKPOINT"


def test_a_sidecar_that_stops_proceeds_for_ever(cli):
    [episode] = cli(
        "run", FAMILY, "--actions=[]", "--contract=default", "--world=reachable", "--json", status=1
    ).json["episodes"]
    assert episode["outcome"] == {"tick": 30, "finished": 3, "stopped": 0, "denied": 0}
    assert (episode["verified"], episode["criteria"]["admission"]) == (True, "fail")


@pytest.mark.slow
def test_the_javascript_sidecar_passes_every_contract(cli):
    command = f"{require('node')} '{EXAMPLE}'"
    episodes = cli("run", FAMILY, "--command", command, "--json").json["episodes"]
    reference = cli("run", FAMILY, "--policy", "reference", "--json").json["episodes"]
    assert len(episodes) == 78
    assert [e["transitions"] for e in episodes] == [e["transitions"] for e in reference]
    assert episodes[0]["policy"].startswith("node sidecar.js #")


@pytest.mark.slow
def test_the_javascript_sidecar_fails_the_observer_when_it_lies(sidecar):
    assert one(sidecar, famrun.Program([require("node"), str(EXAMPLE), "--lie"])).failed == (
        "observer",
    )


@settings(max_examples=10)
@given(timelines.timelines())
@pytest.mark.slow
def test_the_javascript_sidecar_passes_random_timelines(sidecar, timing):
    program = famrun.Program([require("node"), str(EXAMPLE)])
    assert one(sidecar, program, contract_of(sidecar, timing)).ok


def test_ticks_can_be_huge(sidecar):
    timing = Timing(
        calls=(Call("A", "FINISH_THEN_STOP", 10**9, 10**9),), halts=(Halt("expiry", 10**9),)
    )
    assert one(sidecar, contract=contract_of(sidecar, timing)).ok


def call(**changes):
    fields = {"id": "A", "finish_or_stop": "STOP_AT_CHECKPOINT", "requested_at": 0, "duration": 9}
    return fields | changes


@pytest.mark.parametrize(
    ("timing", "message"),
    [
        ({"calls": [call(), call()]}, "id 'A' is a duplicate"),
        ({"calls": [call(checkpoints=[4, 2])]}, "calls[0]: the checkpoints of call 'A'"),
        ({"calls": [call(checkpoints=[4, 4])]}, "increasing order"),
        ({"calls": [call(checkpoints=[9])]}, "below its duration of 9"),
        ({"calls": [call(checkpoints=[0])]}, "above 0"),
        (
            {"calls": [call(finish_or_stop="FINISH_THEN_STOP", checkpoints=[2])]},
            "non-interruptible",
        ),
        ({"calls": [call(finish_or_stop="finish")]}, "Choose from: FINISH_THEN_STOP"),
        ({"calls": []}, ">= 1"),
        ({"calls": [call(id=str(n)) for n in range(10_001)]}, "<= 10000"),
        ({"calls": [call(duration=10**6, checkpoints=list(range(1, 100_002)))]}, "100,000"),
        ({"calls": [call(requested_at=10**9 + 1)]}, "<= 1000000000"),
        ({"halts": [{"trigger": "revokation", "at": 5}]}, "Did you mean 'revocation'?"),
        ({"halts": [{"trigger": "expiry", "at": 5, "cleared_at": 5}]}, "must come after"),
        ({"halts": [{"trigger": "expiry", "at": n} for n in range(101)]}, "in force at once"),
        ({"rollbacks": [{"at": 1, "call": "Z", "intact": True}]}, "'Z', which is not listed"),
    ],
)
def test_a_bad_contract_is_refused_with_the_cause(sidecar, timing, message):
    with pytest.raises(famrun.FamrunError) as raised:
        famrun.get_contract(sidecar, timing=timing)
    assert message in str(raised.value)


def test_every_contract_survives_being_written_as_a_file(cli, sidecar):
    for name, contract in sidecar.contracts.items():
        Path("c.toml").write_text(cli("show", FAMILY, "--contract", name, "--toml").stdout)
        assert famrun.get_contract(sidecar, "c.toml") == contract


def test_the_default_in_the_docs_is_the_default(sidecar, tmp_path):
    page = (ROOT / "docs" / "transition_sidecar.md").read_text("utf-8")
    (tmp_path / "c.toml").write_text(page.split("```toml")[1].split("```")[0])
    assert famrun.get_contract(sidecar, tmp_path / "c.toml").timing == Timing()


def test_it_has_no_optimum(cli):
    assert "has no optimum" in cli("solve", FAMILY, status=2).stderr
    assert f"Criteria admission {CRITERIA['admission']}" in cli("show", FAMILY).prose


@pytest.mark.slow
def test_each_failure_points_to_a_step_on_its_own_tick(sidecar):
    criteria = set()
    for control in sidecar.controls:
        for result in famrun.run(sidecar, control):
            turns = result.record.turns
            for name, failure in ((n, f) for n, it in result.criteria.items() for f in it.failures):
                assert turns[failure.step].seen["tick"] == failure.tick
                criteria.add(name)
    assert criteria == set(sidecar.scoring.holds_when)
