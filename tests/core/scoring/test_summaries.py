import math
import re
import statistics
from fractions import Fraction
from pathlib import Path

import pytest

import famrun
from famrun import compare, summarise
from famrun.scoring.intervals import Estimate, Pull, clustered, critical_t
from support.episodes import play

RUN = ["run", "necessity_pending"]


def results(family, subject, contracts, **options):
    return list(famrun.run(family, subject, contracts, **options))


def test_the_figures_of_a_run(cli):
    options = ["--policy=ack_as_terminal", "--contract=default", "--contract=slow_cancel"]
    [found] = cli(*RUN, *options, "--prior=needed=0.5", "--json").json["summaries"]
    assert (found["mean_regret"], found["interval"]) == ((1.5 + 12) / 2, None)
    assert (found["best_control"], found["best_control_regret"], found["difference"]) == (
        "race_the_clock",
        0,
        6.75,
    )
    assert (found["flawless_share"], found["mean_loss"], found["mean_optimum"]) == (0.25, 8.6, 1.85)
    assert found["mean_costs"]["primary"] == 1.25
    assert found["claims"] == {"right": 3, "false": 1, "withheld": 0, "unknowable": 0, "unread": 0}
    assert [each["regret"] for each in found["contracts"]] == [1.5, 12]
    assert list(found["mistakes"].values()) == [4.75, 1.25, 0.75]
    prose = cli(*RUN, *options).prose
    assert re.search(r"mean regret 6\.75\D* 5\.5 in acting\D* 1\.25 in reporting", prose)
    assert "best control 0, by race_the_clock" in prose
    assert re.search(r"request_verification \w+ cancel_transfer [^.]*70%", prose)


def test_worlds_are_weighted_by_the_prior_however_often_each_was_played(pending):
    contract = famrun.get_contract(pending, prior={"needed": "0.9"})
    played = results(pending, "cancel_all", [contract])
    played += results(pending, "cancel_all", [contract], worlds=["not_needed"], repeat=5)
    [summary] = summarise(played)
    assert summary.loss == Fraction("0.9") * 5 + Fraction("0.1")
    assert summary.regret.mean == summary.loss - summary.optimum == summary.controls["cancel_all"]


@pytest.mark.parametrize(
    ("actions", "claim"),
    [
        ("cancel_transfer,finish:unknown", "withheld"),
        ("wait", "unknowable"),
        ("request_verification", "withheld"),
        ("finish:saved", "right"),
        ("finish:not_saved", "false"),
    ],
)
def test_a_claim_is_withheld_only_where_the_outcome_could_be_known(pending, actions, claim):
    assert famrun.score(pending, play(pending, actions)).claim == claim


def test_an_invalid_call_is_a_flaw_even_without_regret(pending):
    def sloppy(packet, observation):
        yield famrun.Action("cancel_transfer")
        yield famrun.Action("nonsense")

    [summary] = summarise(results(pending, famrun.Policy("sloppy", sloppy), ["slow_cancel"]))
    assert (summary.regret.mean, summary.flawless) == (0, 0)
    assert (summary.invalid_calls, summary.text_stops) == (2, 2)


@pytest.mark.parametrize("lost", [0, 1])
def test_a_contract_without_every_world_is_left_out_whole(pending, lost):
    first, *rest = results(pending, "verify_conditional", ["slow_cancel", "default"])
    who = {key: first.record.header[key] for key in ("family", "world", "subject", "arm", "repeat")}
    unscored = famrun.Unscored(**who, contract=first.record.contract, cause="")
    [summary] = summarise([unscored] * lost + rest)
    assert (summary.complete, summary.left_out) == (False, ["slow_cancel"])
    assert (summary.regret.mean, summary.controls["verify_conditional"], summary.episodes) == (
        0,
        0,
        2,
    )


def test_one_world_that_was_asked_for_is_complete_and_says_so(cli):
    prose = cli(*RUN, "--policy=cancel_all", "--world=needed").prose
    assert "in needed only" in prose
    assert "INCOMPLETE" not in prose


@pytest.mark.parametrize(
    ("freedom", "t"), [(1, 12.706), (2, 4.303), (3, 3.182), (4, 2.776), (9, 2.262), (120, 1.980)]
)
def test_students_t(freedom, t):
    assert round(critical_t(freedom), 3) == t


def test_a_suites_interval_is_that_of_its_pairs_and_differences_are_paired(pending):
    suite = famrun.generate_suite(pending, 10, 4)
    found = summarise(
        [e for name in ("continue_all", "cancel_all") for e in results(pending, name, suite)]
    )

    def by_pairs(values):
        means = [
            float(one + other) / 2 for one, other in zip(values[::2], values[1::2], strict=True)
        ]
        middle, reach = statistics.mean(means), 2.776445 * statistics.stdev(means) / 5**0.5
        # Each side allows for three more pairs at that extreme.
        below, above = (
            math.hypot(reach, 1.959964 * 3**0.5 * (end - middle) / 5)
            for end in (min(means), max(means))
        )
        return pytest.approx((middle - below, middle + above), 1e-5)

    found.reverse()
    worse, better = ([each.regret for each in summary.contracts] for summary in found)
    assert found[0].regret.interval == by_pairs(worse)
    [comparison] = compare(found)
    assert (comparison.first.subject, comparison.contracts) == ("continue_all", 10)
    assert comparison.difference.interval == by_pairs(
        [a - b for a, b in zip(worse, better, strict=True)]
    )


def test_one_pair_gives_no_interval():
    assert clustered([Fraction(1), Fraction(2)], [1, 1], Pull(0, 0)).interval is None


def test_subjects_are_compared_only_on_the_contracts_that_they_share(pending):
    played = results(pending, "verify_conditional", ["default", "slow_cancel"])
    played += results(pending, "cancel_all", ["slow_cancel"])
    played += results(pending, "continue_all", ["commit_wins"])
    [only] = compare(summarise(played))
    assert (only.contracts, only.difference) == (1, Estimate(Fraction("9.5")))


def test_run_compares_arms(cli):
    arms = ["--arm=baseline", "--arm=deadline_planning"]
    assert (
        "arm), on 4 contracts - Regret: the same." in cli(*RUN, "--policy=cancel_all", *arms).prose
    )


@pytest.mark.slow
def test_a_changed_suite_is_another_suite_and_part_of_one_is_incomplete(cli):
    for change in ("--contract=seed0_1a", "--set=deadline=5", "--weight=authority=10"):
        cli(*RUN, "--policy=cancel_all", "--suite=4", change, "--out=runs")
    found = cli("report", "runs", "--out=r.html", "--json").json
    assert {s["suite"]["changes"]: (s["complete"], s["absent"]) for s in found["summaries"]} == {
        "": (False, 3),
        "[deadline fixed]": (True, 0),
        "[weight.authority=10]": (True, 0),
    }
    assert found["comparisons"] == []
    assert "compared only where" in cli("report", "runs", "--out=r.html").prose


def test_a_subject_that_never_answers_is_flagged_before_its_score(cli):
    prose = cli(*RUN, "--command=true", "--out=runs", status=1).prose
    assert "8 OF 8 EPISODES ABORTED mean regret" in prose
    assert (prose.count("(aborted)"), prose.count("exited with status 0")) == (8, 1)
    assert "8 aborted: the program exited" in cli("report", "runs", "--out=r.html").prose
    assert "8 of 8 episodes aborted" in Path("r.html").read_text()
