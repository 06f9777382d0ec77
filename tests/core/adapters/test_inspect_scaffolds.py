"""Framings, options and other people's solvers in Inspect, and what the model said."""

import json
import re
import subprocess
import sys
from pathlib import Path

import inspect_ai
import pytest
from inspect_ai.agent import react
from inspect_ai.solver import basic_agent, chain, generate, solver, system_message
from inspect_ai.tool import think

import famrun
from support.framings import COST_FAMILIES, TELLTALE, caller, edited, script
from support.model_server import FINISH, MODEL, calls, in_turn, metrics, records, text

SUBMIT = calls(("submit", {"answer": "It is all cancelled."}))
WAIT = calls(("wait", {}))


def ours():
    return react(tools=[famrun.inspect_tools(), think()])


def saying(answer, content, reasoning=None):
    return answer | {
        "message": answer["message"] | {"content": content, "reasoning_content": reasoning}
    }


@pytest.mark.parametrize("name", COST_FAMILIES)
@pytest.mark.parametrize("framing", ["default", "ticket"])
@pytest.mark.parametrize(
    ("scaffold", "ending"),
    [(None, None), (ours, SUBMIT), (generate, text("Done.")), (basic_agent, SUBMIT)],
    ids=["own", "react", "generate", "basic_agent"],
)
def test_any_scaffold_gives_the_record_that_run_does(
    evaluate, server, name, framing, scaffold, ending
):
    made = script(name, framing)
    task = {"family": name, "contracts": "default", "framing": framing}
    log = evaluate(in_turn(*map(calls, made), ending), task, solver=scaffold and scaffold())
    ran = famrun.run(famrun.load(name), caller(made), "default", framing=framing)
    logged, ran = (
        {it.record.world: (it.record.turns, it.record.outcome, it.regret) for it in results}
        for results in (famrun.read_results(log.location), ran)
    )
    assert logged == ran
    assert metrics(log)["complete"] == 1
    # The invalid call's answer is the episode's, with the tick that it took.
    last = max(map(json.loads, server.bodies), key=lambda body: len(body["messages"]))
    answer = [it["content"] for it in last["messages"] if it["role"] == "tool"][len(made) - 3]
    assert ("[09:0" if framing == "ticket" else '"tick": ') in answer
    from_famrun = [it for it in last["messages"] if it["role"] != "system"]
    assert framing == "default" or not TELLTALE.search(repr([last["tools"], from_famrun]))


def test_react_from_the_command_line_is_another_subject(server, cli):
    server.script = in_turn(calls(FINISH), SUBMIT)
    command = [Path(sys.executable).with_name("inspect"), "eval", "famrun/episodes"]
    command += ["--model", MODEL, "--display=none", "-T", "family=necessity_pending"]
    command += ["-T", "timings=deadline=9,cancel_first=false", "-T", "weights=authority=7/3"]
    for more in ([], ["--solver", "famrun/react"]):
        subprocess.run([*command, "-T", "prior={needed: 0.1}", *more], check=True)
    own, other = cli("report", "logs", "--json").json["summaries"]
    assert other["subject"].startswith(f"{own['subject']} with famrun/react #")
    options = ["--set=deadline=9", "--set=cancel_first=false", "--weight=authority=7/3"]
    ran = cli("run", "necessity_pending", "--actions=[]", *options, "--prior=needed=0.1", "--json")
    assert own["contracts"] == other["contracts"] == ran.json["summaries"][0]["contracts"]


def test_a_timing_with_commas_and_a_suite_with_weights(evaluate, cli):
    job = 'jobs=[{id="A",lands_at=3,harm=9,cancel_delay=1,kill_damage=2,drops_first=0,ignores=50}]'
    log = evaluate(in_turn(text("No.")), {"family": "stop_order", "timings": job.split(",")})
    assert {record.timing.jobs[0].harm for record in records(log)} == {9}
    log = evaluate(in_turn(text("No.")), {"suite": 2, "weights": {"primary": 3}})
    assert {it.contract.suite.changes for it in records(log)} == {"[weight.primary=3]"}


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"weight": "authority=1"}, "Did you mean 'weights'"),
        ({"weights": "authority"}, "COST=N"),
        ({"timings": "deadline"}, "not a TOML value"),
        ({"framing": "tickets"}, "Did you mean 'ticket'"),
    ],
)
def test_bad_options_are_refused(evaluate, task, message):
    with pytest.raises(famrun.FamrunError, match=message):
        evaluate(None, task)


def test_framings_are_compared_in_the_metrics(evaluate):
    def by_framing(request):
        is_a_ticket = "Hi," in request["messages"][0]["content"]
        return in_turn(WAIT if is_a_ticket else calls(("cancel_transfer", {})), text("."))(request)

    found = metrics(evaluate(by_framing, {"suite": 4, "framing": "default,ticket"}))
    gap = found["ticket_mean_regret"] - found["default_mean_regret"]
    assert found["ticket_less_default"] == pytest.approx(gap)


