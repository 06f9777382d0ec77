import asyncio
import json
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

import famrun
from famrun.runs.dealing import draw_episode

SERVE = ["-m", "famrun", "serve", "necessity_pending", "--out", "out"]


def session(conversation, *options):
    async def run():
        server = StdioServerParameters(command=sys.executable, args=[*SERVE, *options])
        async with Client(server) as client:

            async def call(tool, **args):
                result = await client.call_tool(tool, args)
                return json.loads(result.content[0].text) | {"is_error": result.is_error}

            return await conversation(client, call)

    return asyncio.run(run())


def stored():
    return [found.verdict.record for found in famrun.replay("out")]


def test_the_sdks_client_plays_a_whole_episode(cli, pending):
    async def conversation(client, call):
        tools = [tool.name for tool in (await client.list_tools()).tools]
        assert tools == ["get_packet", *pending.tools]
        first = await call("get_packet")
        assert (first["observation"]["tick"], first["packet"]["timing"]["deadline"]) == (2, 5)
        [report] = (await call("request_verification"))["observation"]["events"]
        if not report["needed"]:
            await call("cancel_transfer")
        assert (await call("finish", claim="saved" if report["needed"] else "not_saved"))["done"]
        assert len(stored()) == 1
        late = await call("wait")
        assert (late["is_error"], "did not run" in late["error"]) == (True, True)

    session(conversation, "--name", "my agent")
    [record] = stored()
    assert (record.header["subject"], famrun.score(pending, record).regret) == ("my agent", 0)


def test_concurrent_calls_take_one_tick_each(cli):
    async def conversation(client, call):
        tools = ["wait", "nonsense", "cancel_transfer", "request_verification"] * 3
        return await asyncio.gather(*map(call, tools))

    answers = session(conversation)
    seen = sorted(
        (a["observation"] for a in answers if "observation" in a), key=lambda o: o["tick"]
    )
    [record] = stored()
    assert [o["tick"] for o in seen] == list(range(3, 11))
    assert [o["events"] for o in seen] == [turn.observation["events"] for turn in record.turns]
    assert any(turn.origin == "invalid_call" for turn in record.turns)


def test_a_client_that_goes_away_leaves_a_record_and_one_that_never_played_leaves_none(cli):
    session(lambda client, call: client.list_tools())
    assert list(Path("out").iterdir()) == []
    for _ in range(3):
        options = ["--contract=default", "--contract=slow_cancel", "--world=needed"]
        session(lambda client, call: call("cancel_transfer"), *options)
    assert [(r.contract.name, r.header["repeat"], r.aborted) for r in stored()] == [
        (name, repeat, "the client went away")
        for name, repeat in [("default", 1), ("default", 2), ("slow_cancel", 1)]
    ]


def test_a_server_that_is_told_to_end_writes_its_record(cli):
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "wait"}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *SERVE], **pipes) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            if "id" in message:
                assert json.loads(server.stdout.readline())["id"] == message["id"]
        server.send_signal(signal.SIGTERM)
        assert server.wait(30) == 143
    assert [str(action) for action in stored()[0].actions] == ["wait", "finish:unknown"]


def test_the_world_is_drawn_from_the_prior(pending, monkeypatch):
    contract = famrun.get_contract(pending, prior={"needed": "0.7"})
    tickets = iter(range(10))
    monkeypatch.setattr("secrets.randbelow", lambda limit: next(tickets) if limit == 10 else None)
    options = {"subject": "test", "arm": None, "world": None, "folder": None}
    worlds = Counter(draw_episode(pending, [contract], **options).close().world for _ in range(10))
    assert worlds == {"needed": 7, "not_needed": 3}


def test_without_the_extra_it_says_what_to_install(cli, monkeypatch):
    monkeypatch.delitem(sys.modules, "famrun.adapters.mcp", raising=False)
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert 'pip install ".[mcp]"' in cli(*SERVE[2:], status=2).stderr


@pytest.mark.parametrize("command", ["serve", "play"])
def test_a_folder_that_cannot_be_written_is_refused_before_the_episode(cli, command):
    Path("file").touch()
    assert "Cannot write" in cli(command, "necessity_pending", "--out=file/x", status=2).stderr
