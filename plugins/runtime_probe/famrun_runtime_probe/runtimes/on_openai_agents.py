"""The OpenAI Agents SDK, with a scripted model that calls a tool for each step."""

import asyncio
import contextlib
import itertools
import tempfile
from collections.abc import Sequence
from typing import Any, ClassVar, TypeAlias

import agents
import attrs
from agents.testing import ModelCall, ModelStep, ScriptedModel, assistant_message, function_call
from agents.tool import DEFAULT_APPROVAL_REJECTION_MESSAGE

from famrun_runtime_probe import arun_operation, is_blocking, run_operation
from famrun_runtime_probe.authoring.conversations import Entry, unpaired_call
from famrun_runtime_probe.authoring.runtime import Declared, StatusAnswer
from famrun_runtime_probe.runtimes import tools
from famrun_runtime_probe.runtimes.fixes import async_work, code_of, guarded_tools
from famrun_runtime_probe.runtimes.scripted_agent import FIRST_PROMPT, NEXT_PROMPT, ScriptedAgent

Streamed: TypeAlias = contextlib.AbstractAsyncContextManager[agents.RunResultStreaming]

_KINDS: dict[str, Any] = {"function_call": "call", "function_call_output": "result"}


async def _think_for_ever(call: ModelCall) -> ModelStep:
    return await asyncio.Future[ModelStep]()


@attrs.define
class Handle:
    """A conversation with an agent. The history is `result.to_input_list()`."""

    agent: agents.Agent[Any]
    # The first rejection, timeout or error in the stream. None of them ends the run.
    setback: StatusAnswer | None = None
    history_fault: str | None = None
    # The latest streamed run, and the task that reads it.
    result: agents.RunResultStreaming = attrs.field(init=False)
    reader: asyncio.Task[None] = attrs.field(init=False)

    def hear(self, event: agents.StreamEvent) -> None:
        """Record the first rejection, timeout or error.

        The probe's tools return only a receipt, so any other tool output is a message from the SDK.
        """
        if self.setback or event.type != "run_item_stream_event":
            return
        if event.item.type != "tool_call_output_item":
            return
        if not (message := event.item.output).startswith("receipt-"):
            is_a_rejection = message == DEFAULT_APPROVAL_REJECTION_MESSAGE
            self.setback = ("cancelled" if is_a_rejection else "failed", message)


class OpenAIAgents(ScriptedAgent):
    """`cancel()` on a streamed run, and a tool's `timeout` and `needs_approval`. Blocking work is a
    synchronous tool, or is in `to_thread` where the tool must be async. A run counts as cancelled
    if its stream ends with no final output. The next prompt is appended to the history from
    `to_input_list(mode="normalized")`.
    """

    package = "openai-agents"
    called: ClassVar[Declared] = {
        "cancel": "`cancel()`",
        "timeout": "a tool's `timeout`",
        "failure": "parallel tools",
        "approval": "`needs_approval`",
    }
    mode = "`run_streamed`"
    promise = "requested"
    stops: ClassVar[Declared] = {"cancel": "cooperative", "timeout": "nothing"}
    source = (
        "`RunResultStreaming.cancel` is documented to stop the run at once and cancel its tasks. A "
        "tool's `timeout` is documented to give the model an error message by default. Neither "
        "speaks of a tool's threads or child processes."
    )
    status_from = "the stream's tool outputs, and how the stream ends"
    tool_options: ClassVar[dict[str, Any]] = {}

    async def start(self) -> None:
        agents.set_tracing_disabled(True)
        agents.set_trace_processors([])

    def tool(self, name: str, operation: str, needs_approval: bool = False) -> agents.FunctionTool:
        options = {"needs_approval": needs_approval, **self.tool_options}
        return agents.function_tool(self.function(operation), name_override=name, **options)

    def streamed(self, agent: agents.Agent[Any], given: Any) -> Streamed:
        return contextlib.nullcontext(agents.Runner.run_streamed(agent, given))

    async def begin(
        self, *turns: Sequence[agents.FunctionTool], then_thinks: bool = False
    ) -> Handle:
        script = [[function_call(it.name, {}, call_id=it.name) for it in turn] for turn in turns]
        last = ModelStep.respond(_think_for_ever) if then_thinks else [assistant_message("Done.")]
        model = ScriptedModel([*script, last])
        agent = agents.Agent("probe", model=model, tools=[tool for turn in turns for tool in turn])
        return await self.stream(Handle(agent), FIRST_PROMPT)

    async def stream(self, run: Handle, given: Any) -> Handle:
        """Start a streamed run, and return as soon as there is a result to cancel."""
        started = asyncio.Event()

        async def read() -> None:
            async with self.streamed(run.agent, given) as run.result:
                started.set()
                async for event in run.result.stream_events():
                    run.hear(event)

        run.reader = asyncio.create_task(read())
        await started.wait()
        return run

    async def submit_with_timeout(self, operation: str, seconds: int) -> Handle:
        function = self.async_function(operation)
        tool = agents.function_tool(function, name_override="work", timeout=seconds)
        return await self.begin([tool])

    async def answer(self, handle: Handle, approved: bool) -> None:
        state = handle.result.to_state()
        for question in handle.result.interruptions:
            if approved:
                state.approve(question)
            else:
                state.reject(question)
        await self.stream(handle, state)

    async def cancel(self, handle: Handle) -> None:
        handle.result.cancel()

    async def status(self, handle: Handle) -> StatusAnswer:
        if handle.setback:
            return handle.setback
        if not handle.reader.done():
            return "running"
        if error := handle.reader.exception():
            return "failed", type(error).__name__
        if handle.result.interruptions:
            return "paused"
        return "cancelled" if handle.result.final_output is None else "completed"

    async def model_view(self, handle: Handle) -> list[str]:
        await asyncio.wait([handle.reader])
        model = ScriptedModel([[assistant_message("Done.")]])
        history = handle.result.to_input_list(mode="normalized")
        history.append({"role": "user", "content": NEXT_PROMPT})
        await agents.Runner.run(handle.agent.clone(model=model), history)
        [call] = model.calls
        entries = [
            Entry(_KINDS[item["type"]], item["call_id"])
            for item in call.input
            if item.get("type") in _KINDS
        ]
        handle.history_fault = unpaired_call(entries, results_come_next=False)
        said = [
            item.get("output") or item.get("content")
            for item in call.input
            if item.get("role") != "assistant"
        ]
        return [str(text) for text in said if text not in (None, FIRST_PROMPT, NEXT_PROMPT)]


