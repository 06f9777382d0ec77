"""The Inspect AI task `famrun/episodes`."""

import itertools
import json
from collections.abc import Sequence
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageTool, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import Tool, ToolCall, ToolDef, ToolParams
from inspect_ai.util import LimitExceededError

from famrun.adapters.inspect.failures import failure_behind, failure_in
from famrun.adapters.inspect.scoring import regret
from famrun.common import strict_json
from famrun.common.errors import FamrunError, cause_of
from famrun.contracts.fields import contract_fields, contract_of
from famrun.contracts.plans import plan_run, plan_to_state, worlds_to_play
from famrun.contracts.selection import distinct_contracts
from famrun.episodes.episode import Episode
from famrun.plugins.discovery import load
from famrun.records.inspect_logs import CAUSE_KEY, KEY, SUBJECT_KEY, subject_name
from famrun.runs.suites import generate_suite
from famrun.solver.search import DEFAULT_BUDGET
from famrun.spec.actions import Tool as FamilyTool
from famrun.spec.contract import Contract
from famrun.spec.loaded import LoadedFamily
from famrun.spec.plan import DRAWS, RunPlan
from famrun.spec.worlds import MOST_LISTED

# The keywords of a schema that every provider passes on to its model.
_PASSED_ON = {"type", "description", "title", "properties", "required", "additionalProperties"}