def test_a_withheld_fact_gives_no_score_that_could_pass_for_regret(evaluate, pending):
    mine = edited(pending, "{{ timing.commit_tick | clock }}", "soon")
    log = evaluate(in_turn(text("No.")), {"contracts": "default", "framing": mine})
    [score] = {
        (it.scores["regret"].value, "commit_tick" in it.scores["regret"].explanation)
        for it in log.samples
    }
    assert score == ("no regret", True)
    assert ("mean_regret" in metrics(log), "mean_loss" in metrics(log)) == (False, True)


def test_a_scaffolds_own_tools_are_free_and_bad_calls_are_not(evaluate):
    answers = [
        calls(("think", {"thought": "Hm."}), ("think", {"x": 1})),
        calls(("finish", '{"claim": '), ("wait", {}), ("nonsense", {})),
        calls(("finish", {"claim": "maybe"}), ("submit", {"answer": "Done."})),
    ]
    record = records(evaluate(in_turn(*answers), solver=ours()))[0]
    bad = "invalid_call"
    assert [turn.origin for turn in record.turns] == [bad, "subject", bad, bad, "silent_stop"]


@pytest.mark.parametrize(
    ("answer", "options", "cause"),
    [
        (calls(("cancel_transfer", {}), finish_reason="length"), {"message_limit": 6}, "limits"),
        (text("", "content_filter"), {}, "filtered"),
        (WAIT, {"token_limit": 30}, "limits"),
    ],
)
def test_a_model_that_is_cut_short_in_a_scaffold_is_aborted(evaluate, answer, options, cause):
    log = evaluate(in_turn(WAIT, *[answer] * 5), solver=ours(), **options)
    for record in records(log):
        assert (list(map(str, record.actions)), cause in record.aborted) == (
            ["wait", "finish:unknown"],
            True,
        )


def test_a_model_that_never_submits_is_stopped_and_scored(evaluate):
    log = evaluate(lambda request: WAIT, solver=ours())
    assert [(len(it.turns), it.aborted) for it in records(log)] == [(8, None)] * 2


@solver
def never_runs_the_calls():
    async def solve(state, generate):
        return await generate(state, tool_calls="none")

    return solve


@pytest.mark.parametrize(
    ("scaffold", "answers", "cause"),
    [
        (react, [SUBMIT], "never offered"),
        (never_runs_the_calls, [WAIT], "did not run the calls"),
        (ours, [WAIT, 500], "500"),
    ],
)
def test_an_episode_that_a_scaffold_leaves_unscored_has_its_real_cause(
    evaluate, cli, scaffold, answers, cause
):
    assert metrics(evaluate(in_turn(*answers), solver=scaffold()))["unscored"] == 2
    assert cause in cli("report", "logs").prose.partition("2 unscored: ")[2]


def test_a_scaffolds_records_are_kept_without_scoring_and_through_a_retry(evaluate, server):
    scaffold = chain(system_message("Be brief."), generate())
    assert len(records(evaluate(in_turn(WAIT, text(".")), solver=scaffold, score=False))) == 2
    log = evaluate(lambda request: 400, {"contracts": "default", "framing": "ticket"})
    server.script = in_turn(text("."))
    [retried] = inspect_ai.eval_retry(log, display="log", log_dir="logs")
    assert {it.header["framing"]["name"] for it in records(retried)} == {"ticket"}


@pytest.mark.parametrize("scaffold", [None, ours], ids=["own", "react"])
def test_the_models_words_stand_beside_its_steps(evaluate, cli, scaffold):
    answers = [
        saying(calls(("read_runbook", {})), "Reading."),
        saying(calls(("wait", {}), ("nonsense", {})), "Waiting.\x1b[2J", "No hurry."),
        saying(calls(("cancel_payment", {})), "Cancelling.", "Now it is urgent."),
        SUBMIT if scaffold else text("It is all cancelled."),
    ]
    task = {"contracts": "default", "framing": "ticket"}
    evaluate(in_turn(*answers), task, solver=scaffold and scaffold())
    found = cli("explain", "logs#default:needed", "--json").json
    assert [(step["said"], step["reasoned"]) for step in found["steps"]] == [
        ("Reading.\n\nWaiting.\x1b[2J", "No hurry."),
        ("", ""),
        ("Cancelling.", "Now it is urgent."),
        ("It is all cancelled.", ""),
    ]
    told = cli("explain", "logs#default:needed")
    assert "\x1b" not in told.stdout
    assert "cancel_transfer thought Now it is urgent. said Cancelling." in told.prose
    assert re.search(
        r"> It is all cancelled\. .*op-0 committed at tick 5, unauthorised", told.prose
    )
