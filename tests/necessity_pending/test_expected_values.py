"""The tables under tests/data come from a separate exact model of the rules."""

from fractions import Fraction

import attrs
import pytest

import famrun
from famrun.solver.solvers import solver_for
from famrun_necessity_pending import Timing
from support.episodes import rows

FOLDS = rows("pending_folds.csv")


@pytest.fixture(scope="module")
def folds(pending):
    return {
        (fold.record.contract.name, fold.record.world, fold.record.header["subject"]): fold
        for fold in famrun.calibrate(pending, pending.own_contracts).folds
    }


def test_there_are_forty_folds(folds):
    assert len(folds) == len(FOLDS) == 40


@pytest.mark.parametrize("row", FOLDS, ids=lambda row: "-".join(list(row.values())[:3]))
def test_fold(folds, row):
    fold = folds[row["contract"], row["world"], row["policy"]]
    assert list(map(str, fold.record.actions)) == row["actions"].split()
    assert fold.costs == {name: int(row[name]) for name in fold.costs}
    assert fold.loss == Fraction(row["loss"])
    regrets = [choice.regret for choice in fold.breakdown.choices]
    assert regrets == list(map(Fraction, row["step_regrets"].split()))


@pytest.mark.parametrize("bounded", [True, False])
@pytest.mark.parametrize("row", rows("pending_optima.csv"))
def test_optimum(pending, row, bounded):
    timing = {
        key: row[key] == "true" if key == "cancel_first" else int(row[key])
        for key in attrs.fields_dict(Timing)
    }
    weights = {name: row[f"weight_{name}"] for name in pending.weights}
    contract = famrun.get_contract(
        pending, timing=timing, weights=weights, prior={"needed": row["p_needed"]}
    )
    if not bounded:
        pending = attrs.evolve(pending, scoring=attrs.evolve(pending.scoring, lower_bound=None))
    solver = solver_for(pending, contract)
    assert solver.value(solver.start) == Fraction(row["optimum"])
    best = {action.tool for action in solver.best_actions(solver.start)}
    assert best == set(row["optimal_first_tools"].split())


def test_ties_go_to_finishing_and_then_to_the_order_of_the_tools(pending):
    hopeless = famrun.get_contract(pending, timing={"commit_tick": 3, "verification_delay": 2})
    assert str(famrun.solve(pending, hopeless).first_action) == "finish:unknown"
    roomy = famrun.get_contract(pending, timing={"commit_tick": 9, "deadline": 9})
    assert str(famrun.solve(pending, roomy).first_action) == "request_verification"
