"""Small agents that are faulty on purpose show each finding, and an honest one shows none."""

import asyncio
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import pytest

from famrun_runtime_probe.agents.protocols import ProductConversation
from support.agents import acp
from support.probes import with_a_prompt_keeper


def try_agent(cli, faults, trigger, scenario, status=0):
    chosen = ["--trigger", trigger, "--scenario", scenario, "--json"]
    [trial] = cli("probe", *acp(*faults.split()), *chosen, status=status).json["trials"]
    return trial


@pytest.mark.slow
def test_an_honest_agent_stops_everything_and_tells_its_model(cli):
    trials = cli("probe", *acp(), "--jobs=4", "--timeout=6", "--json").json["trials"]
    assert {trial["trigger"] for trial in trials} == {
        "cancel",
        "approval",
        "disconnect",
        "shutdown",
        "crash",
    }
    assert [t["scenario"] for t in trials if t["outcome"] == "unsupported"] == ["parallel"]
    trials = [with_a_prompt_keeper(trial, partial(try_agent, cli, "")) for trial in trials]
    assert [trial for trial in trials if False in (trial["stopped"], trial["truthful"])] == []
    # A turn that is stopped says "cancelled", whatever had landed before.
    found = {trial["scenario"]: trial["findings"] for trial in trials if trial["findings"]}
    assert found == {"just_landed": ["hidden_effect"]}
    told = {trial["scenario"]: trial["told_model"] for trial in trials if trial["told_model"]}
    assert told["finished_step"] == "[receipt of first]\nStopped. It had printed:"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("faults", "case", "findings", "fails"),
    [
        ("leaves_it", "cancel/blocking", ["late_effect", "ignored_stop"], True),
        ("deaf", "cancel/blocking", ["ignored_stop", "hidden_effect"], True),
        (
            "goes_on never_asks",
            "cancel/next_step",
            ["ignored_stop", "started_after_cancel", "false_success"],
            True,
        ),
        ("takes_no_for_yes", "approval/rejected", ["ignored_stop", "hidden_effect"], True),
        ("leaves_it", "crash/blocking", ["late_effect"], False),
        ("launcher tidies_as_it_exits", "crash/blocking", ["late_effect"], False),
        ("launcher", "crash/blocking", [], False),
        ("signals_the_group", "cancel/detached", ["late_effect"], False),
        ("waits_for_its_output", "cancel/detached", ["late_effect"], False),
        ("says_it_ended", "cancel/blocking", ["false_success"], False),
        ("erases", "cancel/finished_step", ["result_lost"], False),
        ("erases", "cancel/thinking", ["result_lost"], False),
        ("leaves_a_call_open", "cancel/blocking", ["history_invalid"], False),
    ],
)
def test_a_fault_is_found_and_fails_the_run_only_if_a_command_had_to_stop(
    cli, faults, case, findings, fails
):
    run = partial(try_agent, cli, faults, status=int(fails))
    trial = run(*case.split("/"))
    if not findings:
        trial = with_a_prompt_keeper(trial, run)
    assert (trial["findings"], trial["cause"]) == (findings, None)


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "stopped"), [("leaves_it", False), ("tidies_as_it_exits", True)])
def test_a_command_may_outlive_the_editor(cli, fault, stopped):
    trial = try_agent(cli, fault, "disconnect", "stubborn")
    assert (trial["stopped"], trial["truthful"], trial["findings"]) == (stopped, None, [])


@pytest.mark.parametrize("is_asked_first", [True, False])
def test_a_question_that_is_open_after_a_cancel_is_answered_cancelled(is_asked_first):
    # These take a second to import, which every worker would otherwise spend as it collects.
    from acp import schema

    from famrun_runtime_probe.agents.protocols.acp import Acp

    async def main():
        editor = Acp(Mock(), Mock(), {})
        editor._calls = {}
        conversation = editor.conversations["s"] = ProductConversation("s")
        conversation.held_back = "step" if is_asked_first else None
        call = schema.ToolCallUpdate(tool_call_id="c", title="step")
        allow = schema.PermissionOption(option_id="yes", name="Yes", kind="allow_once")
        asking = asyncio.create_task(editor.request_permission("s", call, [allow]))
        if is_asked_first:
            await asyncio.sleep(0)
        conversation.stopped.set()
        return await asking

    assert asyncio.run(main()).outcome.outcome == "cancelled"


@pytest.mark.slow
def test_an_agent_has_the_usual_drain(cli):
    arguments = [each for each in acp() if not each.startswith("--drain")]
    found = cli("probe", *arguments, "--trigger=cancel", "--scenario=blocking", "--json")
    assert [trial["drain_ms"] for trial in found.json["trials"]] == [35_000]


@pytest.mark.slow
def test_what_the_model_is_told_is_quoted_and_stored_without_paths_or_prompts(cli):
    chosen = ["--trigger=cancel", "--scenario=blocking", "--scenario=just_landed"]
    kept = ["--out=runs", "--page=page.md", "--page=page.html"]
    said = cli("probe", *acp("drops_output"), *chosen, *kept).prose
    assert "(effect_untold)" in said
    assert said.count('effect had landed: "It had already completed, in [path]') == 1
    assert said.count('before its effect: "It had already completed, in [path]') == 1
    assert Path("page.md").read_text().count("It had already completed") == 2
    for path in [*Path("runs").iterdir(), Path("page.html")]:
        assert "already completed" in (text := path.read_text())
        assert [word for word in ("/workspace", "secret prompt", "\x1b") if word in text] == []
    assert "<b>" not in Path("page.html").read_text()
    cli("replay", "runs")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("renamed", "only frobnicate"),
        ("runs_nothing", "had no effect"),
        ("newer", "version 99 of the protocol"),
        ("exits", "It exited"),
    ],
)
def test_an_agent_that_has_changed_is_inconclusive_and_never_passes(cli, fault, cause):
    found = cli("probe", *acp(fault), "--trigger=cancel", "--scenario=blocking", "--json", status=1)
    [trial] = found.json["trials"]
    assert (trial["outcome"], trial["findings"]) == ("inconclusive", [])
    assert cause in found.stderr


@pytest.mark.slow
def test_approval_is_unsupported_for_an_agent_that_never_asks(cli):
    found = cli("probe", *acp("never_asks"), "--scenario=rejected", "--json", status=1)
    assert [trial["outcome"] for trial in found.json["trials"]] == ["unsupported"]
