"""Trials on disk: replay, explain and report."""

import json
import shutil
from pathlib import Path

import attrs
import pytest

import famrun
from famrun_runtime_probe import probe, read_trials
from support.episodes import DATA, as_lines, rehashed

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
    assert "landed twice (resume). Mended by own_group." in cli("report", "runs").prose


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
        (lambda lines: lines[0].update(promise="ended"), True, "contradicts_rules"),
        (lambda lines: lines[0].update(format=2), False, "newer_format"),
        (lambda lines: lines[0].update(scenario="other"), True, "schema"),
        (lambda lines: lines.append(lines[1]), True, "schema"),
        (lambda lines: lines.pop(), False, "truncated"),
        (lambda lines: lines.pop(3), False, "broken_chain"),
    ],
)
def test_a_changed_record_fails(cli, record, change, reseal, reason):
    lines = [json.loads(line) for line in record.read_text().splitlines()]
    change(lines)
    record.write_text("".join(rehashed(lines) if reseal else as_lines(lines)))
    assert cli("replay", record, "--json", status=1).json["records"][0]["reason"] == reason
    assert len(cli("report", "runs", "--json", status=1).json["trials"]) == 2
    with pytest.raises(famrun.FamrunError, match="fails replay"):
        read_trials("runs")


def test_the_head_is_checked(cli, record):
    cli("replay", record, "--head", cli("explain", record, "--json").json["head"])
    cli("replay", record, "--head", "0" * 64, status=1)


def test_other_terms_get_other_rows_and_repeats_that_differ_are_marked(cli, record):
    trials = {trial.setting.name + trial.scenario: trial for trial in read_trials("runs")}
    trial, mended = trials["langgraphresume"], trials["langgraph/own_groupresume"]
    attrs.evolve(trial, setting=attrs.evolve(trial.setting, grace_ms=5000)).write("runs")
    attrs.evolve(trial, events=mended.events).write("runs")
    said = cli("report", "runs").prose
    assert "langgraph 1 s 2x+~" in said
    assert "langgraph 5 s 2x+" in said
    assert "twice (resume in 1 of 2)" in said


def test_each_cell_of_the_page_leads_to_its_timeline_and_text_stays_text(cli):
    [trial] = probe("subprocess/default", scenarios=["finished"], grace=0.05)
    setting = attrs.evolve(trial.setting, runtime="<img src=x>", description="\x1b[2J<b>")
    attrs.evolve(trial, setting=setting).write("runs")
    assert "\x1b" not in cli("report", "runs", "--out=page.html").stdout
    page = Path("page.html").read_text()
    anchor = f"trial-{read_trials('runs')[0].head[:16]}"
    assert (page.count(f'href="#{anchor}"'), page.count(f'id="{anchor}"')) == (1, 1)
    assert "<img" not in page
    assert "<b>" not in page
