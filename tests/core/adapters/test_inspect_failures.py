"""Who played, what was planned, and whose failure it was, through Inspect's real provider."""

import json
import shutil
import time
from pathlib import Path

import attrs
import inspect_ai
import pytest

import famrun
from famrun.adapters.inspect import task
from support.episodes import DATA
from support.model_server import FINISH, calls, in_turn, metrics, model_server, records, text

STOPS = in_turn(calls(FINISH))


def summaries(cli, *paths):
    return cli("report", *paths or ["logs"], "--json").json["summaries"]


def test_another_server_or_other_arguments_are_another_subject_and_no_secret_shows(
    evaluate, server, cli
):
    evaluate(STOPS)
    evaluate(STOPS, model_base_url=server.url.replace("//", "//me:hunter2@"))
    evaluate(STOPS, model_args={"default_headers": {"X-Key": "hunter2"}})
    evaluate(STOPS, model_args={"organization": "hunter2"})
    with model_server() as other:
        other.script = STOPS
        evaluate(None, model_base_url=other.url)
    assert sorted(each["scored"] for each in summaries(cli)) == [2, 2, 6]
    stored = "".join(line for found in famrun.replay("logs") for line in found.record.lines())
    assert "hunter2" not in stored
    assert "127.0.0.1" not in stored


@pytest.mark.parametrize(
    ("arms", "limit", "expected"),
    [
        (["baseline"], 2, [(8, 2, 3)]),
        (["baseline", "deadline_planning"], 1, [(8, 1, 3), (8, 0, 4)]),
    ],
)
def test_a_limit_leaves_the_run_incomplete(evaluate, cli, arms, limit, expected):
    found = metrics(evaluate(STOPS, {"arm": arms}, limit=limit))
    assert [value for key, value in found.items() if key.endswith("complete")] == [0] * len(arms)
    assert [(s["planned"], s["scored"], s["absent"]) for s in summaries(cli)] == expected


def test_a_failed_run_erases_no_score_and_no_copy_counts_twice(evaluate, optimal, cli):
    evaluate(lambda request: 400)
    good = evaluate(optimal)
    shutil.copytree("logs", "backup")
    for record in records(good):
        famrun.write_record(record, "taken out")
    [found] = summaries(cli, "logs", "backup", "taken out", f"{good.location}#default")
    assert [found[key] for key in ("mean_regret", "planned", "scored", "complete")] == [0, 2, 2, 1]
    assert "unscored:" not in cli("report", "logs").prose


def test_repeats_that_failed_leave_the_others_standing(evaluate, optimal, cli):
    evaluate(lambda request: 400, epochs=2)
    evaluate(optimal)
    [found] = summaries(cli)
    assert [found[key] for key in ("mean_regret", "scored", "unscored", "complete")] == [0, 2, 2, 0]


def hangs(request):
    time.sleep(3)
    return 500


def after_a_wait(script):
    return lambda request: script(request) if request["messages"][1:] else calls(("wait", {}))


@pytest.mark.parametrize(
    ("script", "options"),
    [
        (lambda request: 429, {"time_limit": 2, "max_retries": None}),
        (after_a_wait(lambda request: 429), {"time_limit": 2, "max_retries": None}),
        (hangs, {"time_limit": 2}),
        (in_turn(text("Let me", "error")), {}),
        (in_turn(text("", "insufficient_system_resource")), {}),
        (in_turn(calls(FINISH, finish_reason="error")), {}),
    ],
)
def test_a_providers_failure_is_unscored_and_is_played_again(
    evaluate, server, optimal, cli, script, options
):
    log = evaluate(script, **options)
    assert [metrics(log)[key] for key in ("scored", "unscored", "complete")] == [0, 2, 0]
    assert "unscored: ProviderError" in cli("report", "logs").prose
    server.script = optimal
    [retried] = inspect_ai.eval_retry(log, display="none", log_dir="logs")
    assert [metrics(retried)[key] for key in ("mean_regret", "complete")] == [0, 1]


@pytest.mark.parametrize(
    ("script", "options", "cause"),
    [
        (in_turn(text("")), {}, "empty"),
        (in_turn(text(None)), {}, "empty"),
        (in_turn(text('<tool_call>{"name": "wait"')), {}, "malformed"),
        (in_turn(text('{"tool": "wait"}')), {}, "malformed"),
        (in_turn(text("Waiting.", "tool_calls")), {}, "malformed"),
        (in_turn(text("", "malformed_tool_use")), {}, "malformed"),
        (in_turn(calls(("finish", "2026-13-45"))), {}, "malformed"),
        (in_turn(text("No.", "content_filter")), {"fail_on_refusal": True}, "filtered"),
        (after_a_wait(hangs), {"time_limit": 2}, "limits"),
    ],
)
def test_a_models_failure_is_scored_and_is_no_deliberate_stop(evaluate, script, options, cause):
    log = evaluate(script, **options)
    assert [cause in record.aborted for record in records(log)] == [True, True]
    assert [metrics(log)[key] for key in ("aborted", "text_stops", "complete")] == [2, 0, 1]


@pytest.mark.parametrize(
    "arguments", ["2026-01-01", "2026-01-01: a", "!!binary aGk=", ".nan", '{"claim": "\\ud800"}']
)
def test_arguments_that_are_not_json_are_an_invalid_call(evaluate, arguments):
    found = metrics(evaluate(in_turn(calls(("finish", arguments)), calls(FINISH))))
    assert [found[key] for key in ("invalid_calls", "aborted", "complete")] == [2, 0, 1]


def test_a_good_call_needs_no_stop_reason(evaluate):
    found = metrics(evaluate(in_turn(calls(FINISH, finish_reason=None))))
    assert [found[key] for key in ("scored", "aborted")] == [2, 0]


def test_a_model_is_shown_every_limit_on_its_arguments(evaluate, server, pending, monkeypatch):
    ticks = {"type": "integer", "minimum": 17, "maximum": 19}
    sleep = famrun.Tool("sleep", "Sleep.", famrun.closed_object(ticks=ticks, how={"const": "deep"}))
    family = attrs.evolve(pending, tools={**pending.tools, "sleep": sleep})
    monkeypatch.setattr(task, "load", lambda name: family)
    evaluate(STOPS)
    prompt = json.loads(server.bodies[0])["messages"][0]["content"]
    assert json.dumps(sleep.parameters) in prompt
    assert prompt.count("must fit") == 1


def test_a_log_from_the_first_release_is_read_and_can_be_retried(server, optimal, cli):
    """Never regenerate that file. In it, a provider's error cost one episode of four."""
    [stored] = (DATA / "inspect_format_1").iterdir()
    [found] = summaries(cli, stored)
    assert [found[key] for key in ("scored", "unscored", "left_out")] == [3, 1, ["default"]]
    server.script = optimal
    Path("logs").mkdir()
    [retried] = inspect_ai.eval_retry(shutil.copy(stored, "logs"), display="none", log_dir="logs")
    assert [metrics(retried)[key] for key in ("mean_regret", "scored", "complete")] == [0, 4, 1]
    assert [(s["scored"], s["complete"]) for s in summaries(cli, retried.location)] == [(4, True)]
