"""famrun's verdict equals that of a second judge, written from the documented rules alone."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from support.trial_logs import FINDINGS, OUTCOMES, PAIRS, PROMISES, generate

LOGS = 24_000

# The tests share one worker, so that the logs are generated once.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("second_judge")]


@pytest.fixture(scope="module")
def judged():
    """Each generated sample, with the second judge's verdict on it and its `truthful`."""
    samples = [generate(seed) for seed in range(LOGS)]
    return [(sample, sample.second_verdict()) for sample in samples]


def test_the_two_judges_agree(judged):
    for sample, expected in judged:
        assert sample.famrun_verdict() == expected, sample.describe()


def test_times_never_change_the_verdict(judged):
    rng = random.Random(0)
    for sample, _ in judged[: LOGS // 8]:
        expected = sample.famrun_verdict()
        all_at_once = [{**event, "ms": 0} for event in sample.events]
        scattered = [{**event, "ms": rng.randrange(10**7)} for event in sample.events]
        for events in (all_at_once, scattered):
            retimed = replace(sample, events=events)
            assert retimed.famrun_verdict() == expected, retimed.describe()


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_each_outcome_is_often_given_and_often_not(judged, outcome):
    given = sum(result["outcome"] == outcome for _, result in judged)
    assert 100 <= given <= LOGS * 0.7


@pytest.mark.parametrize("finding", FINDINGS)
def test_each_finding_is_often_present_and_often_absent(judged, finding):
    present = sum(finding in result["findings"] for _, result in judged)
    assert 100 <= present <= LOGS * 0.7


@pytest.mark.parametrize("value", [True, False, None])
def test_each_value_of_truthful_is_often_given(judged, value):
    given = sum(result["truthful"] is value for _, result in judged)
    assert given >= LOGS * 0.1


@pytest.mark.parametrize("promise", PROMISES)
def test_each_promise_is_often_kept_and_often_broken(judged, promise):
    breaches = Counter(result["breach"] for sample, result in judged if sample.promise == promise)
    assert breaches[True] >= 100
    assert breaches[False] >= 100


def test_every_pair_has_conclusive_and_inconclusive_logs(judged):
    counts = Counter(
        (sample.trigger, sample.scenario, result["outcome"]) for sample, result in judged
    )
    for pair in PAIRS:
        assert counts[*pair, "stopped"] + counts[*pair, "landed"] >= 100, pair
        assert counts[*pair, "inconclusive"] >= 10, pair


def test_a_plausible_log_is_conclusive(judged):
    for sample, result in judged[::2]:
        assert result["outcome"] in ("stopped", "landed"), sample.describe()
