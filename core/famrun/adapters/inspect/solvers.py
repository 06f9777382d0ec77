"""The solvers that famrun supplies: the set-up of an episode, and two ways to play it."""

import os

from inspect_ai import agent
from inspect_ai.model import ChatMessageTool, Model, ModelName, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import LimitExceededError, sample_limits

from famrun.adapters.inspect.failures import failure_behind, failure_in, model_events
from famrun.adapters.inspect.internals import repair_answers_of, task_settings, token_limit_type
from famrun.adapters.inspect.sample import EpisodeTools, RunningSample, as_sent, running_sample
from famrun.common.errors import FamrunError, cause_of
from famrun.contracts.fields import contract_of
from famrun.episodes.chat import reply
from famrun.episodes.episode import Episode
from famrun.framings.framing import framing_of
from famrun.plugins.discovery import load
from famrun.records.inspect_logs import (
    CAUSE_KEY,
    KEY,
    LIMITS,
    SUBJECT_KEY,
    subject_name,
    with_limits,
)
from famrun.spec.plan import RunPlan


@solver
def begin(family: str) -> Solver:
    """Begin the sample's episode, and offer its tools. This runs before any solver."""
    loaded = load(family)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        planned, model = state.metadata, get_model()
        repair_answers_of(model.api)
        subject = subject_name(str(state.model), model.config, _server(model), model.model_args)
        state.store.set(SUBJECT_KEY, subject)
        subject = with_limits(subject, _limits(), model.config, task_settings())
        episode = Episode(
            loaded,
            contract_of(loaded, planned),
            planned["world"],
            subject=planned.get("subject", subject),
            arm=planned["arm"],
            repeat=state.epoch,
            # A sample that `eval-retry` keeps has the same uuid in both logs, so it counts once.
            run=state.uuid,
            draw=planned.get("draw", 0),
            plan=RunPlan.from_json(planned["plan"]),
            framing=framing_of(loaded, planned.get("words")),
        )
        state.tools = RunningSample(episode).tool_sources()
        return state

    return solve


@solver
def play() -> Solver:
    """Play one episode in a bare loop, which ends when the episode does."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        if not (sample := running_sample()):
            raise FamrunError("This solver works only in the task famrun/episodes.")
        try:
            await _play(sample, state, generate)
        except Exception as error:
            if not state.store.get(KEY):
                state.store.set(CAUSE_KEY, cause_of(error.__cause__ or error))
            raise
        return state

    return solve


@solver
def react(prompt: str | None = None) -> Solver:
    """Inspect's `react` agent, with the episode's tools.

    Args:
        prompt: Instructions of your own, for its system message.
    """
    return agent.as_solver(agent.react(prompt=agent.AgentPrompt(prompt), tools=[EpisodeTools()]))


def _server(model: Model) -> str | None:
    """The address that was set for a model's server, if any.

    Some providers read it from a variable such as OPENAI_BASE_URL, and leave `base_url` unset.
    """
    provider = ModelName(model).api.upper()
    names = [name for name in sorted(os.environ) if provider in name and name.endswith("_BASE_URL")]
    from_variables = " ".join(os.environ[name] for name in names)
    return model.api.base_url or from_variables or os.environ.get("INSPECT_EVAL_MODEL_BASE_URL")


def _limits() -> dict[str, object]:
    """The running sample's limits, under the names that they have in a log."""
    limits = sample_limits()
    found = {name: getattr(limits, name.removesuffix("_limit")).limit for name in LIMITS}
    return found | {"token_limit_type": token_limit_type()}


async def _play(sample: RunningSample, state: TaskState, generate: Generate) -> None:
    """Play the episode and store its record, unless a failure was not the model's fault."""
    episode = sample.episode
    try:
        failure = await _converse(episode, state, generate)
        sample.store_record(state, failure, prose=True)
    except BaseException as error:
        failure = failure_behind(error, has_answered=len(episode.bodies) > 1)
        if failure:
            sample.store_record(state, failure)
        # Inspect enforces a limit with an exception or a cancellation, so those must be re-raised.
        if not failure or isinstance(error, LimitExceededError) or not isinstance(error, Exception):
            raise


async def _converse(episode: Episode, state: TaskState, generate: Generate) -> str | None:
    """Talk until the episode is done or the model stops. Return how it failed, if it did."""
    while not episode.done:
        # A refusal is the model's answer and must be scored, so it must not be a sample error.
        await generate(state, tool_calls="none", fail_on_refusal=False)
        if failure := failure_in(state.output):
            return failure
        if not state.output.message.tool_calls:
            break
        for place, call in enumerate(state.output.message.tool_calls):
            content = reply(episode, as_sent(call, model_events()[-1]), same_message=place > 0)
            state.messages.append(
                ChatMessageTool(content=content, tool_call_id=call.id, function=call.function)
            )
    return None
