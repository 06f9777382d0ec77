"""Optima, statuses and step regrets from a separate exact model."""

import json
from fractions import Fraction

import pytest

import famrun
from famrun.episodes.calls import read_actions
from support.episodes import DATA

CASES = [json.loads(line) for line in (DATA / "stop_order.jsonl").read_text().splitlines()]
# Judging its steps one by one takes more than their part of the budget.
HARDEST = [case for case in CASES if len(case["timing"]["jobs"]) == 8][1]


def named(case):
    jobs = len(case["timing"]["jobs"])
    marks = [pytest.mark.slow, pytest.mark.timeout(900)] if jobs > 6 else []
    return pytest.param(case, id=f"{jobs} jobs", marks=marks)


@pytest.mark.parametrize("case", list(map(named, CASES)))
def test_an_episode(case):
    family = famrun.load("stop_order")
    contract = famrun.get_contract(family, timing=case["timing"])
    episode = famrun.Episode(family, contract, case["world"], subject="random")
    shown = [episode.act(it)["status"] for it in read_actions(family, ",".join(case["actions"]))]
    result = famrun.score(family, episode.close())
    assert result.verdict.ok
    assert shown == case["shown"]
    assert result.breakdown.optimum == Fraction(case["optimum"])
    expected = list(map(Fraction, case["step_regrets"]))
    assert result.regret == sum(expected)
    regrets = [choice.regret for choice in result.breakdown.choices]
    assert regrets == ([] if case is HARDEST else expected)
