"""Drawn worlds, levels and splits."""

import json
from collections import Counter
from fractions import Fraction
from pathlib import Path

import pytest

import famrun
from famrun.contracts.fields import problem_of
from famrun.contracts.plans import drawn_world
from famrun.scoring.intervals import Pull, clustered
from support.episodes import DATA, rehashed

FAMILY = famrun.load("stop_order")
RUN = ["run", "stop_order", "--contract=all_at_once"]


def worlds(cli, *options):
    return [each["world"] for each in cli(*RUN, *options, "--json").json["episodes"]]


def test_draws_are_the_same_for_every_subject_and_follow_the_seed(cli):
    four = worlds(cli, "--policy=kill_all")
    assert len(four) == 4
    assert four == worlds(cli, "--policy=do_nothing", "--weight=harm=2", "--draws=9")[:4]
    assert four != worlds(cli, "--policy=kill_all", "--seed=1")
    assert len(list(famrun.run(FAMILY, "kill_all", "default", draws=2))) == 9


def test_draws_follow_the_prior():
    contract = FAMILY.contracts["all_at_once"]
    seen = Counter(drawn_world(contract, 0, number) for number in range(4000))
    assert all(abs(seen[world] / 4000 - p) < 0.02 for world, p in contract.prior.items())


def test_draws_have_equal_weight_even_if_a_world_is_drawn_twice():
    results = list(famrun.run(FAMILY, "ack_as_stopped", "all_at_once", draws=12))
    assert len({each.record.world for each in results}) < 12
    [summary] = famrun.summarise(results)
    assert (summary.scored, summary.complete) == (12, True)
    assert summary.loss == sum(each.loss for each in results) / 12
    [partial] = famrun.summarise(results[1:])
    assert (partial.missing, partial.regret) == (1, None)


def test_a_contract_that_was_never_begun_is_missing():
    results = list(famrun.run(FAMILY, "kill_all"))
    [summary] = famrun.summarise(results[:-4])
    assert (summary.planned, summary.missing) == (22, 4)


def test_subjects_are_compared_only_on_the_same_draws():
    def summary(policy, seed):
        return famrun.summarise(famrun.run(FAMILY, policy, "all_at_once", seed=seed))[0]

    ours, same, other = summary("kill_all", 0), summary("do_nothing", 0), summary("do_nothing", 1)
    assert ours.basis == same.basis != other.basis
    assert (len(famrun.compare([ours, same])), famrun.compare([ours, other])) == (1, [])


def test_more_draws_for_one_subject_leave_the_comparison_as_it_was():
    def difference(draws):
        ours, theirs = (
            famrun.run(FAMILY, "cancel_check_kill", draws=draws),
            famrun.run(FAMILY, "kill_all"),
        )
        [found] = famrun.compare(famrun.summarise([*ours, *theirs]))
        return found.contracts, found.difference

    assert difference(9) == difference(4)


def test_results_in_every_world_are_preferred_to_draws_and_weighted_by_the_prior(cli):
    cli("calibrate", "stop_order", "--contract=all_at_once", "--out=r")
    cli(*RUN, "--policy=ack_as_stopped", "--out=r")
    found = {each.subject: each for each in famrun.summarise(famrun.read_results("r"))}
    assert all(each.complete and not each.draws for each in found.values())
    assert found["ack_as_stopped"].loss == 12 + found["ack_as_stopped"].regret.mean


def test_a_world_cannot_be_passed_off_as_drawn(cli):
    cli(*RUN, "--policy=revoke_at_once", "--draws=1", "--out=r")
    [path] = Path("r").iterdir()
    lines = list(map(json.loads, path.read_text().splitlines()))
    lines[0]["world"] = next(
        it for it in FAMILY.contracts["all_at_once"].prior if it != lines[0]["world"]
    )
    path.write_text("".join(rehashed(lines)))
    assert "the plan's draw" in cli("replay", "r", status=1).prose


def test_equal_regrets_give_no_interval():
    assert clustered([Fraction(2)] * 6, range(6), Pull(0, 0)).interval is None
    [summary] = famrun.summarise(famrun.run(FAMILY, "optimal", "all_at_once"))
    assert (summary.regret.mean, summary.regret.interval) == (0, None)


def test_old_records_are_reported_beside_new_ones(cli):
    cli(*RUN, "--policy=kill_all", "--out=r")
    found = cli("report", "r", DATA / "format_1", "--json", "--out=r.html").json
    assert len({each["family"] for each in found["summaries"]}) == 3


@pytest.mark.slow
@pytest.mark.parametrize("level", [3, 4])
def test_no_rule_is_optimal_on_more_than_a_third_of_a_suite(level):
    suite = famrun.generate_suite(FAMILY, 9, level=level)
    assert {len(each.timing.jobs) for each in suite} == {level}
    [summary] = famrun.summarise(famrun.run(FAMILY, "optimal", suite, draws=16))
    aced = Counter(name for it in summary.contracts for name, r in it.controls.items() if not r)
    assert max(aced.values(), default=0) <= 3
    assert "revoke_at_once" not in aced


@pytest.mark.slow
def test_a_seed_always_gives_the_same_suite_at_a_level():
    """If this fails, raise GENERATOR."""
    suite = famrun.generate_suite(FAMILY, 4, level=7)
    assert famrun.digest(list(map(problem_of, suite)))[:16] == "1737cc82bdaefed7"


@pytest.mark.slow
@pytest.mark.parametrize(("name", "level"), [("stop_order", 1), ("necessity_pending", None)])
def test_training_and_testing_share_no_contract(name, level):
    def problems(split):
        family = famrun.load(name)
        suites = (famrun.generate_suite(family, 20, s, level=level, split=split) for s in range(4))
        return {problem_of(each) for suite in suites for each in suite}

    assert problems("train").isdisjoint(problems("test"))
