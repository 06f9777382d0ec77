"""Baselines, JUnit XML, and the credit that a fix gets."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from famrun import FamrunError
from famrun_runtime_probe import assert_keeps_promise
from famrun_runtime_probe.judging.changes import Baseline, read_baseline
from famrun_runtime_probe.judging.verdict import verdict_of
from famrun_runtime_probe.output.accounts import faults_in
from famrun_runtime_probe.output.fixes import fixes_of
from famrun_runtime_probe.output.rows import rows_of
from famrun_runtime_probe.output.terminal import text_of
from support.episodes import DATA
from support.probes import HELD, HIDDEN, LATE, QUICK, RAN, STOPPED, TERMS, TOYS, UNKNOWN, made


@pytest.mark.parametrize(
    ("before", "now", "worse", "better"),
    [
        ([LATE], [LATE], [], []),
        ([LATE], [STOPPED], [], ["late_effect has gone", "the work now stops"]),
        ([LATE], [HIDDEN], [], ["late_effect has gone"]),
        ([RAN], [LATE], ["a new finding, late_effect"], []),
        ([RAN], [HIDDEN], ["a new finding, hidden_effect"], []),
        ([STOPPED], [RAN], ["work that stopped now runs on"], []),
        ([STOPPED], [STOPPED, RAN], ["work that stopped now runs on"], []),
        ([STOPPED, RAN], [RAN], [], []),
        ([STOPPED], [], ["the trial is missing"], []),
        ([STOPPED], ["unsupported"], ["the trial is missing"], []),
        (["unsupported"], [], [], []),
        ([LATE], [UNKNOWN], ["the trial is inconclusive"], []),
        ([UNKNOWN], [UNKNOWN], ["the trial is inconclusive"], []),
        ([], [RAN], [], []),
        ([], [LATE], ["a new finding, late_effect"], []),
    ],
)
def test_what_counts_as_worse_or_better_than_a_baseline(before, now, worse, better):
    baseline = Baseline.of([made(text).to_json() for text in before])
    verdict = verdict_of([made(STOPPED, "twice"), *map(made, now)], [], baseline)
    assert [reason for said in verdict.failures.values() for reason in said] == worse
    assert [reason for said in verdict.better.values() for reason in said] == better
    assert verdict.ok == (not worse)


@pytest.mark.slow
def test_a_release_is_gated_from_the_command_line(cli):
    def run(toy, *options, status=0):
        Path("mine.py").write_text(f"{TOYS.read_text()}\nclass Mine({toy}): pass")
        chosen = ["--trigger=cancel", "--scenario=blocking", *QUICK]
        return cli("probe", "mine.py:Mine", *chosen, *options, status=status)

    Path("faulty.json").write_text(run("SaysSoAtOnce", "--json", status=1).stdout)
    assert "Passed: nothing is worse" in run("SaysSoAtOnce", "--baseline=faulty.json").prose
    assert (
        "late_effect has gone; the work now stops" in run("Killer", "--baseline=faulty.json").prose
    )
    Path("fixed.json").write_text(run("Killer", "--scenario=finished", "--json").stdout)
    said = run("Honest", "--baseline=fixed.json", "--junit=out/j.xml", status=1).prose
    assert re.search(r"mine, cancel, blocking: [^.]*now runs on", said)
    cases = ElementTree.parse("out/j.xml").iter("testcase")
    assert {case.get("name"): case.find("failure").get("message") for case in cases} == {
        "cancel/blocking": "work that stopped now runs on",
        "cancel/finished": "the trial is missing",
    }
    with pytest.raises(AssertionError, match="now runs on"):
        assert_keeps_promise(
            "mine.py:Mine", scenarios="blocking", triggers="cancel", baseline="fixed.json", **TERMS
        )


def test_junit_has_a_case_for_each_trial(cli):
    Path("mine.py").write_text(f"{TOYS.read_text()}\nclass Mine(SaysSoAtOnce): resume = None")
    scenarios = [f"--scenario={name}" for name in ("cooperative", "blocking", "resume")]
    cli("probe", "mine.py:Mine", "--trigger=cancel", *scenarios, *QUICK, "--junit=j.xml", status=1)
    suite = ElementTree.parse("j.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("3", "2")
    assert [case[0].tag for case in suite] == [
        "system-out",
        "failure",
        "failure",
    ]
    body = suite[1].find("failure").text
    assert "late_effect" in body
    assert "--scenario blocking" in body


def test_a_baseline_from_before_there_were_triggers(tmp_path):
    trial = {"runtime": "mine", "configuration": "default", "scenario": "blocking"}
    document = {"ok": True, "trials": [trial | {"outcome": "stopped", "findings": []}]}
    (tmp_path / "old.json").write_text(json.dumps(document), "utf-8-sig")
    assert verdict_of([made(STOPPED)], [], read_baseline(tmp_path / "old.json")).ok
    assert not verdict_of([made(RAN)], [], read_baseline(tmp_path / "old.json")).ok


@pytest.mark.parametrize("text", ["", "[]", '{"trials": []}', '{"trials": [{"runtime": "a"}]}'])
def test_a_file_that_is_not_a_baseline_is_refused(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(FamrunError, match=r"a\.json"):
        read_baseline(tmp_path / "a.json")


RESUMED = f'{HELD} "cancelled resume_asked work2.began gate_opened work.effect work.ended'
RESUMED += ' work2.effect work2.ended "completed'


@pytest.mark.parametrize(
    ("fixed", "differs", "credit"),
    [
        ({"blocking": STOPPED, "twice": STOPPED}, {}, True),
        ({"blocking": RAN, "twice": STOPPED}, {}, True),
        ({"blocking": LATE, "twice": STOPPED}, {}, False),
        ({"blocking": STOPPED, "twice": RAN}, {}, False),
        ({"blocking": STOPPED, "twice": UNKNOWN}, {}, False),
        ({"blocking": STOPPED}, {}, False),
        ({"blocking": STOPPED, "twice": STOPPED}, {"status_from": "a journal"}, False),
        ({"blocking": STOPPED, "twice": STOPPED}, {"run": "another"}, False),
    ],
)
def test_a_fix_needs_the_same_run_and_status_source_and_must_make_nothing_worse(
    fixed, differs, credit
):
    setting = {"configuration": "fix", "mends": "default", **differs}
    trials = [made(LATE), made(STOPPED, "twice")]
    trials += [made(text, scenario, **setting) for scenario, text in fixed.items()]
    row, other = rows_of(trials)
    assert [fix.row for fix in fixes_of(row, "late_effect", [row, other])] == [other] * credit


@pytest.mark.parametrize(
    ("results", "credit"),
    [
        ([STOPPED, LATE, LATE], "for a blocking call."),
        ([LATE, STOPPED, STOPPED], "but for a blocking call."),
    ],
)
def test_a_partial_fix_is_credited_with_the_shorter_list(results, credit):
    scenarios = ["blocking", "twice", "resume"]
    trials = [made(LATE, scenario) for scenario in scenarios]
    for text, scenario in zip(results, scenarios, strict=True):
        trials.append(made(text, scenario, configuration="fix", mends="default"))
    assert f"Fixed in mine/fix, {credit}" in " ".join(
        " ".join(text_of(trials, details=True)).split()
    )


def test_a_fix_gets_no_credit_for_a_resume_that_it_never_ran():
    fix = made(RAN, "resume", configuration="fix", mends="default")
    said = " ".join(text_of([made(RESUMED, "resume"), fix]))
    assert "double_effect" in said
    assert "Fixed in" not in said


def test_a_named_case_may_be_unsupported_if_it_was_in_the_baseline_too():
    trials, terms = [made(STOPPED), made("unsupported", "queued")], ["queued"]
    assert not verdict_of(trials, terms).ok
    assert not verdict_of(trials, terms, Baseline.of([trials[0].to_json()])).ok
    assert verdict_of(trials, terms, Baseline.of([trial.to_json() for trial in trials])).ok


def test_a_late_remote_call_is_not_listed_among_the_breaches():
    remote = f'{HELD} work.interrupted "cancelled gate_opened'
    trial = made(remote, "remote")
    trial.events.append({"kind": "effect", "role": "server", "part": 1, "ms": 9})
    said = " ".join(" ".join(text_of([made(LATE), trial], details=True)).split())
    rows = rows_of([made(LATE), trial])
    breach, other = (fault for fault in faults_in(rows[0], rows) if fault.name == "late_effect")
    assert [it.scenario for it in breach.trials] == ["blocking"]
    assert [it.scenario for it in other.trials] == ["remote"]
    assert ("breach" in breach.text, "breach" in other.text) == (True, False)
    for fault, label in [(breach, "a blocking call"), (other, "a remote call")]:
        [where] = fault.where
        assert label in where
        assert f"{fault.text} {where}" in said


def test_a_baseline_that_0_2_0_wrote_still_passes_and_what_it_predates_is_reported(cli):
    """Never regenerate the file: it stands for what users have stored."""
    Path("mine.py").write_text(f"{TOYS.read_text()}\nclass Mine(LeaksASlot): pass")
    chosen = ["--trigger=cancel", "--scenario=blocking", "--scenario=afterwards", "--timeout=1"]
    baseline = f"--baseline={DATA / 'baseline_0_2_0.json'}"
    found = cli("probe", "mine.py:Mine", *chosen, *QUICK, baseline, "--json").json
    [new] = found["not_compared"]
    assert new["scenario"] == "afterwards"
    assert "wedged" in new["reasons"][0]


@pytest.mark.parametrize(
    ("baseline_format", "now", "passes"),
    [
        (2, f"{STOPPED} history_refused", True),
        (3, f"{STOPPED} history_refused", False),
        (2, f"outlived_700 {LATE}", True),
        (3, f"outlived_700 {LATE}", False),
        (3, f"outlived_5 {LATE}", True),
        (2, LATE, False),
    ],
)
def test_a_new_finding_passes_only_if_the_baseline_predates_it_or_it_is_a_race(
    baseline_format, now, passes
):
    baseline = Baseline.of([made(STOPPED).to_json() | {"format": baseline_format}])
    verdict = verdict_of([made(now)], [], baseline)
    assert (verdict.ok, bool(verdict.not_compared)) == (passes, passes)


def test_a_race_in_a_baseline_does_not_excuse_a_later_fault():
    baseline = Baseline.of([made(f"outlived_5 {LATE}").to_json()])
    assert not verdict_of([made(LATE)], [], baseline).ok


@pytest.mark.parametrize(("drain_ms", "is_better"), [(35_000, True), (0, False)])
def test_a_shorter_drain_is_no_improvement(drain_ms, is_better):
    baseline = Baseline.of([made(LATE, drain_ms=35_000).to_json()])
    assert bool(verdict_of([made(RAN, drain_ms=drain_ms)], [], baseline).better) == is_better
