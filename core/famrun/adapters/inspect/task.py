"""The Inspect AI task `famrun/episodes`."""

import inspect
import itertools
import logging
import os
from collections.abc import Mapping
from typing import Any, TypeAlias

from inspect_ai import Task, task
from inspect_ai.dataset import Sample

from famrun.adapters.inspect.scoring import regret
from famrun.adapters.inspect.seat import leave
from famrun.adapters.inspect.solvers import begin, play
from famrun.common.errors import FamrunError, look_up
from famrun.contracts.fields import contract_fields
from famrun.contracts.plans import plan_run, worlds_to_play
from famrun.episodes.chat import opening
from famrun.episodes.episode import Episode
from famrun.episodes.rehearsal import rehearsed
from famrun.framings.files import label_of
from famrun.plugins.discovery import load
from famrun.records.inspect_logs import FRAMINGS_KEY, KEY
from famrun.runs.choosing import ContractChoice, pairs, toml_value
from famrun.runs.run import foresee_no_regret
from famrun.solver.search import DEFAULT_BUDGET
from famrun.spec.plan import DRAWS

# Inspect passes `-T key=a` as a string, `-T key=a,b` as a list, and `-T key='{a: 1}'` as a dict.
Several: TypeAlias = str | list[str] | None
Changes: TypeAlias = Several | dict[str, Any]


@task
def episodes(
    family: str,
    contracts: Several = None,
    arm: Several = None,
    suite: int | None = None,
    seed: int | None = None,
    name: str | None = None,
    budget: int = DEFAULT_BUDGET,
    level: int | None = None,
    split: str | None = None,
    draws: int = DRAWS,
    framing: Several = None,
    timings: Changes = None,
    weights: Changes = None,
    prior: Changes = None,
    **unknown: Any,
) -> Task:
    """Score a model by its regret on a famrun family, in every world of each contract.

    Args:
        family: A family that is scored by costs.
        contracts: Names or files. The default is the family's own.
        arm: One or more of the family's arms. The default is its first.
        suite: Draw this many contracts, in place of `contracts`.
        seed: The seed of the suite, and of the worlds that are drawn. The default is 0.
        name: What records call the subject. The default is the model with its settings.
        budget: The most steps that the solver may try for one contract.
        level: How hard the suite's contracts are, if the family has levels.
        split: `train` or `test`, for suites that share no contract.
        draws: How many worlds to draw for a contract that has more than nine.
        framing: One or more names or files. The default is the family's own wording.
        timings: Timings to change, as `deadline=9,cancel_first=false`.
        weights: Weights to change, as `authority=10`.
        prior: The prior to change, as `needed=1/3`.
        unknown: Refused. Inspect would only warn, and then run what was not meant.
    """
    for option in unknown:
        known = [name for name in inspect.signature(episodes).parameters if name != "unknown"]
        look_up(option, dict.fromkeys(known), noun="-T option", owner="famrun/episodes")
    loaded = load(family)
    if not loaded.has.costs:
        raise FamrunError(f"{family} is scored by criteria. Use `famrun run --command` for it.")
    choice = ContractChoice(
        sources=_listed(contracts),
        timing=_timings(timings),
        weights=_numbers("weights", "COST=N", weights),
        prior=_numbers("prior", "WORLD=P", prior),
        suite=suite,
        seed=seed,
        level=level,
        split=split,
    )
    if stray := choice.stray(loaded, draws_worlds=True):
        raise FamrunError(f"`{stray}` is for a suite. Add -T suite=N, or leave it out.")
    if suite is not None and contracts:
        raise FamrunError("Give either `contracts` or `suite`, not both.")
    chosen = choice.contracts(loaded, budget)
    plan = plan_run(loaded, chosen, arms=_listed(arm), draws=draws, seed=seed)
    framings = rehearsed(loaded, _listed(framing), chosen, plan.arms)
    for reason in foresee_no_regret(loaded, framings, chosen, plan.arms, budget):
        logging.getLogger(__name__).warning("Some episodes get a loss, but no regret. %s", reason)
    common = {"family": family} | ({"subject": ",".join(_listed(name))} if name else {})
    planned, samples = {}, []
    cells = [(contract, *place) for contract in chosen for place in worlds_to_play(plan, contract)]
    for (contract, world, draw), each, words in itertools.product(cells, plan.arms, framings):
        sample_id = f"{contract.name}:{f'draw{draw}' if draw else world}:{each}"
        fields = {**common, **contract_fields(contract), "world": world, "arm": each}
        fields |= {"draw": draw, "draws": draws, "seed": plan.seed} if draw else {}
        metadata = {"plan": plan.to_json()}
        if words:
            fields["framing"], metadata["words"] = label_of(words), words.to_json()
            sample_id += f":{fields['framing']}"
        planned[sample_id] = fields
        # Only the input reaches the model. The id and the metadata do not.
        prompt = opening(Episode(loaded, contract, world, subject="model", arm=each, framing=words))
        samples.append(Sample(prompt, id=sample_id, metadata=fields | metadata))
    return Task(
        dataset=samples,
        setup=begin(family),
        solver=play(),
        scorer=regret(family, budget),
        cleanup=leave,
        metadata={
            KEY: planned,
            FRAMINGS_KEY: {label_of(it): it.to_json() for it in framings if it},
        },
        # A provider's error costs one episode, and the scorer counts that one as unscored.
        fail_on_error=False,
        score_on_error=True,
    )


def _listed(value: Several) -> list[str]:
    """From Python too, commas part the items, unless they are in a file's name."""
    if isinstance(value, str) and not os.path.isfile(value):  # noqa: PTH113
        return value.split(",")
    return [] if value is None else list(map(str, value if isinstance(value, list) else [value]))


def _numbers(option: str, form: str, given: Changes) -> Mapping[str, Any]:
    return given if isinstance(given, dict) else pairs(f"-T {option}", form, _listed(given))


def _timings(given: Changes) -> Mapping[str, Any]:
    """A timing may have commas of its own, at which Inspect has split it."""
    if isinstance(given, dict):
        return given
    table = toml_value("-T timings", f"{{{','.join(_listed(given))}}}")
    return dict(table)
