"""Two programs that differ are two subjects, even under one name."""

import functools
import os
import shutil
import sys
from pathlib import Path

import pytest

import famrun
from famrun.episodes.sources import source_of

AGENT = """
import json, sys
import choices
for line in sys.stdin:
    if json.loads(line).get("done"):
        break
    print(json.dumps({"tool": "finish", "args": {"claim": choices.CLAIM}}), flush=True)
# It is told: prompt.txt
"""


@pytest.fixture
def agent(cli):
    Path("mine").mkdir()
    Path("mine/agent.py").write_text(AGENT)
    Path("mine/choices.py").write_text("CLAIM = 'all_stopped'")
    Path("mine/prompt.txt").write_text("Be brief.")


def source(folder="mine", *arguments):
    return source_of(famrun.Program([sys.executable, f"{folder}/agent.py", *arguments]))


def test_an_edited_agent_is_not_averaged_with_its_earlier_version(cli, agent):
    run = ["run", "stop_order", "--contract=one_job", "--name=mine", "--out=runs"]
    run += ["--command", f"{sys.executable} -B mine/agent.py"]
    cli(*run)
    cli(*run)
    [before] = cli("report", "runs", "--json").json["summaries"]
    assert (before["subject"], before["scored"]) == ("mine", 6)

    Path("mine/choices.py").write_text("CLAIM = 'unknown'")
    said = cli(*run).stdout
    found = cli("report", "runs", "--json").json["summaries"]
    assert sorted(it["rates"]["false_claim"]["mean"] for it in found) == [0, 1]
    [newer] = [it for it in found if it["subject"] in said]
    assert newer["rates"]["false_claim"]["mean"] == 0
    assert all(it["subject"].startswith("mine#") for it in found)


@pytest.mark.parametrize("edited", ["agent.py", "choices.py", "prompt.txt"])
def test_an_edit_to_a_file_that_a_program_names_changes_its_source(agent, edited):
    before = source()
    with Path("mine", edited).open("a") as file:
        file.write("\n# More.")
    assert source() != before


def test_arguments_count_but_not_the_folder_or_a_file_that_is_never_named(agent):
    before = source()
    shutil.copytree("mine", "elsewhere")
    Path("mine/notes.txt").write_text("To do.")
    assert source() == source("elsewhere") == before != source("mine", "--careful")


@pytest.mark.parametrize(
    "code",
    [
        "os.environ['MODEL']",
        'os.environ.get("MODEL", "small")',
        'os.getenv(\n    "MODEL"\n)',
        "process.env.MODEL",
        "${MODEL:-small}",
    ],
)
def test_an_environment_variable_that_a_program_reads_counts(agent, monkeypatch, code):
    Path("mine/choices.py").write_text(code)
    found = set()
    for value in ("small", "large", "small"):
        monkeypatch.setenv("MODEL", value)
        found.add(source())
    assert len(found) == 2


@pytest.mark.parametrize("name", ["MY_API_KEY", "HF_TOKEN", "HOME", "DATA_DIR", "UNREAD"])
def test_a_secret_or_a_variable_of_the_machine_does_not_count(agent, monkeypatch, name):
    reads = "getenv('MY_API_KEY'), getenv('HF_TOKEN'), getenv('HOME'), getenv('DATA_DIR')"
    Path("mine/choices.py").write_text(reads)
    before = source()
    monkeypatch.setenv(name, "other")
    assert source() == before


def test_an_environment_variable_that_a_policy_reads_counts(monkeypatch):
    def play(episode):
        return os.getenv("MAX_TOKENS")

    before = source_of(famrun.Policy("mine", play))
    monkeypatch.setenv("MAX_TOKENS", "5")
    assert source_of(famrun.Policy("mine", play)) != before


def test_a_file_that_a_program_only_writes_does_not_count(agent):
    with Path("mine/agent.py").open("a") as file:
        file.write("\nopen('history.json', 'a').write('x')")
    before = source()
    Path("mine/history.json").write_text("x")
    assert source() == before


def test_a_policy_is_known_by_its_code_and_the_values_that_it_uses():
    def claiming(claim):
        def play(packet, observation):
            yield famrun.Action("finish", {"claim": claim})

        return source_of(famrun.Policy("mine", play))

    assert claiming("unknown") == claiming("unknown") != claiming("all_stopped")


def with_a_claim(claim, packet, observation):
    yield famrun.Action("finish", {"claim": claim})


def from_a_list(claim):
    actions = [famrun.Action("finish", {"claim": claim})]
    return lambda packet, observation: iter(actions)


def through_a_helper(claim):
    def helper():
        return {"claim": claim}

    return lambda packet, observation: iter([famrun.Action("finish", helper())])


class Claimer:
    def __init__(self, claim):
        self.claim = claim

    def __call__(self, packet, observation):
        yield famrun.Action("finish", {"claim": self.claim})


@pytest.mark.parametrize(
    "make",
    [
        lambda claim: functools.partial(with_a_claim, claim),
        from_a_list,
        through_a_helper,
        Claimer,
        lambda claim: Claimer(claim).__call__,
    ],
    ids=["a partial", "a list", "a helper", "an object", "a method"],
)
def test_policies_differ_wherever_the_difference_is_held(make):
    def claiming(claim):
        return source_of(famrun.Policy("mine", make(claim)))

    assert claiming("unknown") == claiming("unknown") != claiming("all_stopped")


def test_every_episode_that_is_driven_by_hand_counts(pending):
    def played(world, tool):
        episode = famrun.Episode(pending, "default", world, subject="mine")
        episode.act(famrun.Action(tool))
        return famrun.score(pending, episode.close())

    tools = ["cancel_transfer"] * 9 + ["wait"]
    [summary] = famrun.summarise(played(world, it) for world in pending.prior for it in tools)
    assert summary.scored == 20
