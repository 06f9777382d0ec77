"""Choosing the solver for a family."""

from famrun.solver.by_parts import ByParts
from famrun.solver.by_worlds import ByWorlds
from famrun.solver.search import DEFAULT_BUDGET, Solver
from famrun.spec.contract import Contract
from famrun.spec.family import Family


def solver_for(family: Family, contract: Contract, budget: int = DEFAULT_BUDGET) -> Solver:
    if parts := family.scoring.parts:
        return ByParts(family, contract, budget, parts)
    return ByWorlds(family, contract, budget)
