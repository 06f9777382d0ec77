"""Making the plan of a run."""

import functools
from collections.abc import Collection, Sequence

from famrun.common.errors import FamrunError, look_up
from famrun.contracts.fields import problem_of
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily
from famrun.spec.plan import RunPlan


def plan_run(
    family: LoadedFamily,
    contracts: Sequence[Contract],
    worlds: Collection[str] = (),
    arms: Collection[str | None] = (),
    repeats: int = 1,
) -> RunPlan:
    """Without `worlds`, every world is planned. Without `arms`, the family's first is."""
    for world in worlds:
        look_up(world, family.prior, noun="world", owner=family.name)
    if type(repeats) is not int or repeats < 1:
        raise FamrunError(f"repeat must be a whole number from 1, not {repeats!r}.")
    return RunPlan(
        tuple((each.name, problem_of(each)) for each in contracts if not each.suite),
        tuple(dict.fromkeys(worlds or family.prior)),
        tuple(dict.fromkeys(map(family.arm, arms or [None]))),
        repeats,
    )


@functools.lru_cache(maxsize=32)
def usual_plan(family: LoadedFamily, contract: Contract, arm: str) -> RunPlan:
    """The plan of a record that states none: its suite, or the family's own contracts."""
    own = family.own_contracts
    return plan_run(family, own if contract in own else [contract], arms=[arm])


def plan_to_state(family: LoadedFamily, contract: Contract, plan: RunPlan) -> RunPlan | None:
    """The usual plan goes without saying, which keeps a usual run's records in format 1."""
    is_usual = plan == usual_plan(family, contract, plan.arms[0])
    return None if is_usual and not (contract.suite and contract.suite.changes) else plan
