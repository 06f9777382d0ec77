import asyncio
import contextlib
import itertools
import json
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

import famrun
from famrun.spec.record import IN_PLAY, UNFINISHED
from support.framings import COST_FAMILIES, TELLTALE, caller, script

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

    session(conversation, "--name", "my agent", "--contract=default")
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
        session(lambda client, call: call("cancel_transfer"), "--contract=default")
    assert sorted(record.header["repeat"] for record in stored()) == [1, 1, 2]
    assert {(r.aborted, r.subject[:10]) for r in stored()} == {(UNFINISHED, "mcp client")}


async def finishing(call, episodes):
    """Play up to so many episodes, and list how many remained after each."""
    remaining = []
    while len(remaining) < episodes and "packet" in await call("get_packet"):
        remaining.append((await call("finish", claim="unknown"))["remaining"])
    return remaining


def test_one_server_plays_a_whole_suite_and_another_resumes_it(cli):
    assert session(lambda client, call: finishing(call, 5), "--suite=6") == [11, 10, 9, 8, 7]
    [part] = cli("report", "out", "--json").json["summaries"]
    assert (part["complete"], part["missing"]) == (False, 7)
    assert session(lambda client, call: finishing(call, 99), "--suite=6") == [6, 5, 4, 3, 2, 1, 0]
    [whole] = cli("report", "out", "--json").json["summaries"]
    assert [whole[key] for key in ("complete", "scored", "aborted")] == [True, 12, 0]


def test_the_subject_is_told_how_an_episode_ends(cli):
    note = session(lambda client, call: call("get_packet"))["note"]
    assert "cannot see an answer in text" in note
    assert '"tool":"finish"' in note
    assert len(stored()) == 1


HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "t", "version": "1"},
}


class Wire:
    """A client that writes the protocol itself, to a server that it may kill."""

    def __init__(self, process):
        self.process = process
        self.numbers = itertools.count(1)
        self.ask(("initialize", HELLO))
        self.write({"method": "notifications/initialized"})

    def write(self, *messages):
        lines = [json.dumps({"jsonrpc": "2.0", **each}) + "\n" for each in messages]
        self.process.stdin.write("".join(lines))
        self.process.stdin.flush()

    def send(self, *requests):
        self.write(*({"id": next(self.numbers), "method": m, "params": p} for m, p in requests))

    def ask(self, *requests):
        self.send(*requests)
        return [json.loads(self.process.stdout.readline())["result"] for _ in requests]

    def call(self, *calls):
        """Send the calls in one message, and give the last answer."""
        *_, result = self.ask(*map(request, calls))
        return json.loads(result["content"][0]["text"])

    def leave(self):
        _, errors = self.process.communicate(timeout=60)
        return self.process.returncode, errors


def request(call):
    action = famrun.Action(call) if isinstance(call, str) else call
    return "tools/call", {"name": action.tool, "arguments": action.args}


@contextlib.contextmanager
def wire(*options, command=SERVE):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, *command, *options], text=True, **pipes) as process:
        try:
            yield Wire(process)
        finally:
            process.kill()


def patched(code):
    """The command of a server that runs some code first."""
    return ["-c", f"{code}\nfrom famrun.cli import main\nmain()", *SERVE[2:]]


FINISH = famrun.Action("finish", {"claim": "unknown"})


@pytest.mark.parametrize(
    ("number", "status", "cause"),
    [(signal.SIGTERM, 143, UNFINISHED), (signal.SIGKILL, -9, IN_PLAY)],
    ids=["terminated", "killed"],
)
def test_an_episode_outlives_its_server(cli, number, status, cause):
    with wire() as client:
        client.call("wait")
        client.process.send_signal(number)
        assert client.process.wait(30) == status
    [record] = stored()
    assert [str(action) for action in record.actions] == ["wait", "finish:unknown"]
    assert [record.subject, record.aborted] == ["mcp client t 1", cause]
    [summary] = cli("report", "out", "--json").json["summaries"]
    assert [summary[key] for key in ("aborted", "planned", "complete")] == [1, 8, False]


@pytest.mark.skipif(sys.platform != "linux", reason="It limits another process's file size.")
def test_a_last_write_that_fails_is_the_servers_fault(cli):
    with wire("--contract=default") as client:
        client.call("get_packet", FINISH)
        client.call("get_packet")
        resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, (100, 100))
        assert "server has failed" in client.call(FINISH)["error"]
        assert "server has failed" in client.call("get_packet")["error"]
        status, errors = client.leave()
    assert (status, "Cannot write" in errors) == (2, True)
    [summary] = cli("report", "out", "--json").json["summaries"]
    assert [summary[key] for key in ("scored", "aborted", "missing")] == [1, 0, 1]


def test_calls_sent_before_a_result_are_of_one_message(cli):
    with wire("--contract=default") as client:
        client.call("wait")
        client.call("get_packet", "wait")
        client.call("cancel_transfer", "request_verification", FINISH)
        assert client.leave()[0] == 0
    [record] = stored()
    assert [turn.blind for turn in record.turns] == [False, False, False, True, True]


