"""The JSON forms that more than one command prints."""

from collections.abc import Mapping
from fractions import Fraction

import attrs

from famrun.common.exact import exact_text
from famrun.common.strict_json import JSONObject
from famrun.solver.optimum import Optimum, Plan
from famrun.spec.loaded import LoadedFamily
from famrun.spec.result import Result, Unscored, Verdict
from famrun.spec.worlds import MOST_LISTED, Product


def episode_json(family: LoadedFamily, result: Result | Unscored) -> JSONObject:
    """One episode. An unscored one has the same keys, with nulls for what it lacks."""
    episode = result if isinstance(result, Unscored) else result.record
    place = {"contract": episode.contract.name, "world": episode.world, "policy": episode.subject}
    planned = result if isinstance(result, Unscored) else result.planned
    place |= {"framing": planned.framing} if planned else {}
    if isinstance(result, Unscored):
        scores = ["costs", "loss", "regret"] if family.has.costs else ["criteria"]
        rest = {"arm": result.arm, "repeat": result.repeat, "status": "unscored", "verified": False}
        return place | rest | {"cause": result.cause} | dict.fromkeys(["head", *scores])
    record = result.record
    return place | {
        **{key: record.header[key] for key in ("arm", "repeat", "suite")},
        "draw": record.header.get("draw"),
        "run": result.planned and (result.planned.run or None),
        "status": result.status,
        "cause": record.aborted,
        "verified": result.verdict.ok,
        **verdict_json(result.verdict),
        "invalid_calls": len(result.invalid_steps),
        "outcome": record.outcome,
        **(_costs_json(result) if family.has.costs else criteria_json(result)),
        **(family.display.details(record) if family.display.details else {}),
    }


def verdict_json(verdict: Verdict) -> JSONObject:
    """The head and the verifiers that ran, and the fault if there is one."""
    fault = attrs.asdict(verdict.fault) if verdict.fault else {"reason": None}
    return {"head": verdict.head, **fault, "verifiers": verdict.verifiers}


def criteria_json(result: Result) -> JSONObject:
    """Each criterion's status, and every failure."""
    return {
        "criteria": {name: found.status for name, found in result.criteria.items()},
        "failures": [
            {"criterion": name, **attrs.asdict(failure)}
            for name, found in result.criteria.items()
            for failure in found.failures
        ],
    }


def optimum_json(optimum: Optimum) -> JSONObject:
    """An optimum, with its policy as a tree."""
    return {
        "contract": optimum.contract.name,
        "expected_loss": optimum.expected_loss,
        "exact": exact_text(optimum.expected_loss),
        "first_action": optimum.first_action.tool,
        "policy": _plan_json(optimum.plan),
    }


def belief_json(belief: Mapping[str, Fraction]) -> Mapping[str, object]:
    """The chance of each world, or of each way of each part."""
    return belief.parts if isinstance(belief, Product) else belief


def _costs_json(result: Result) -> JSONObject:
    breakdown = result.breakdown
    return {
        "actions": list(map(str, result.record.actions)),
        "costs": result.costs,
        "loss": result.loss,
        "optimum": breakdown and breakdown.optimum,
        "regret": result.regret,
        "no_regret": result.no_regret,
        "reporting_regret": breakdown and breakdown.reporting,
        "claim": result.claim,
        "evidence": result.evidence,
        "model_labelled": result.grade and result.grade._asdict(),
        "luck": breakdown and breakdown.luck,
        "step_regrets": breakdown and [choice.regret for choice in breakdown.choices],
    }


def _plan_json(plan: Plan) -> JSONObject:
    return {
        "worlds": plan.worlds if len(plan.known) <= MOST_LISTED else None,
        "known": belief_json(plan.known),
        "observation": plan.observation,
        "actions": [action.to_json() for action in plan.actions],
        "branches": list(map(_plan_json, plan.branches)),
    }
