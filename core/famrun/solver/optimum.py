"""The exact optimum of a contract, and the policy that attains it."""

from collections.abc import Sequence
from fractions import Fraction

import attrs

from famrun.common.strict_json import JSONObject, dumps
from famrun.contracts.changes import DEFAULT
from famrun.contracts.selection import ContractLike, get_contract
from famrun.solver.search import DEFAULT_BUDGET, Solver
from famrun.solver.walk import Position, branches
from famrun.spec.actions import Action
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily
from famrun.spec.policy import OPTIMAL, Play, Policy


@attrs.frozen
class Plan:
    """The optimal policy as a tree.

    While `worlds` look alike, take `actions`. If the last of them tells the worlds apart, go on
    with one of the `branches`: the one whose `observation` was seen.
    """

    worlds: Sequence[str]
    observation: JSONObject | None
    actions: Sequence[Action]
    branches: Sequence["Plan"]


@attrs.frozen
class Optimum:
    """The least expected loss over all policies that see only what the subject sees."""

    contract: Contract
    expected_loss: Fraction
    plan: Plan

    @property
    def first_action(self) -> Action:
        """The best first action; among equals, the family's preferred one."""
        return self.plan.actions[0]


def solve(
    family: LoadedFamily, contract: ContractLike = DEFAULT, *, budget: int = DEFAULT_BUDGET
) -> Optimum:
    """Solve a contract exactly. Raises OverBudget rather than estimate."""
    return optimum_of(Solver(family, get_contract(family, contract), budget))


def optimum_of(solver: Solver) -> Optimum:
    """Solve the solver's contract."""
    with solver.forgetting():
        plan = _plan(solver, solver.start, None)
        return Optimum(solver.contract, solver.value(solver.start), plan)


def optimal_policy(optimum: Optimum) -> Policy:
    """The policy that follows a plan. Like any other, it learns the world only by observing."""

    def play(packet: JSONObject, observation: JSONObject) -> Play:
        plan = optimum.plan
        while True:
            for action in plan.actions:
                observation = yield action
            seen = dumps(observation)
            [plan] = [p for p in plan.branches if p.actions and dumps(p.observation) == seen]

    return Policy(OPTIMAL, play)


def _plan(solver: Solver, position: Position, observation: JSONObject | None) -> Plan:
    # This recurses only where worlds part, so no deeper than there are worlds.
    worlds = [world for world, _ in position]
    actions = []
    while True:
        actions.append(next(solver.best_actions(position)))
        after = branches(solver.family, solver.contract.timing, position, actions[-1])
        if all(branch.done for branch in after):
            return Plan(worlds, observation, actions, [])
        if len(after) > 1:
            break
        position = after[0].position
    plans = [
        Plan(branch.worlds, branch.observation, [], [])
        if branch.done
        else _plan(solver, branch.position, branch.observation)
        for branch in after
    ]
    return Plan(worlds, observation, actions, plans)
