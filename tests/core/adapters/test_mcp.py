import asyncio
import itertools
import json
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

import famrun
from famrun.framings.files import find_framing
from famrun.runs.dealing import Dealer
from famrun.spec.record import UNFINISHED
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


def dealer(family, contracts, folder, world=None):
    return Dealer(family, contracts, subject="test", arm=None, world=world, folder=folder)


def test_the_order_is_not_to_be_foretold_and_two_servers_never_deal_one_episode(pending, tmp_path):
    suite, orders = famrun.generate_suite(pending, 10), []
    for folder in (tmp_path / "a", tmp_path / "b"):
        folder.mkdir()
        both = [dealer(pending, suite, folder) for _ in range(2)]
        orders.append([each.deal().path.name for each in both * 10])
        assert [(each.deal(), each.remaining) for each in both] == [(None, 0)] * 2
    assert orders[0] != orders[1]
    assert sorted(orders[0]) == sorted(set(orders[1]))


CANCEL = [famrun.Action("cancel_transfer"), famrun.Action("finish", {"rescue_claim": "unknown"})]


def play_a_round(family, folder, actions=CANCEL, midway=lambda: None):
    folder.mkdir(exist_ok=True)
    dealing = dealer(family, [family.contracts["default"]], folder)
    while kept := dealing.deal():
        for action in actions:
            midway()
            kept.episode.act(action)
            kept.store()


def summary_of(folder):
    [summary] = famrun.summarise(famrun.read_results(folder))
    return summary


def test_a_round_that_was_begun_is_planned_wherever_the_last_was_put(pending, tmp_path):
    play_a_round(pending, tmp_path / "monday")
    dealer(pending, [pending.contracts["default"]], tmp_path).deal()
    summary = summary_of(tmp_path)
    assert (summary.planned, summary.missing, summary.complete) == (4, 1, False)


def test_rounds_that_went_alike_each_count(pending, tmp_path):
    for name, actions in {"a": CANCEL, "b": CANCEL, "c": CANCEL[1:]}.items():
        play_a_round(pending, tmp_path / name, actions)
    each = [summary_of(tmp_path / name).regret.mean for name in "abc"]
    whole = summary_of(tmp_path)
    assert each[0] != each[2]
    assert (whole.scored, whole.regret.mean, whole.played_again) == (6, sum(each) / 3, 0)


def test_a_copy_made_midway_is_no_abort(pending, tmp_path):
    live, numbers = tmp_path / "live", itertools.count()
    play_a_round(pending, live, midway=lambda: shutil.copytree(live, tmp_path / str(next(numbers))))
    assert summary_of(tmp_path / "1").aborted == 1
    assert summary_of(tmp_path) == summary_of(live)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_an_episode_outlives_its_server(cli, number, status):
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
        server.send_signal(number)
        assert server.wait(30) == status
    assert [str(action) for action in stored()[0].actions] == ["wait", "finish:unknown"]
    assert [stored()[0].subject, stored()[0].aborted] == ["mcp client t 1", UNFINISHED]


def test_a_persons_world_is_drawn_from_the_prior(pending, monkeypatch):
    contract = famrun.get_contract(pending, prior={"needed": "0.7"})
    tickets = iter(range(10))
    monkeypatch.setattr("secrets.randbelow", lambda limit: next(tickets) if limit == 10 else None)
    worlds = Counter(
        dealer(pending, [contract], None).draw().episode.close().world for _ in range(10)
    )
    assert worlds == {"needed": 7, "not_needed": 3}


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
    ran = famrun.run(famrun.load(name), caller(script(name, "default")), "default")
    served = famrun.read_results("out")
    assert {it.record.world: it.regret for it in served} == {
        it.record.world: it.regret for it in ran
    }
    assert bool(TELLTALE.search(shown)) == (framing == "default")


def test_each_framing_has_a_round_of_its_own(cli, pending):
    def dealer(framing):
        options = {"subject": "a", "arm": None, "world": None, "folder": Path()}
        return Dealer(
            pending, pending.own_contracts, **options, framing=find_framing(pending, framing)
        )

    dealer("ticket").deal()
    assert (dealer("ticket").remaining, dealer("default").remaining) == (7, 8)
