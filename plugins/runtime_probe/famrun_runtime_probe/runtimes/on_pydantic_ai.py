"""Pydantic AI, with a scripted model that calls a tool for each step."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Iterator, Sequence
from typing import Any, ClassVar

import attrs
import pydantic_ai
from pydantic_ai import (
    Agent,
    AgentRunResult,
    AgentStreamEvent,
    CancellationToken,
    ConcurrencyLimiter,
    DeferredToolRequests,
    DeferredToolResults,
    FunctionToolResultEvent,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    RetryPromptPart,
    RunCancelled,
    RunContext,
    TextPart,
    Tool,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
    capture_run_messages,
)
from pydantic_ai.models.function import AgentInfo, DeltaToolCall, DeltaToolCalls, FunctionModel

from famrun_runtime_probe.authoring.conversations import Entry, unpaired_call
from famrun_runtime_probe.authoring.runtime import Declared, Status, StatusAnswer
from famrun_runtime_probe.runtimes import tools
from famrun_runtime_probe.runtimes.fixes import async_work, code_of
from famrun_runtime_probe.runtimes.scripted_agent import FIRST_PROMPT, NEXT_PROMPT, ScriptedAgent

# The outcomes of a tool call that mean a rejection or a timeout. None of them ends the run.
_SETBACKS: dict[str, Status] = {"denied": "cancelled", "retried": "failed", "failed": "failed"}


def _scripted(turns: Sequence[Sequence[Tool[Any]]], then_thinks: bool) -> FunctionModel:
    """A model that calls each turn's tools together. It repeats only an interrupted call."""

    async def respond(
        messages: list[ModelMessage], info: AgentInfo
    ) -> AsyncIterator[str | DeltaToolCalls]:
        answered = {
            part.tool_name
            for message in messages
            for part in message.parts
            if isinstance(part, ToolReturnPart) and part.outcome != "interrupted"
        }
        for turn in turns:
            if calls := [DeltaToolCall(it.name, "{}") for it in turn if it.name not in answered]:
                yield dict(enumerate(calls))
                return
        if then_thinks:
            await asyncio.Event().wait()
        yield "Done."

    return FunctionModel(stream_function=respond)


def _results_and_notes(request: ModelRequest) -> Iterator[str]:
    """The text that a provider would be sent for each part, except the user's prompts."""
    for part in request.parts:
        if isinstance(part, ToolReturnPart):
            yield part.model_response_str()
        elif isinstance(part, RetryPromptPart):
            yield part.model_response()
        elif (note := getattr(part, "content", "")) not in (FIRST_PROMPT, NEXT_PROMPT):
            yield str(note)


def _entries(messages: Sequence[ModelMessage]) -> Iterator[Entry]:
    for part in (part for message in messages for part in message.parts):
        if isinstance(part, ToolCallPart):
            yield Entry("call", part.tool_call_id)
        elif isinstance(part, ToolReturnPart | RetryPromptPart) and part.tool_name:
            yield Entry("result", part.tool_call_id)
        elif isinstance(part, UserPromptPart):
            yield Entry("prompt")


@attrs.define
class Handle:
    """A conversation. `history` is complete once `task`, its latest run, has ended."""

    agent: Agent[Any, Any]
    history: list[ModelMessage] = attrs.Factory(list)
    token: CancellationToken = attrs.Factory(CancellationToken)
    # The first rejection or timeout among the run's events.
    setback: StatusAnswer | None = None
    history_fault: str | None = None
    task: asyncio.Task[AgentRunResult[Any]] = attrs.field(init=False)

    def begin(self, prompt: str | None, answers: DeferredToolResults | None = None) -> "Handle":
        self.task = asyncio.create_task(self._run(prompt, answers))
        return self

    async def _run(
        self, prompt: str | None, answers: DeferredToolResults | None
    ) -> AgentRunResult[Any]:
        earlier = self.history
        try:
            with capture_run_messages() as self.history:
                return await self.agent.run(
                    prompt,
                    message_history=earlier,
                    deferred_tool_results=answers,
                    cancellation_token=self.token,
                    event_stream_handler=self._listen,
                )
        except RunCancelled as cancelled:
            self.history = cancelled.all_messages()
            raise

    async def _listen(
        self, context: RunContext[Any], events: AsyncIterable[AgentStreamEvent]
    ) -> None:
        async for event in events:
            if isinstance(event, FunctionToolResultEvent) and event.part.outcome in _SETBACKS:
                self.setback = self.setback or (_SETBACKS[event.part.outcome], event.part.outcome)


