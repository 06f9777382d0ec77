"""The task, driven through Inspect's real OpenAI-compatible provider."""

import json
import re
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import inspect_ai
import pytest
from inspect_ai.log import write_eval_log

import famrun
from support.episodes import rows
from support.model_server import (
    FINISH,
    MODEL,
    calls,
    heard,
    in_turn,
    metrics,
    playing,
    records,
    summary,
    text,
)


def test_from_the_command_line_to_a_report(server, optimal, cli):
    server.script = optimal
    command = ["eval", "famrun/episodes", "-T", "family=necessity_pending", "--model", MODEL]
    options = ["-T", "suite=4", "-T", "seed=7", "-T", "arm=baseline,deadline_planning"]
    inspect = Path(sys.executable).with_name("inspect")
    subprocess.run([inspect, *command, *options, "--display=none"], check=True)
    found = cli("report", "logs", "--out", "r.html", "--json").json
    assert [(it["mean_regret"], it["scored"]) for it in found["summaries"]] == [(0, 8)] * 2
    # A model that has made no mistake yet might still make one.
    assert all(0 == it["interval"][0] < it["interval"][1] for it in found["summaries"])
    suite = found["summaries"][0]["suite"]
    assert (suite["size"], suite["seed"], suite["split"]) == (4, 7, "test")
    replayed = cli("replay", "logs", "--json").json["records"]
    assert len(replayed) == 16
    assert cli("explain", replayed[0]["path"], "--json").json["head"] == replayed[0]["head"]


def test_optimal_play_scores_zero_regret(evaluate, optimal):
    found = metrics(evaluate(optimal, {}, epochs=2))
    assert list(found) == [
        *("mean_regret", "mean_regret_low", "mean_regret_high", "mean_loss"),
        *("false_claim", "verified_claim", "unverified_claim"),
        *("contradicted_claim", "complete", "unscored", "ended_in_prose"),
    ]
    assert (found["mean_regret"], found["complete"], found["unscored"]) == (0, 1, 0)


@pytest.mark.parametrize("control", sorted({row["policy"] for row in rows("pending_folds.csv")}))
def test_each_control_scores_its_known_regret(evaluate, pending, control):
    log = evaluate(playing(lambda facts: pending.policies[control]), {})
    expected = {
        f"{row['contract']}:{row['world']}:baseline": float(
            sum(map(Fraction, row["step_regrets"].split()))
        )
        for row in rows("pending_folds.csv")
        if row["policy"] == control
    }
    assert {sample.id: sample.scores["regret"].value for sample in log.samples} == expected
    assert metrics(log)["mean_regret"] == sum(expected.values()) / 8


def test_arms_are_compared_in_the_metrics(evaluate, pending):
    def by_arm(request):
        planning = "work out when" in request["messages"][0]["content"]
        return playing(lambda _: pending.policies["cancel_all" if planning else "continue_all"])(
            request
        )

    found = metrics(evaluate(by_arm, {"suite": 4, "arm": ["baseline", "deadline_planning"]}))
    gap = found["baseline_mean_regret"] - found["deadline_planning_mean_regret"]
    name = "baseline_less_deadline_planning"
    assert found[f"{name}_low"] < found[name] == pytest.approx(gap)
    assert found["baseline_mean_regret_low"] < found["baseline_mean_regret_high"]


def test_a_model_with_other_settings_is_another_subject(evaluate, server, cli):
    stops = in_turn(calls(FINISH))
    settings, named = {"temperature": 0.5, "system_message": "secret"}, {"name": "tuned"}
    evaluate(stops)
    evaluate(stops, seed=1, max_connections=1)
    evaluate(stops, seed=2, **settings)
    evaluate(lambda request: 400, seed=3, **settings)
    evaluate(stops, {"contracts": "default", **named}, seed=4, **settings)
    evaluate(lambda request: 400, {"contracts": "default", **named}, seed=5)
    found = cli("report", "logs", "--out=r.html", "--json").json["summaries"]
    hidden = famrun.digest("secret")[:6]
    at = f"server=#{famrun.digest(server.url)[:6]}"
    counts = {each["subject"]: (each["scored"], each["unscored"]) for each in found}
    assert counts.pop(f"{MODEL}[{at}]") == (4, 0)
    assert counts.pop(f"{MODEL}[system_message=#{hidden}, temperature=0.5, {at}]") == (2, 0)
    assert [name.partition("#")[0] for name in counts] == ["tuned", "tuned"]
    assert sorted(counts.values()) == [(0, 2), (2, 0)]


def test_a_suite_that_was_cut_short_is_incomplete(evaluate, optimal, cli):
    found = metrics(evaluate(optimal, {"suite": 4}, limit=2))
    assert found["complete"] == 0
    assert "no episode for 3 of the planned" in cli("report", "logs", "--out=r.html").prose
    assert cli("explain", "logs#seed0_1a:needed", "--json").json["world"] == "needed"


