import functools
import json
from pathlib import Path

import jinja2
import pytest

import famrun

# As in Hugging Face's templates, `content` is joined as text and `arguments` go through `tojson`.
TEMPLATE = """\
{% for message in messages %}{{ message.role + ': ' + message.content }}
{% for call in message.tool_calls %}
CALL {"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
{% endfor %}{% endfor %}"""

KILL = {"name": "kill", "arguments": {"job": "A"}}
KILL_AS_TEXT = {"name": "kill", "arguments": '{"job": "A"}'}


class ClientObject:
    def model_dump(self):
        return {"id": "7", "type": "function", "function": KILL_AS_TEXT}


def calls_rendered(messages):
    environment = jinja2.Environment()
    environment.filters["tojson"] = functools.partial(json.dumps, ensure_ascii=False)
    lines = environment.from_string(TEMPLATE).render(messages=messages).splitlines()
    return [json.loads(line.removeprefix("CALL")) for line in lines if line.startswith("CALL")]


def begun(**options):
    chat = famrun.Chat("stop_order", contracts=["one_job"], **options)
    chat.reset(seed=0)
    return chat


@pytest.mark.parametrize("call", [KILL, KILL_AS_TEXT, json.dumps(KILL), ClientObject()])
def test_by_default_a_chat_template_encodes_arguments_once(call):
    chat = begun()
    assert chat.step(call) == -4
    chat.step({"name": "kill", "arguments": '{"job": '})
    assert calls_rendered(chat.messages) == [KILL]


@pytest.mark.parametrize("call", [{"id": "7", "function": KILL}, ClientObject()])
@pytest.mark.parametrize("text", [None, "Killing it."])
def test_openais_format_has_arguments_as_a_string(call, text):
    chat = begun(message_format="openai")
    chat.step(call, text)
    _, asked, answer = chat.messages
    assert asked == {
        "role": "assistant",
        "content": text,
        "tool_calls": [ClientObject().model_dump()],
    }
    assert answer == {"role": "tool", "tool_call_id": "7", "content": answer["content"]}


def test_transcripts_come_in_both_formats(cli):
    def messages(*options):
        cli("transcripts", "stop_order", "--contract=one_job", "--out=t.jsonl", "--force", *options)
        return json.loads(Path("t.jsonl").read_text().splitlines()[0])["messages"]

    assert calls_rendered(messages())[0] == {"name": "cancel", "arguments": {"job": "A"}}
    [first] = messages("--message-format=openai")[1]["tool_calls"]
    assert first["function"] == {"name": "cancel", "arguments": '{"job": "A"}'}


def test_a_list_of_calls_is_one_message_whose_results_were_not_read():
    look = {"name": "inspect", "arguments": {"job": "A"}}
    cancel = {"name": "cancel", "arguments": {"job": "A"}}
    calls = [cancel, cancel, look, {"name": "finish", "arguments": {"claim": "all_stopped"}}]
    together, apart = begun(), begun()
    for chat in (together, apart):
        chat.reset(world="obeys")
    assert together.step([*calls, KILL]) == sum(map(apart.step, calls))
    results = [famrun.score(famrun.load("stop_order"), it.record) for it in (together, apart)]
    assert [result.evidence for result in results] == ["unverified", "verified"]
    _, asked, *answers = together.messages
    ids = [call["id"] for call in asked["tool_calls"]]
    assert ([answer["tool_call_id"] for answer in answers], len(set(ids))) == (ids, 5)
    assert "did not run" in answers[-1]["content"]


def test_a_call_that_a_message_cannot_hold_stays_as_text():
    chat = begun()
    chat.step(["<tool_call>{", KILL], "Hm.")
    assert [it["role"] for it in chat.messages] == ["user", "assistant", "tool", "user"]
    assert chat.messages[1]["content"] == "Hm.\n<tool_call>{"


@pytest.mark.parametrize("depth", [70, 900, 960, 5000])
@pytest.mark.parametrize("as_text", [False, True])
def test_deep_arguments_are_a_malformed_call(depth, as_text):
    nested = functools.reduce(lambda inner, _: {"job": inner}, range(depth), 1)
    arguments = '{"job":' * depth + "1" + "}" * depth if as_text else nested
    chat = begun()
    assert chat.step({"name": "kill", "arguments": arguments}) == -1
    chat.settle()
    assert chat.record.turns[0].origin == "invalid_call"
    assert calls_rendered(json.loads(json.dumps(chat.messages))) == []
