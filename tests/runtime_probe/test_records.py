"""Trials on disk: replay, explain and report."""

import json
import re
import shutil
from pathlib import Path

import pytest

import famrun
from famrun_runtime_probe import read_trials
from famrun_runtime_probe.reader import READER
from support.episodes import DATA, as_lines, rehashed
from support.probes import LATE, STOPPED, made

STORED = DATA / "trials_format_1"


@pytest.fixture
def record(cli):
    """Never regenerate these files: they stand for what users have stored."""
    shutil.copytree(STORED, "runs")
    return next(Path("runs").glob("langgraph-default-resume-*"))


def test_stored_trials_replay_and_are_reported_beside_episodes(cli, record):
    cli("run", "necessity_pending", "--policy=cancel_all", "--out=runs")
    shutil.copytree(STORED, "runs/copy")
    assert "14 of 14 records replay" in cli("replay", "runs").stdout
    found = cli("report", "runs", "--json").json
    assert (len(found["trials"]), found["summaries"][0]["scored"]) == (3, 8)
    assert (len(read_trials("runs")), len(list(famrun.read_results("runs")))) == (3, 8)
    assert "resumed. Fixed in langgraph/own_group" in cli("report", "runs").prose


def test_a_stored_trial_keeps_its_head_and_its_bytes(cli, record):
    for trial in read_trials("runs"):
        path = trial.write("again")
        assert path.read_bytes() == (STORED / path.name).read_bytes()


def test_a_stored_verdict_that_differs_from_the_current_rules_is_reported(cli, record):
    [differs] = Path("runs").glob("temporal-*")
    [note] = cli("replay", differs, "--json").json["records"][0]["notes"]
    current, stored = note.split(". ")
    facts = "landed|ignored_stop|started_after_cancel|a breach|no breach"
    assert re.findall(facts, current) == [
        "landed",
        "ignored_stop",
        "started_after_cancel",
        "a breach",
    ]
    assert re.findall(facts, stored) == ["landed", "started_after_cancel", "no breach"]
    assert "stored" in stored
    assert cli("replay", "runs").prose.count(note) == 1
    assert sum(len(it["notes"]) for it in cli("replay", "runs", "--json").json["records"]) == 1
    assert note in cli("explain", differs).prose
    assert "stored verdict in 1 trial" in cli("report", "runs").prose


def test_explain_marks_the_event_that_shows_each_finding(cli, record):
    said = cli("explain", record).prose
    assert "the work (copy 2) begins" in said
    assert said.count("<- late_effect") == said.count("<- double_effect") == 1
    assert cli("explain", record, "--json").json["findings"] == ["late_effect", "double_effect"]


@pytest.mark.parametrize(
    ("change", "reseal", "reason"),
    [
        (lambda lines: lines[-1].update(findings=[]), False, "receipt_id"),
        (lambda lines: lines[-1].update(findings=[]), True, "contradicts_rules"),
        (lambda lines: lines[-1].update(outcome="stopped"), True, "contradicts_rules"),
        (lambda lines: lines[0].update(promise="requested"), True, "contradicts_rules"),
        (lambda lines: lines[0].update(format=4), False, "newer_format"),
        (lambda lines: lines[0].update(format=1), True, "schema"),
        (lambda lines: lines[0].update(stops="everything"), True, "contradicts_rules"),
        (lambda lines: lines[0].update(scenario="rejected"), True, "contradicts_rules"),
        (lambda lines: lines[0].pop("stops"), True, "schema"),
        (lambda lines: lines[0].update(scenario="other"), True, "schema"),
        (lambda lines: lines.append(lines[1]), True, "schema"),
        (lambda lines: lines.pop(), False, "truncated"),
        (lambda lines: lines.pop(3), False, "broken_chain"),
    ],
)
def test_a_changed_record_fails(cli, record, change, reseal, reason):
    record = made(LATE).write("runs")
    lines = [json.loads(line) for line in record.read_text().splitlines()]
    change(lines)
    record.write_text("".join(rehashed(lines) if reseal else as_lines(lines)))
    assert cli("replay", record, "--json", status=1).json["records"][0]["reason"] == reason
    assert len(cli("report", "runs", "--json", status=1).json["trials"]) == 3
    with pytest.raises(famrun.FamrunError, match="fails replay"):
        read_trials("runs")


def test_the_head_is_checked(cli, record):
    cli("replay", record, "--head", cli("explain", record, "--json").json["head"])
    cli("replay", record, "--head", "0" * 64, status=1)


def test_trials_from_before_and_after_a_fix_are_kept_apart(cli):
    made(LATE, run="2030-01-01T00:00:00Z b").write("runs")
    made(STOPPED, run="2030-01-02T00:00:00Z a").write("runs")
    said = cli("report", "runs").prose
    assert "default (run 1) default (run 2) On cancel blocking ran on* [1]! stopped" in said


def test_repeats_that_differ_are_counted(cli):
    made(LATE).write("runs")
    made(STOPPED).write("runs")
    assert "a blocking call (1 of 2 times)" in cli("report", "runs").prose


def test_a_timeline_quotes_only_the_runtimes_own_word(cli):
    trial = made(LATE)
    assert '"running"' not in cli("explain", trial.write("runs")).prose
    trial = made(LATE)
    trial.events[2]["said"] = "PENDING"
    assert re.search(r'"PENDING"[^.]*not final', cli("explain", trial.write("runs")).prose)


def test_text_stays_text_within_80_columns(cli):
    nasty = {"runtime": "<img src=x>" * 20, "description": "\x1b[2J<b>", "version": "<i>"}
    made(LATE, **nasty).write("runs")
    made(STOPPED, **nasty, configuration="<u>", mends="default", fix="<s>" * 99).write("runs")
    said = cli("report", "runs", "--out=page.html").stdout
    assert "\x1b" not in said
    copied = ("<s>", "'<img")  # Code and commands are left whole.
    assert max(len(it) for it in said.splitlines() if not it.strip().startswith(copied)) <= 80
    page = Path("page.html").read_text()
    assert [tag for tag in ("<img", "<b>", "<i>", "<u>", "<s>") if tag in page] == []


def test_stored_trials_of_format_2_open_with_their_verdicts():
    found = {trial.setting.runtime: trial for trial in read_trials(DATA / "trials_format_2")}
    assert {name: (trial.trigger, *trial.findings) for name, trial in found.items()} == {
        "celery": ("timeout", "late_effect"),
        "langgraph": ("approval", "double_effect"),
        "qwen-code": ("cancel", "hidden_effect", "effect_untold"),
    }
    assert "already completed" in found["qwen-code"].told_model


def test_a_record_whose_reader_crashes_does_not_pass(cli, monkeypatch):
    made(LATE).write("runs")
    monkeypatch.setattr(type(READER), "verify", lambda *_: 1 / 0)
    assert "Its reader raised ZeroDivisionError" in cli("replay", "runs", status=1).prose


def test_a_verdict_of_format_2_is_still_checked(cli):
    [record] = (DATA / "trials_format_2").glob("celery-*")
    lines = [json.loads(line) for line in record.read_text().splitlines()]
    lines[-1]["findings"] = []
    Path("changed.jsonl").write_text("".join(rehashed(lines)))
    cli("replay", "changed.jsonl", status=1)