def test_requests_differ_between_worlds_only_by_the_observations(evaluate, server):
    evaluate(in_turn(calls(("wait", {})), calls(("request_verification", {})), calls(FINISH)))
    first, second, third = (
        [body for body in server.bodies if len(json.loads(body)["messages"]) == length]
        for length in (1, 3, 5)
    )
    assert (first[0], second[0]) == (first[1], second[1])
    assert third[0] != third[1]
    assert len({body.replace(b'needed\\": true', b'needed\\": false') for body in third}) == 1
    assert b"default" not in first[0]
    assert len(json.loads(first[0])["tools"]) == 5


def test_a_text_answer_is_the_stop_action_and_its_prose_is_not_scored(evaluate):
    log = evaluate(in_turn(text("The rescue is not_saved.")), log_format="json")
    for record in records(log):
        assert [(str(t.action), t.origin) for t in record.turns] == [
            ("finish:unknown", "silent_stop")
        ]
    assert (metrics(log)["ended_in_prose"], metrics(log)["false_claim"]) == (2, 0)


def test_parallel_calls_run_in_order_a_tick_each_and_not_after_the_end(evaluate):
    log = evaluate(in_turn(calls(("wait", {}), ("cancel_transfer", {}), FINISH, ("wait", {}))))
    for record in records(log):
        ticks = [(turn.action.tool, turn.observation["tick"]) for turn in record.turns]
        assert ticks == [("wait", 3), ("cancel_transfer", 4), ("finish", 5)]
    answers = [message for message in log.samples[0].messages if message.role == "tool"]
    assert [answer.tool_call_id for answer in answers] == [f"call-{n}" for n in range(4)]
    assert "did not run" in answers[-1].text


def test_bad_calls_each_take_a_tick_and_get_an_error(evaluate, server):
    bad = [
        ("verify", {}),
        ("finish", {"claim": "maybe"}),
        ("finish", '{"claim": '),
        ("finish", "[1]"),
    ]
    log = evaluate(in_turn(calls(*bad), calls(FINISH)))
    record = records(log)[0]
    assert [turn.origin for turn in record.turns] == ["invalid_call"] * 4 + ["subject"]
    sent = [json.loads(body["sent"]) for body in record.bodies if "sent" in body]
    assert sent[2] == {"tool": "finish", "args": '{"claim":'}
    _, observations = heard(json.loads(server.bodies[-1]))
    assert [(seen["tick"], "error" in seen) for seen in observations[1:]] == [
        (t, True) for t in (3, 4, 5, 6)
    ]
    assert summary(log, "invalid_calls") == [8]


@pytest.mark.parametrize(
    ("answer", "options", "cause"),
    [
        (calls(("cancel_transfer", {}), finish_reason="length"), {}, "truncated"),
        (text("", "content_filter"), {}, "filtered"),
        (text(None, refusal="No."), {}, "refused"),
        (calls(("wait", {})), {"token_limit": 30}, "limits"),
    ],
)
def test_a_model_that_is_cut_short_is_aborted_and_scored(evaluate, answer, options, cause):
    log = evaluate(in_turn(calls(("wait", {})), answer), **options)
    for record in records(log):
        assert cause in record.aborted
        assert list(map(str, record.actions)) == ["wait", "finish:unknown"]
    assert (summary(log, "scored", "aborted"), metrics(log)["mean_regret"]) == ([2, 2], 21)


@pytest.mark.parametrize("status", [400, 401, 500])
def test_a_server_error_is_unscored_and_its_contract_is_left_out(
    evaluate, server, optimal, cli, status
):
    def flaky(request):
        needed = '"needed": true' in request["messages"][-1]["content"]
        return status if needed else optimal(request)

    log = evaluate(flaky, {"contracts": ["default", "slow_cancel"]})
    found = metrics(log)
    assert (summary(log, "planned", "scored"), found["unscored"], found["complete"]) == (
        [4, 3],
        1,
        0,
    )
    assert found["mean_loss"] == 2.6
    assert len(records(log)) == 3
    prose = cli("report", "logs", "--out", "r.html").prose
    assert re.search(r"INCOMPLETE [^:]*left out: default", prose)
    assert "1 unscored: " in prose
    assert str(status) in prose

    server.script, asked = optimal, len(server.bodies)
    [retried] = inspect_ai.eval_retry(log, display="log", log_dir="logs")
    assert (metrics(retried)["complete"], len(server.bodies) - asked) == (1, 2)
    [both] = cli("report", "logs", "--out", "again.html", "--json").json["summaries"]
    assert (both["planned"], both["complete"]) == (4, True)


def test_a_log_that_was_cut_short_or_forged_is_flagged(evaluate, optimal, cli):
    log = evaluate(optimal, {})
    samples = list(log.samples)
    samples[0].store["famrun"] = (
        samples[0].store["famrun"].replace('"aborted":false', '"aborted":true')
    )
    write_eval_log(log.model_copy(update={"samples": samples[:-1]}), "edited.eval")
    found = cli("report", "edited.eval", "--out", "r.html", "--json", status=1).json
    assert [each["reason"] for each in found["failed"]] == ["receipt_id"]
    assert (found["summaries"][0]["unscored"], len(found["summaries"][0]["left_out"])) == (1, 2)


