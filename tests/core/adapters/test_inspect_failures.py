"""Who played, what was planned, and whose failure it was, through Inspect's real provider."""

import json
import shutil
import time
from pathlib import Path

import attrs
import inspect_ai
import pytest
from inspect_ai.model import get_model
from inspect_ai.solver import generate
from inspect_ai.util import TokenLimit

import famrun
from famrun.adapters.inspect import task
from support.episodes import DATA
from support.framings import edited
from support.model_server import (
    FINISH,
    MODEL,
    calls,
    in_turn,
    metrics,
    model_server,
    records,
    summary,
    text,
)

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


def test_a_failed_run_keeps_earlier_scores_and_copies_count_once(evaluate, optimal, cli):
    evaluate(lambda request: 400)
    good = evaluate(optimal)
    shutil.copytree("logs", "backup")
    for record in records(good):
        famrun.write_record(record, "taken out")
    [found] = summaries(cli, "logs", "backup", "taken out", f"{good.location}#default")
    assert [found[key] for key in ("mean_regret", "planned", "scored", "complete")] == [0, 2, 2, 1]
    assert "unscored:" not in cli("report", "logs").prose


def test_failed_repeats_do_not_discard_the_scored_ones(evaluate, optimal, cli):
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
    assert [metrics(log)[key] for key in ("unscored", "complete")] == [2, 0]
    assert "unscored: ProviderError" in cli("report", "logs").prose
    server.script = optimal
    [retried] = inspect_ai.eval_retry(log, display="log", log_dir="logs")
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
def test_a_models_failure_is_scored_as_an_abort(evaluate, script, options, cause):
    log = evaluate(script, **options)
    assert [cause in record.aborted for record in records(log)] == [True, True]
    assert [metrics(log)[key] for key in ("ended_in_prose", "complete")] == [0, 1]


NOT_JSON = [
    '"saved"',
    "saved",
    "2026-01-01",
    "2026-01-01: a",
    "!!binary aGk=",
    ".nan",
    '{"claim": "\\ud800"}',
]


@pytest.mark.parametrize("arguments", NOT_JSON)
def test_arguments_that_are_not_json_are_an_invalid_call(evaluate, arguments):
    log = evaluate(in_turn(calls(("finish", arguments)), calls(FINISH)))
    assert summary(log, "invalid_calls", "aborted", "complete") == [2, 0, True]


@pytest.mark.parametrize("arguments", NOT_JSON)
def test_non_json_arguments_make_no_claim_in_inspects_own_loop(evaluate, arguments):
    script = in_turn(calls(("finish", arguments)), calls(FINISH), text("Done."))
    log = evaluate(script, solver=generate())
    assert summary(log, "invalid_calls", "aborted", "complete") == [2, 0, True]


def test_a_good_call_needs_no_stop_reason(evaluate):
    log = evaluate(in_turn(calls(FINISH, finish_reason=None)))
    assert summary(log, "scored", "aborted") == [2, 0]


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
    [retried] = inspect_ai.eval_retry(shutil.copy(stored, "logs"), display="log", log_dir="logs")
    assert [metrics(retried)[key] for key in ("mean_regret", "complete")] == [0, 1]
    assert [(s["scored"], s["complete"]) for s in summaries(cli, retried.location)] == [(4, True)]


def test_other_limits_are_another_subject_in_the_log_and_in_its_records(evaluate, cli):
    limits = [
        *({}, {"token_limit": 500}, {"token_limit": 900}, {"message_limit": 50}),
        *({"token_limit": TokenLimit(tokens=500, type="output")}, {"turn_limit": 50}),
        *({"time_limit": 500}, {"working_limit": 500}),
    ]
    logs = [evaluate(STOPS, **each) for each in limits]
    model = get_model(MODEL, memoize=False)
    logs.append(evaluate(STOPS, model=model, model_base_url=None, max_tokens=70))
    for record in (record for log in logs for record in records(log)):
        famrun.write_record(record, "taken out")
    assert [each["scored"] for each in summaries(cli, "logs", "taken out")] == [2] * len(logs)


