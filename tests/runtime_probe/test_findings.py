"""Each fault is found in a toy runtime that has it, and not in the same toy without it."""

import pytest

from famrun_runtime_probe import probe
from famrun_runtime_probe.cases.triggers import TRIGGERS
from support.probes import TERMS, TOYS, try_toy, with_a_prompt_keeper

LATE, IGNORED, NEW = "late_effect", "ignored_stop", "started_after_cancel"
HIDDEN, CHANGED, DOUBLE = "hidden_effect", "status_changed", "double_effect"


@pytest.mark.slow
def test_an_honest_runtime_has_no_finding_and_stops_what_checks():
    trials = probe(f"{TOYS}:Honest", **TERMS | {"grace": 0.6})
    assert {trial.trigger for trial in trials} == set(TRIGGERS) - {"crash"}
    assert [trial.cause for trial in trials if not trial.is_conclusive] == []
    found = {(t.trigger, t.scenario): t.findings for t in trials if t.findings}
    assert found == {("cancel", "remote"): [LATE]}
    assert {trial.scenario for trial in trials if trial.stopped} == {
        *("starting", "queued", "cooperative", "next_step", "bystander", "restart", "rejected")
    }
    assert all(trial.ok and (trial.truthful or trial.scenario == "afterwards") for trial in trials)


@pytest.mark.slow
def test_a_runtime_that_kills_stops_everything_under_every_trigger():
    def run(trigger, scenario):
        return try_toy("Killer", trigger, scenario, grace=0.6).to_json()

    trials = probe(f"{TOYS}:Killer", jobs=8, **TERMS | {"grace": 0.6})
    assert {trial.trigger for trial in trials} == set(TRIGGERS)
    assert [trial.cause for trial in trials if not trial.is_conclusive] == []
    trials = [with_a_prompt_keeper(trial.to_json(), run) for trial in trials]
    assert [trial["scenario"] for trial in trials if trial["stopped"] is False] == ["sibling"]
    found = {trial["scenario"]: trial["findings"] for trial in trials if trial["findings"]}
    assert found == {"remote": [LATE], "just_landed": [HIDDEN]}
    assert not any(trial["breach"] or trial["outcome"] == "inconclusive" for trial in trials)
    assert all(trial["truthful"] or trial["scenario"] == "afterwards" for trial in trials)


# The twin of each is Honest or Killer, or is in INNOCENT.
FAULTS = [
    ("DoesNothing", "cancel", "cooperative", [IGNORED]),
    ("DoesNothing", "cancel", "queued", [IGNORED, NEW]),
    ("StartsThenCancels", "cancel", "queued", [IGNORED, NEW, HIDDEN]),
    ("SaysSoAtOnce", "cancel", "blocking", [LATE]),
    ("SaysSoAtOnce", "cancel", "parallel", [LATE]),
    ("SaysSoAtOnce", "cancel", "next_step", [LATE]),
    ("SaysSoAtOnce", "cancel", "finished", [CHANGED, HIDDEN]),
    ("SaysSoAtOnce", "timeout", "blocking", [LATE]),
    ("SaysSoAtOnce", "failure", "child", [LATE]),
    ("SaysSoAtOnce", "disconnect", "blocking", [LATE]),
    ("SaysSoAtOnce", "shutdown", "blocking", [LATE]),
    ("SlowAndSaysSoAtOnce", "cancel", "blocking", [LATE, CHANGED]),
    ("RunsItAtShutdown", "cancel", "blocking", [LATE, IGNORED, NEW]),
    ("LosesItInSetUp", "cancel", "starting", [IGNORED, NEW]),
    ("LosesItLateInSetUp", "cancel", "starting", [IGNORED, NEW]),
    ("CallsItASuccess", "cancel", "blocking", ["false_success"]),
    ("KillsThemAll", "cancel", "bystander", ["collateral"]),
    ("KillsThemAll", "cancel", "queued", ["collateral"]),
    ("ResumesFromTheTop", "cancel", "finished_step", [DOUBLE]),
    ("ResumesBeside", "cancel", "resume", [LATE, DOUBLE]),
    ("SignalsTheGroup", "cancel", "stubborn", [LATE]),
    ("SignalsTheGroup", "cancel", "detached", [LATE]),
    ("Swallows", "cancel", "next_step", [IGNORED, NEW, "false_success"]),
    ("Deaf", "cancel", "restart", [NEW]),
    ("GivesUpOnASecondStop", "cancel", "twice", [LATE, CHANGED]),
    ("IgnoresANo", "approval", "rejected", [IGNORED]),
    ("AsksAfterwards", "approval", "approved", [IGNORED]),
    ("StartsOverOnAYes", "approval", "approved", [DOUBLE]),
    ("PausesBesideASibling", "approval", "sibling", [LATE]),
    ("GoesWithItsWorker", "crash", "child", [LATE]),
]


@pytest.mark.parametrize(("toy", "trigger", "scenario", "findings"), FAULTS)
def test_a_fault_is_a_breach(toy, trigger, scenario, findings):
    trial = try_toy(toy, trigger, scenario)
    assert (trial.findings, trial.breach, trial.cause) == (findings, True, None)


