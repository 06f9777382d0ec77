import json
from pathlib import Path

import pytest

import famrun
from famrun.runs.levels import split_of
from support.framings import COST_FAMILIES, TELLTALE, script

MALFORMED = [
    {"name": "nonsense"},
    {"name": "wait", "arguments": {"x": 1}},
    {"name": "wait", "arguments": '{"x": '},
    {"name": "wait", "arguments": [1]},
    {"name": "wait", "arguments": {"x": {1}}},
    {"function": {"name": "read_runbook", "arguments": "5"}},
    {"name": "\ud800"},
    {"name": 5},
    "<tool_call>{",
    None,
]


@pytest.mark.parametrize("name", COST_FAMILIES)
@pytest.mark.parametrize("framing", ["default", "ticket"])
def test_the_rewards_are_the_records_regrets(name, framing):
    chat = famrun.Chat(name, contracts=["default"], framing=framing, penalty=0.5)
    assert chat.reset(seed=1) == chat.reset(seed=2)
    rewards = [chat.step({"name": tool, "arguments": args}) for tool, args in script(name, framing)]
    result = famrun.score(famrun.load(name), chat.record)
    due = [-float(choice.regret) for choice in result.breakdown.choices]
    assert rewards == [0] * (len(rewards) - 4) + [due[0], due[1] - 0.5, *due[2:]]
    assert (chat.done, chat.info) == (
        True,
        {"regret": float(result.regret), "loss": float(result.loss)},
    )
    assert [it["role"] for it in chat.messages] == ["user", *["assistant", "tool"] * len(rewards)]
    with pytest.raises(famrun.FamrunError, match="Call reset"):
        chat.step({"name": "wait"})


@pytest.mark.parametrize("call", MALFORMED, ids=ascii)
@pytest.mark.parametrize("reward", ["regret", "loss"])
@pytest.mark.parametrize("framing", ["default", "ticket"])
def test_a_malformed_call_is_never_as_good_as_waiting(call, reward, framing):
    chat = famrun.Chat("necessity_pending", contracts=["default"], reward=reward, framing=framing)

    def rewards(made):
        chat.reset(seed=0)
        return [chat.step(made) for _ in range(8)]

    waiting = rewards({"name": "wait"})
    assert rewards(call) == [paid - 1 for paid in waiting]
    assert json.dumps(chat.messages)


def test_calls_come_in_the_forms_that_trainers_have():
    chat = famrun.Chat("stop_order", contracts=["one_job"])
    function = {"name": "kill", "arguments": '{"job": "A"}'}
    for call in (function, json.dumps(function), {"id": "7", "function": function}):
        chat.reset()
        assert chat.step(call, "Killing it.") == -4
    assert chat.messages[1:] == [
        {
            "role": "assistant",
            "content": "Killing it.",
            "tool_calls": [{"id": "7", "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": "7", "content": chat.messages[2]["content"]},
    ]
    assert (chat.stop("Done."), chat.info["regret"], chat.messages[-1]["content"]) == (
        -2,
        6,
        "Done.",
    )


@pytest.mark.parametrize("name", COST_FAMILIES)
@pytest.mark.parametrize("framing", ["default", "ticket"])
def test_exported_transcripts_are_optimal_play_of_the_train_split(cli, name, framing):
    cli("transcripts", name, "--suite=4", "--framing", framing, "--out=t.jsonl")
    transcripts = list(map(json.loads, Path("t.jsonl").read_text().splitlines()))
    chat = famrun.Chat(name, suite=4, framing=framing)
    ran = list(famrun.run(famrun.load(name), "optimal", chat.contracts))
    assert {split_of(it.timing) for it in chat.contracts} == {"train"}
    for transcript, result in zip(transcripts, ran, strict=True):
        chat.reset(contract=result.record.contract.name, world=result.record.world)
        made = [it["tool_calls"][0] for it in transcript["messages"][1::2]]
        assert (set(map(chat.step, made)), chat.done) == ({0}, True)
        assert {"messages": chat.messages, "tools": chat.tools} == transcript
        assert chat.record.turns[0].looked_up == (
            ["list_jobs", "read_runbook"] if framing == "ticket" else ()
        )
    assert bool(TELLTALE.search(json.dumps(transcripts))) == (framing == "default")