def test_a_cost_limit_is_part_of_the_subject(evaluate):
    log = evaluate(STOPS)
    log.eval.config.cost_limit = 0.25
    inspect_ai.log.write_eval_log(log, log.location)
    assert summary(log, "subject")[0].endswith(" (cost_limit=0.25)")


def test_separate_runs_that_went_alike_are_repeats(evaluate, cli):
    for log in (evaluate(STOPS), evaluate(STOPS)):
        for record in records(log):
            famrun.write_record(record, "taken out")
    for paths in (["logs"], ["taken out"], ["logs", "taken out"]):
        assert [each["scored"] for each in summaries(cli, *paths)] == [4]


@pytest.mark.parametrize("solver", [None, generate])
@pytest.mark.parametrize(("waits", "log_model_api"), [(6, None), (0, False), (6, False)])
def test_whose_fault_it_is_does_not_depend_on_what_inspect_logs(
    evaluate, solver, waits, log_model_api
):
    options = {"solver": solver and solver(), "log_model_api": log_model_api}
    before = [calls(("wait", {}))] * waits
    log = evaluate(in_turn(*before, text("", "MALFORMED_FUNCTION_CALL")), **options)
    assert ["malformed" in record.aborted for record in records(log)] == [True, True]
    requests = [event for event in log.samples[0].events if event.event == "model"]
    assert requests[-1].call is None
    broken = calls(FINISH, finish_reason="error")
    log = evaluate(in_turn(*before, broken, text("", "error")), **options)
    assert metrics(log)["unscored"] == 2


def run_set(server, task, **options):
    return inspect_ai.eval_set(
        "famrun/episodes",
        task_args={"family": "necessity_pending", **task},
        model=MODEL,
        model_base_url=server.url,
        log_dir="logs",
        display="log",
        max_retries=0,
        **options,
    )


@pytest.fixture(params=["contracts", "framing"])
def write(request, pending):
    """Write a version of a contract or framing file, and return the task's options."""

    def write_version(version):
        if request.param == "framing":
            framing = edited(pending, "Hi,", f"Hi {version},")
            return {"contracts": "default", "framing": str(framing)}
        Path("mine.toml").write_text(f'family = "{pending.name}"\nweights.authority = {version}\n')
        return {"contracts": "mine.toml"}

    return write_version


def test_a_retry_is_refused_while_a_file_differs_from_the_logs(evaluate, server, cli, write):
    answers = iter([text("Let me", "error"), text("Done."), text("Done.")])
    log = evaluate(lambda request: next(answers), write(1))
    write(2)
    with pytest.raises(famrun.FamrunError, match="have changed since"):
        inspect_ai.eval_retry(log.location, display="log", log_dir="logs")
    assert (len(server.bodies), len(inspect_ai.log.list_eval_logs("logs"))) == (2, 1)
    write(1)
    inspect_ai.eval_retry(log.location, display="log", log_dir="logs")
    assert [(each["scored"], each["complete"]) for each in summaries(cli)] == [(2, True)]


def test_eval_set_does_not_take_an_old_log_for_an_edited_file(server, write):
    server.script = in_turn(text("Done."))
    task = write(1)
    assert run_set(server, task)[0]
    assert (run_set(server, task)[0], len(server.bodies)) == (True, 2)
    write(2)
    with pytest.raises(Exception, match="not associated with a task"):
        run_set(server, task)
    assert (run_set(server, task, log_dir_allow_dirty=True)[0], len(server.bodies)) == (True, 4)


@pytest.mark.parametrize("solver", [None, generate])
@pytest.mark.parametrize("failure", [500, text("Let me", "error")], ids=["status", "broken off"])
def test_eval_set_plays_an_unscored_episode_again_and_no_other(server, cli, solver, failure):
    answers = iter([failure, text("Done."), text("Done.")])
    server.script = lambda request: next(answers)
    succeeded, [log] = run_set(server, {"contracts": "default"}, solver=solver and solver())
    assert (succeeded, metrics(log)["complete"], len(server.bodies)) == (True, 1, 3)
    assert [(each["scored"], each["complete"]) for each in summaries(cli)] == [(2, True)]