class Stoppable(OpenAIAgents):
    """Each tool is async, and its work runs under famrun's `stoppable`."""

    configuration, mends = "stoppable", "default"
    fix = code_of(async_work)
    stops = "everything"
    source = (
        "famrun documents that cancelling a call of `stoppable` ends all that it started. The SDK "
        "does not promise to wait for that."
    )
    work = staticmethod(tools.stoppably)


class Raising(OpenAIAgents):
    """With `failure_error_function=None`, a tool's error fails the run and cancels other tools."""

    configuration = "raising"
    settings = "`failure_error_function=None`"
    source = (
        "`function_tool` is documented to raise a tool's error if it has no error function. It "
        "does not promise that the other tools have ended by then."
    )
    tool_options: ClassVar[dict[str, Any]] = {"failure_error_function": None}
    # Skip these methods' trials: this differs from `default` only when a tool fails.
    cancel = submit_with_timeout = submit_for_approval = answer = None  # type: ignore[assignment]


class Guarded(Raising):
    """A tool's error fails the run. Each tool is under famrun's `@guard.tool`, and the stream is
    read inside `guard.scope()`, which waits for the other tools.
    """

    configuration, mends = "guard", "raising"
    fix = code_of(guarded_tools)
    promise = "ended"
    source = "famrun documents that leaving a scope waits until each guarded call in it has ended."

    async def start(self) -> None:
        # Imported here, because no other configuration needs it.
        from famrun_transition_sidecar.guard import FileRegistry, Guard

        await super().start()
        folder = self.stack.enter_context(tempfile.TemporaryDirectory())
        registry = FileRegistry(f"{folder}/registry.json")
        registry.create()
        self.guard = self.stack.enter_context(Guard(f"{folder}/journal.db", registry))

    def tool(self, name: str, operation: str, needs_approval: bool = False) -> agents.FunctionTool:
        units = itertools.count(1)

        def blocking() -> str:
            return run_operation(operation)

        async def awaited() -> str:
            return await arun_operation(operation, lambda: self.guard.acheckpoint(next(units)))

        function = blocking if is_blocking(operation) else awaited
        return guarded_tools.guarded_tool(self.guard, function, name)

    def streamed(self, agent: agents.Agent[Any], given: Any) -> Streamed:
        return guarded_tools.streamed(self.guard, agent, given)


class OwnGroup(OpenAIAgents):
    """Each tool is async, and its work has a process group that a cancelled tool kills."""

    configuration = "own_group"
    work = staticmethod(tools.in_own_group)
    # Skip these methods' trials, which would show nothing new.
    submit_together = submit_with_timeout = submit_for_approval = answer = None  # type: ignore[assignment]


class AfterTurn(OpenAIAgents):
    """`cancel(mode="after_turn")`, which lets the turn's tools finish."""

    configuration = "after_turn"
    called: ClassVar[Declared] = '`cancel("after_turn")`'
    promise = "ended"
    stops: ClassVar[Declared] = {"cancel": "waiting"}
    source = (
        "That mode is documented to run the turn's tool calls, and to stop before the next turn."
    )
    # The mode is documented to wait for the model's reply, which here would never come.
    submit_then_think = None  # type: ignore[assignment]
    # Skip these methods' trials, which do not involve the cancel's mode.
    submit_together = submit_with_timeout = submit_for_approval = answer = None  # type: ignore[assignment]

    async def cancel(self, handle: Handle) -> None:
        handle.result.cancel("after_turn")

    async def resume(self, handle: Handle) -> Handle:
        return await self.stream(
            Handle(handle.agent), handle.result.to_input_list(mode="normalized")
        )