@task
def episodes(
    family: str,
    contracts: str | list[str] | None = None,
    arm: str | list[str] | None = None,
    suite: int | None = None,
    seed: int | None = None,
    name: str | None = None,
    budget: int = DEFAULT_BUDGET,
    level: int | None = None,
    split: str | None = None,
    draws: int = DRAWS,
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
    """
    loaded = load(family)
    if not loaded.has.costs:
        raise FamrunError(f"{family} is scored by criteria. Use `famrun run --command` for it.")
    chosen = _contracts(loaded, _listed(contracts), suite, seed, budget, level, split)
    plan = plan_run(loaded, chosen, arms=_listed(arm), draws=draws, seed=seed)
    common = {"family": family} | ({"subject": ",".join(_listed(name))} if name else {})
    planned, samples = {}, []
    cells = [(contract, *place) for contract in chosen for place in worlds_to_play(plan, contract)]
    for (contract, world, draw), each in itertools.product(cells, plan.arms):
        sample_id = f"{contract.name}:{f'draw{draw}' if draw else world}:{each}"
        planned[sample_id] = {**common, **contract_fields(contract), "world": world, "arm": each}
        planned[sample_id] |= {"draw": draw, "draws": draws, "seed": plan.seed} if draw else {}
        # Only the input reaches the model. The id and the metadata do not.
        opening = _opening(Episode(loaded, contract, world, subject="model", arm=each))
        metadata = planned[sample_id] | {"plan": plan.to_json()}
        samples.append(Sample(opening, id=sample_id, metadata=metadata))
    return Task(
        dataset=samples,
        solver=play(family),
        scorer=regret(family, budget),
        metadata={KEY: planned},
        # A provider's error costs one episode, and the scorer counts that one as unscored.
        fail_on_error=False,
        score_on_error=True,
    )


@solver
def play(family: str) -> Solver:
    """Play one episode. Inspect's own tool loop knows no clock, so this runs the calls itself."""
    loaded = load(family)
    tools = [_declared(tool) for tool in loaded.tools.values()]

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        planned, model = state.metadata, get_model()
        subject = subject_name(str(state.model), model.config, model.api.base_url, model.model_args)
        state.store.set(SUBJECT_KEY, subject)
        contract = contract_of(loaded, planned)
        episode = Episode(
            loaded,
            contract,
            planned["world"],
            subject=planned.get("subject", subject),
            arm=planned["arm"],
            repeat=state.epoch,
            draw=planned.get("draw", 0),
            plan=plan_to_state(loaded, contract, RunPlan.from_json(planned["plan"])),
        )
        state.tools = tools
        try:
            await _play(episode, state, generate)
        except Exception as error:
            if not state.store.get(KEY):
                state.store.set(CAUSE_KEY, cause_of(error.__cause__ or error))
            raise
        return state

    return solve


async def _play(episode: Episode, state: TaskState, generate: Generate) -> None:
    """Keep the record, unless something other than the model ended the episode."""
    try:
        _keep(state, episode, await _converse(episode, state, generate))
    except BaseException as error:
        failure = failure_behind(error, has_answered=len(episode.bodies) > 1)
        if failure:
            _keep(state, episode, failure)
        # Inspect enforces its limits by raising or by cancelling, and must see either again.
        if not failure or isinstance(error, LimitExceededError) or not isinstance(error, Exception):
            raise


async def _converse(episode: Episode, state: TaskState, generate: Generate) -> str | None:
    """Talk until the episode is done or the model stops. Return how it failed, if it did."""
    while not episode.done:
        # A refusal is the model's answer, and as a sample's error it would go unscored.
        await generate(state, tool_calls="none", fail_on_refusal=False)
        if failure := failure_in(state.output):
            return failure
        if not state.output.message.tool_calls:
            break
        for call in state.output.message.tool_calls:
            sent = _sent(call)
            answer: dict[str, Any] = {"error": "The episode is over, so this call did not run."}
            if not episode.done:
                answer = {"observation": episode.act(sent)}
            content = json.dumps({**answer, "done": episode.done})
            state.messages.append(
                ChatMessageTool(content=content, tool_call_id=call.id, function=call.function)
            )
    return None


def _keep(state: TaskState, episode: Episode, failure: str | None) -> None:
    state.store.set(KEY, "".join(episode.close(aborted=failure).lines()))


def _sent(call: ToolCall) -> str:
    """The call as JSON text. Its arguments go back to the provider, so they are made JSON too."""
    try:
        json.dumps(call.arguments, allow_nan=False, ensure_ascii=False).encode()
    except (
        TypeError,
        ValueError,
    ):  # Inspect reads bare arguments as YAML, which has dates.
        call.arguments = {
            strict_json.valid_unicode(key): strict_json.valid_unicode(str(value))
            for key, value in call.arguments.items()
        }
    arguments: object = call.arguments
    if call.parse_error:
        # The text that would not parse survives only inside Inspect's message about it.
        arguments = call.parse_error.split("\n\n", 1)[-1].rsplit("\n\nError details:", 1)[0]
    return json.dumps({"tool": call.function, "args": arguments})


def _opening(episode: Episode) -> str:
    """The packet as a prompt. Its tools are left to the provider, but for what that might drop."""
    packet = dict(episode.packet)
    prose = [packet.pop("instruction"), packet.pop("rules")]
    prose += [
        f"The arguments of {tool['name']} must fit this schema: {json.dumps(tool['parameters'])}"
        for tool in packet.pop("tools")
        if not _is_passed_on(tool["parameters"])
    ]
    facts = f"The facts of this episode:\n{json.dumps(packet)}"
    seen = f"Your first observation:\n{strict_json.dumps(episode.observation)}"
    return "\n\n".join([*prose, facts, seen, "Act by calling the tools."])


def _is_passed_on(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return False
    keywords = schema.keys() - ({"enum"} if schema.get("type") == "string" else set())
    return keywords <= _PASSED_ON and all(map(_is_passed_on, schema.get("properties", {}).values()))


def _declared(tool: FamilyTool) -> Tool:
    async def never_run(**arguments: Any) -> str:
        raise AssertionError("famrun dispatches the calls")

    parameters = ToolParams.model_validate(tool.parameters)
    for name, schema in parameters.properties.items():
        schema.description = schema.description or name  # Inspect insists on one.
        if "const" in (schema.model_extra or {}):
            schema.enum = [tool.parameters["properties"][name]["const"]]
    description = tool.description or tool.name
    return ToolDef(never_run, tool.name, description, parameters).as_tool()


def _listed(value: str | list[str] | None) -> list[Any]:
    """Inspect passes `-T key=a` as a string, and `-T key=a,b` as a list."""
    return [] if value is None else list(map(str, value if isinstance(value, list) else [value]))


def _contracts(
    family: LoadedFamily,
    sources: Sequence[str],
    suite: int | None,
    seed: int | None,
    budget: int,
    level: int | None,
    split: str | None,
) -> list[Contract]:
    never_drawn = 0 < len(family.prior) <= MOST_LISTED
    for name, value in {
        "seed": seed if never_drawn else None,
        "level": level,
        "split": split,
    }.items():
        if suite is None and value is not None:
            raise FamrunError(f"`{name}` is for a suite. Add -T suite=N, or leave it out.")
    if suite is None:
        return distinct_contracts(family, sources or None, own_only=True)
    if sources:
        raise FamrunError("Give either `contracts` or `suite`, not both.")
    return generate_suite(family, suite, seed or 0, level=level, split=split, budget=budget)