class PydanticAI(ScriptedAgent):
    """A `CancellationToken`, `tool_timeout` and `requires_approval`. Blocking work is a synchronous
    tool. On a resume, the scripted model repeats any tool call that the history marks as
    interrupted. The next prompt has the stopped run's messages as its `message_history`. Queued
    work has a `max_concurrency` of 1.
    """

    package = "pydantic-ai-slim"
    called: ClassVar[Declared] = {
        "cancel": "`CancellationToken`",
        "timeout": "`tool_timeout`",
        "failure": "parallel tools",
        "approval": "`requires_approval`",
    }
    mode = "`run`"
    promise = "requested"
    stops: ClassVar[Declared] = {"cancel": "cooperative", "timeout": "nothing"}
    source = (
        'Under "Cancelling a Run", its manual calls cancellation cooperative: an async tool is '
        "cancelled where it awaits, and a synchronous one may finish in the background, side "
        "effects included. Its page on timeouts says that `tool_timeout` prompts a retry, and that "
        "a synchronous tool's thread runs on to its end."
    )
    status_from = "the run's events, and what `run` returns or raises"

    async def start(self) -> None:
        pydantic_ai.BANNER_ENABLED = False
        self.slot = ConcurrencyLimiter(1)

    def tool(self, name: str, operation: str, needs_approval: bool = False) -> Tool[Any]:
        return Tool(self.function(operation), name=name, requires_approval=needs_approval)

    async def begin(
        self, *turns: Sequence[Tool[Any]], then_thinks: bool = False, **options: Any
    ) -> Handle:
        agent = Agent(
            _scripted(turns, then_thinks),
            tools=[tool for turn in turns for tool in turn],
            output_type=[str, DeferredToolRequests],
            **options,
        )
        return Handle(agent).begin(FIRST_PROMPT)

    async def submit_queued(self, operation: str) -> Handle:
        return await self.begin(self.steps(operation), max_concurrency=self.slot)

    async def submit_with_timeout(self, operation: str, seconds: int) -> Handle:
        return await self.begin(self.steps(operation), tool_timeout=seconds)

    async def answer(self, handle: Handle, approved: bool) -> None:
        answers = DeferredToolResults()
        for call in handle.task.result().output.approvals:
            answers.approvals[call.tool_call_id] = approved
        handle.begin(None, answers)

    async def resume(self, handle: Handle) -> Handle:
        return Handle(handle.agent, handle.history).begin(None)

    async def cancel(self, handle: Handle) -> None:
        handle.token.cancel()

    async def status(self, handle: Handle) -> StatusAnswer:
        if handle.setback:
            return handle.setback
        if not handle.task.done():
            return "running"
        if error := handle.task.exception():
            is_a_stop = isinstance(error, RunCancelled)
            return ("cancelled" if is_a_stop else "failed"), type(error).__name__
        if isinstance(handle.task.result().output, DeferredToolRequests):
            return "paused", "DeferredToolRequests"
        return "completed"

    async def model_view(self, handle: Handle) -> list[str]:
        told: list[str] = []

        async def listen(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
            handle.history_fault = unpaired_call(_entries(messages))
            for message in messages:
                if isinstance(message, ModelRequest):
                    told.extend(_results_and_notes(message))
            return ModelResponse([TextPart("Done.")])

        await asyncio.wait([handle.task])
        model = FunctionModel(listen)
        try:
            await handle.agent.run(NEXT_PROMPT, message_history=handle.history, model=model)
        except pydantic_ai.UserError:
            handle.history_fault = "the library itself rejects it, as a tool call has no result"
        return told


class Stoppable(PydanticAI):
    """Each tool is async, and its work runs under famrun's `stoppable`."""

    configuration, mends = "stoppable", "default"
    fix = code_of(async_work)
    stops = "everything"
    source = "famrun documents that cancelling a call of `stoppable` ends all that it started."
    work = staticmethod(tools.stoppably)


class OwnGroup(PydanticAI):
    """Each tool is async, and its work has a process group that a cancelled tool kills."""

    configuration = "own_group"
    work = staticmethod(tools.in_own_group)
    # Skip these methods' trials, which would show nothing new.
    submit_together = submit_with_timeout = submit_for_approval = answer = None  # type: ignore[assignment]