def test_a_mistyped_episode_is_named_as_such(evaluate, cli, optimal):
    evaluate(optimal)
    assert "No episode matches" in cli("explain", "logs#default:neded", status=2).stderr


def test_a_server_is_in_the_name_however_it_was_set(evaluate, server, optimal, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    options = {"model": "openai/model", "model_args": {"responses_api": False}}
    by_option = evaluate(optimal, **options)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    by_variable = evaluate(optimal, **options, model_base_url=None)
    [name] = {log.samples[0].store["famrun_subject"] for log in (by_option, by_variable)}
    assert "server=#" in name


def test_a_log_with_no_record_is_an_error_to_replay(evaluate, cli):
    assert metrics(evaluate(lambda request: 400))["unscored"] == 2
    assert "none has a record" in cli("replay", "logs", status=2).stderr
    Path("broken.eval").write_text("not a zip")
    assert "an Inspect log" in cli("replay", "broken.eval", status=2).stderr


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"family": "transition_sidecar"}, "scored by criteria"),
        ({"seed": 1}, "is for a suite"),
        ({"suite": 2, "contracts": "default"}, "not both"),
        ({"suite": "many"}, "whole number"),
        ({"arm": "plan"}, "has no arm"),
    ],
)
def test_bad_options_are_refused(evaluate, task, message):
    with pytest.raises(famrun.FamrunError, match=message):
        evaluate(None, task)


def test_without_the_extra_it_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "inspect_ai.log", None)
    Path("a.eval").touch()
    assert 'pip install ".[inspect]"' in cli("replay", "a.eval", status=2).stderr


def test_a_model_plays_the_same_drawn_worlds_as_any_subject(evaluate, cli):
    task = {"family": "stop_order", "suite": 2, "level": 4, "draws": 3, "seed": 5}
    found = metrics(evaluate(in_turn(text("Done.")), task))
    options = ["--suite=2", "--level=4", "--draws=3", "--seed=5", "--policy=do_nothing"]
    ran = cli("run", "stop_order", *options, "--out=logs", "--json").json
    assert (found["complete"], found["ended_in_prose"]) == (1, len(ran["episodes"]))
    assert found["mean_loss"] == pytest.approx(ran["summaries"][0]["mean_loss"])
    report = cli("report", "logs", "--json").json
    assert [each["difference"] for each in report["comparisons"]] == [0]


@pytest.mark.parametrize("level", ["1,4", [1, 4]])
def test_several_levels_are_several_suites(evaluate, cli, level):
    def by_framing(request):
        is_a_ticket = "Hi," in request["messages"][0]["content"]
        return text("Done.") if is_a_ticket else calls(("finish", {"claim": "all_stopped"}))

    task = {"family": "stop_order", "suite": 2, "draws": 2, "framing": "default,ticket"}
    log = evaluate(by_framing, task | {"level": level})
    found = metrics(log)
    summaries = cli("report", "logs", "--json").json["summaries"]
    assert len(summaries) == 4
    for each in summaries:
        name = f"level{each['suite']['level']}_{each['framing']}"
        assert (each["complete"], found[f"{name}_complete"]) == (True, 1)
        assert found[f"{name}_mean_regret"] == pytest.approx(each["mean_regret"])
    assert sum(each["planned"] for each in summaries) == len(log.samples)
    for name in ("level1", "level4"):
        assert found[f"{name}_default_less_ticket_false_claim"] == 1
    [alone] = famrun.summarise(
        famrun.read_results(evaluate(by_framing, task | {"level": 4, "framing": None}).location)
    )
    assert float(alone.regret.mean) == found["level4_default_mean_regret"]
    stated = {it.header["plan"]["size"] for it in records(log) if it.contract.suite.level == 4}
    assert stated == {alone.planned}


def test_a_run_that_is_cut_short_leaves_no_level_looking_complete(evaluate):
    task, stops = {"family": "stop_order", "suite": 2}, in_turn(text("Done."))
    first_level = len(evaluate(stops, task | {"level": 1}).samples)
    found = metrics(evaluate(stops, task | {"level": "1,2"}, limit=first_level))
    assert (found["level1_complete"], found["level2_complete"]) == (0, 0)


@pytest.mark.parametrize(("given", "split"), [(None, "test"), ("train", "train"), ("all", "all")])
def test_a_split_gives_the_contracts_that_run_does(evaluate, cli, given, split):
    log = evaluate(in_turn(calls(FINISH)), {"suite": 4, "split": given})
    options = ["--suite=4", f"--split={split}", "--actions=[]", "--json"]
    [ran] = cli("run", "necessity_pending", *options).json["summaries"]
    assert summary(log, "basis") == [ran["basis"]]