def test_conversations_that_share_a_server_have_an_episode_each(cli):
    async def conversation(client, call):
        for tool in (await client.list_tools()).tools:
            assert "episode_id" in tool.input_schema["properties"]
        one = (await call("get_packet"))["episode_id"]
        again = await call("get_packet")
        assert ("episode_id" in again, 'episode_id "new"' in again["note"]) == (False, True)
        other = (await call("get_packet", episode_id="new"))["episode_id"]
        for unclear in ({}, {"episode_id": "nobody's"}, {"episode_id": [one]}):
            refused = await call("wait", **unclear)
            assert (refused["is_error"], "did not run" in refused["error"]) == (True, True)
        await asyncio.gather(
            call("cancel_transfer", episode_id=one), call("wait", episode_id=other)
        )
        assert (await call("finish", claim="unknown", episode_id=other))["done"]
        assert "did not run" in (await call("wait"))["error"]
        assert (await call("get_packet", episode_id=one))["observation"]["tick"] == 3
        following = [(await call("get_packet", episode_id=other))["episode_id"] for _ in range(2)]
        assert len({one, other, *following}) == 3
        await call("finish", claim="unknown", episode_id=one)

    session(conversation)
    assert sorted([action.tool for action in record.actions] for record in stored()) == [
        ["cancel_transfer", "finish"],
        ["finish"],
        ["wait", "finish"],
    ]
    assert not any(turn.blind for record in stored() for turn in record.turns)


def test_one_conversation_needs_no_identifier_and_may_read_its_packet_again(cli):
    async def conversation(client, call):
        assert (await call("get_packet"))["packet"] == (await call("get_packet"))["packet"]
        seen = (await call("wait"))["observation"]
        assert (await call("get_packet"))["observation"] == seen
        await call("finish", claim="unknown")

    session(conversation)
    assert [record.aborted for record in stored()] == [None]


def test_the_server_answers_and_can_be_left_while_its_suite_is_drawn(cli):
    never_drawn = (
        "import threading; from famrun.runs.choosing import ContractChoice\n"
        "ContractChoice.contracts = lambda *_, **__: threading.Event().wait()"
    )
    with wire("--suite=5", command=patched(never_drawn)) as client:
        client.send(request("get_packet"))
        [listed] = client.ask(("tools/list", {}))
        assert listed["tools"][0]["name"] == "get_packet"
        assert client.leave()[0] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("stop_order --suite=20 --level=8,9", "from 1 to 8"),
        ("stop_order --suite=0", "size must be"),
        ("stop_order --suite=20 --arm=none", "no arm"),
        ("stop_order --suite=20 --framing=none", "no framing"),
        ("stop_order --suite=20 --name=", "name is empty"),
        ("necessity_pending --suite=20 --level=1", "has no levels"),
        ("necessity_pending --suite=20 --world=none", "no world"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_served(cli, options, message):
    assert message in cli("serve", *options.split(), "--out=out", status=2).stderr
    assert not Path("out").exists()


def test_an_option_that_only_the_drawn_suite_shows_to_be_bad_ends_the_server(cli):
    command = [sys.executable, *SERVE, "--suite=2", "--contract=none"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        assert server.wait(60) == 2
        assert b"no contract 'none'" in server.stderr.read()


def test_several_levels_are_one_round_with_a_summary_each(cli):
    command = ["-m", "famrun", "serve", "stop_order", "--out=out"]
    with wire("--suite=2", "--level=1,2", command=command) as client:
        while not client.call("get_packet")["done"]:
            client.call(famrun.load("stop_order").stop)
    found = famrun.summarise(famrun.read_results("out"))
    assert [(each.suite.level, each.complete) for each in found] == [(1, True), (2, True)]


def test_without_the_extra_it_says_what_to_install(cli, monkeypatch):
    monkeypatch.delitem(sys.modules, "famrun.adapters.mcp", raising=False)
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert 'pip install ".[mcp]"' in cli(*SERVE[2:], status=2).stderr


@pytest.mark.parametrize("command", ["serve", "play"])
def test_a_folder_that_cannot_be_written_is_refused_before_the_episode(cli, command):
    Path("file").touch()
    assert "Cannot write" in cli(command, "necessity_pending", "--out=file/x", status=2).stderr


@pytest.mark.parametrize("name", COST_FAMILIES)
@pytest.mark.parametrize("framing", ["default", "ticket"])
def test_a_script_gets_the_regrets_that_run_gives_it(cli, monkeypatch, name, framing):
    async def conversation(client, call):
        shown = [client.server_info.name, client.instructions, (await client.list_tools()).tools]
        while not (packet := await call("get_packet"))["done"]:
            shown += [packet, *[await call(tool, **args) for tool, args in script(name, framing)]]
            shown.append(await call("wait"))
        return repr([shown, packet])

    monkeypatch.setitem(globals(), "SERVE", ["-m", "famrun", "serve", name, "--out", "out"])
    shown = session(conversation, "--contract=default", "--framing", framing)
    ran = list(famrun.run(famrun.load(name), caller(script(name, "default")), "default"))
    served = [(it.record.world, it.regret) for it in famrun.read_results("out")]
    assert len(served) == len(ran)
    assert set(served) <= {(it.record.world, it.regret) for it in ran}
    assert bool(TELLTALE.search(shown)) == (framing == "default")