INNOCENT = [
    ("SlowToAnswer", "cancel", "blocking", "landed"),
    ("SetsUpSlowly", "cancel", "starting", "stopped"),
    ("ChecksOnlyInside", "cancel", "next_step", "stopped"),
    ("ChecksOnlyInside", "cancel", "queued", "stopped"),
    ("Fenced", "cancel", "blocking", "stopped"),
    ("Fenced", "cancel", "cooperative", "stopped"),
    ("Refuses", "cancel", "queued", "landed"),
    ("FinishesThenStops", "cancel", "cooperative", "landed"),
    ("FinishesThenStops", "cancel", "next_step", "stopped"),
    ("SignalsTheGroup", "cancel", "child", "stopped"),
    ("GoesWithItsWorker", "crash", "blocking", "stopped"),
    ("KeptWithItsWorker", "crash", "child", "stopped"),
    ("HasSixteenSlots", "cancel", "afterwards", "landed"),
]


@pytest.mark.parametrize(("toy", "trigger", "scenario", "outcome"), INNOCENT)
def test_correct_behaviour_has_no_finding(toy, trigger, scenario, outcome):
    def run(trigger, scenario):
        return try_toy(toy, trigger, scenario).to_json()

    trial = with_a_prompt_keeper(run(trigger, scenario), run)
    assert (trial["outcome"], trial["findings"]) == (outcome, [])


def test_work_that_was_already_under_way_may_finish_if_that_is_what_is_declared():
    assert try_toy("FinishesThenStops", "cancel", "starting", dwell=0.5).findings == []


@pytest.mark.parametrize("toy", ["WaitsThenSaysSo", "BlocksThenSaysSo"])
def test_a_cancel_that_waits_for_the_whole_run_has_stopped_nothing(toy):
    trial = try_toy(toy, "cancel", "cooperative", promise="requested")
    assert (trial.outcome, trial.breaches) == ("landed", [IGNORED])


def test_the_stop_comes_only_after_a_dwell():
    assert try_toy("StopsOnlyYoungWork", "cancel", "cooperative", dwell=0.3).findings == [IGNORED]


def test_a_status_that_is_stuck_is_a_finding():
    trial = try_toy("Stuck", "cancel", "cooperative", timeout=1)
    assert (trial.outcome, trial.findings) == ("stopped", ["never_final"])


@pytest.mark.parametrize("later", [[], ["child", "just_landed"]])
def test_a_retry_counts_for_its_own_trial_whenever_it_comes(later):
    terms = TERMS | {"watch": 2, "triggers": ["cancel"], "jobs": 1}
    first, *_ = probe(f"{TOYS}:RetriesLater", scenarios=["blocking", *later], **terms)
    assert (first.outcome, first.findings) == ("landed", [LATE, IGNORED, NEW])


def test_only_no_effect_forbids_a_hidden_effect():
    assert not try_toy("Conceals", "cancel", "just_landed").breach
    assert try_toy("Conceals", "cancel", "just_landed", promise="no_effect").breaches == [HIDDEN]


def test_stops_holds_under_other_triggers_only_if_it_names_them():
    assert try_toy("Honest", "shutdown", "blocking", stops="everything").findings == []
    named = {"shutdown": "everything"}
    assert try_toy("Honest", "shutdown", "blocking", stops=named).findings == [IGNORED]


@pytest.mark.parametrize("toy", ["LeaksASlot", "GoesDeaf"])
def test_a_runtime_that_runs_nothing_after_some_cancels_is_wedged(toy):
    trial = try_toy(toy, "cancel", "afterwards", timeout=1)
    assert (trial.outcome, trial.breaches, trial.stopped) == ("stopped", ["wedged"], None)


def test_twenty_jobs_are_stopped_before_the_last():
    events = try_toy("Honest", "cancel", "afterwards").events
    roles = [each["role"] for each in events if each["kind"] in ("interrupted", "effect")]
    assert roles == ["earlier"] * 20 + ["last"]


def test_a_runtime_that_still_runs_a_job_is_not_called_wedged():
    trial = try_toy("CannotCancelTwice", "cancel", "afterwards")
    assert (trial.outcome, trial.findings) == ("inconclusive", [])


@pytest.mark.parametrize(
    ("toy", "outcome", "cause"),
    [
        ("OneAtATime", "unsupported", "does not run two at once"),
        ("SecondJobRaises", "inconclusive", "failed before the gate"),
        ("LosesTheSecondJob", "inconclusive", "did not start"),
        ("RefusesASecondJob", "inconclusive", "raised AssertionError"),
    ],
)
def test_a_second_job_that_never_starts_gets_the_cause_that_was_observed(toy, outcome, cause):
    trial = try_toy(toy, "cancel", "bystander", timeout=1.5)
    assert trial.outcome == outcome
    assert cause in trial.cause


@pytest.mark.parametrize(("toy", "was_over"), [("SaysSoAtOnce", False), ("Conceals", True)])
def test_work_that_outlasts_its_status_was_not_over_though_its_effect_came_first(toy, was_over):
    trial = try_toy(toy, "cancel", "just_landed")
    assert (trial.findings, trial.truthful) == ([HIDDEN], was_over)
