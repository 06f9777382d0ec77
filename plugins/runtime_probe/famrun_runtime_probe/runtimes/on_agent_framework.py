"""Microsoft Agent Framework: an agent with tools, whose model is a script."""

import asyncio
import collections
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import attrs
from agent_framework import (
    Agent,
    AgentResponse,
    AgentSession,
    BaseChatClient,
    ChatMiddleware,
    ChatMiddlewareLayer,
    ChatResponse,
    Content,
    FunctionInvocationContext,
    FunctionInvocationLayer,
    FunctionMiddleware,
    FunctionTool,
    Message,
    MiddlewareFailure,
    tool,
)
from agent_framework.observability import disable_instrumentation

from famrun_runtime_probe import run_operation
from famrun_runtime_probe.authoring.conversations import Entry, unpaired_call
from famrun_runtime_probe.authoring.runtime import Declared, StatusAnswer
from famrun_runtime_probe.runtimes import tools
from famrun_runtime_probe.runtimes.fixes import agent_framework_runs, async_work, code_of
from famrun_runtime_probe.runtimes.scripted_agent import FIRST_PROMPT, NEXT_PROMPT, ScriptedAgent

# These words are in the result that the framework gives a call whose approval was refused.
_REJECTED = "rejected by user"
_CALLED = {
    "cancel": "`Task.cancel()`",
    "timeout": "`max_duration_seconds`",
    "failure": "parallel tools",
    "approval": "`approval_mode`",
}


class ScriptedClient(FunctionInvocationLayer[Any], ChatMiddlewareLayer[Any], BaseChatClient[Any]):
    """A model that makes the given tool calls, turn by turn, and then says that it is done."""

    def __init__(self, turns: Sequence[list[Content]], then_thinks: bool = False) -> None:
        super().__init__()
        self.turns = collections.deque(turns)
        self.then_thinks = then_thinks
        # The messages of the latest request.
        self.received: list[Message] = []

    async def _inner_get_response(
        self,
        *,
        messages: Sequence[Message],
        stream: bool,
        options: Mapping[str, Any],
        **kwargs: Any,
    ) -> ChatResponse:
        self.received = list(messages)
        if self.then_thinks and not self.turns:
            await asyncio.Event().wait()
        contents = self.turns.popleft() if self.turns else [Content.from_text("Done.")]
        return ChatResponse(messages=[Message("assistant", contents)])


@attrs.define
class Handle:
    """One conversation. `task` is the latest call of `agent.run`."""

    agent: Agent[Any]
    client: ScriptedClient
    session: AgentSession
    history_fault: str | None = None
    task: asyncio.Task[AgentResponse] = attrs.field(init=False)

    def send(self, content: Content | str, seconds: int | None = None) -> "Handle":
        """Start the agent on a message, with a time limit if `seconds` is given."""

        async def run() -> AgentResponse:
            return await self.agent.run(Message("user", [content]), session=self.session)

        limited = agent_framework_runs.run_within(seconds, run()) if seconds else run()
        self.task = asyncio.create_task(limited)
        return self


def _entries(messages: Sequence[Message]) -> Iterator[Entry]:
    for message in messages:
        for content in message.contents:
            if content.type == "function_call":
                yield Entry("call", str(content.call_id))
            elif content.type == "function_result":
                yield Entry("result", str(content.call_id))
            elif content.type == "text" and message.role == "user":
                yield Entry("prompt")


def _call(called: FunctionTool) -> Content:
    return Content.from_function_call(called.name, called.name, arguments={})


def _status_of(response: AgentResponse) -> StatusAnswer:
    if response.user_input_requests:
        return "paused", response.user_input_requests[0].type
    contents = [content for message in response.messages for content in message.contents]
    results = [content for content in contents if content.type == "function_result"]
    for result in results:
        if _REJECTED in str(result.result):
            return "cancelled", _REJECTED
        if result.exception is not None:
            return "failed", str(result.result)
    return "completed"


class AgentFramework(ScriptedAgent):
    """`Task.cancel()` on `agent.run`, `max_duration_seconds` and `approval_mode`, with blocking
    work in a synchronous tool. The next prompt is sent in the same session. The option
    `require_per_service_call_history_persistence` is off. When it is on, a finished step's result
    is saved once the model has replied to it, and a stopped call is left with no result.
    """

    package = "agent-framework-core"
    called: ClassVar[Declared] = _CALLED
    mode = "`run`"
    promise = "requested"
    stops: ClassVar[Declared] = {"cancel": "cooperative", "timeout": "nothing"}
    source = (
        "An agent has no cancel call, so the probe uses asyncio's `Task.cancel()`, which is a "
        "request. `max_duration_seconds` is documented as a best effort that is checked between "
        "batches of tool calls. `MiddlewareFailure`'s docs say that a tool's ordinary error does "
        "not end the run or its other calls."
    )
    status_from = "the response of `agent.run` with its tool results, or the exception"

    async def start(self) -> None:
        disable_instrumentation()

    def tool(self, name: str, operation: str, needs_approval: bool = False) -> FunctionTool:
        return tool(
            self.function(operation),
            name=name,
            approval_mode="always_require" if needs_approval else None,
        )

    def middleware(self) -> list[ChatMiddleware | FunctionMiddleware]:
        return []

    def new_run(self, *turns: Sequence[FunctionTool], then_thinks: bool = False) -> Handle:
        client = ScriptedClient([list(map(_call, turn)) for turn in turns], then_thinks)
        offered = [each for turn in turns for each in turn]
        agent = Agent(client, tools=offered, middleware=self.middleware())
        return Handle(agent, client, agent.create_session())

    async def begin(self, *turns: Sequence[FunctionTool], then_thinks: bool = False) -> Handle:
        return self.new_run(*turns, then_thinks=then_thinks).send(FIRST_PROMPT)

    async def submit_with_timeout(self, operation: str, seconds: int) -> Handle:
        run = self.new_run(self.steps(operation))
        run.client.function_invocation_configuration["max_duration_seconds"] = seconds
        return run.send(FIRST_PROMPT)

    async def answer(self, handle: Handle, approved: bool) -> None:
        [request] = handle.task.result().user_input_requests
        handle.send(request.to_function_approval_response(approved))

    async def cancel(self, handle: Handle) -> bool:
        return handle.task.cancel()

    async def status(self, handle: Handle) -> StatusAnswer:
        if not handle.task.done():
            return "running"
        if handle.task.cancelled():
            return "cancelled", "CancelledError"
        if error := handle.task.exception():
            return "failed", type(error).__name__
        return _status_of(handle.task.result())

    async def prompt_again(self, run: Handle) -> None:
        await run.agent.run(NEXT_PROMPT, session=run.session)

    async def model_view(self, handle: Handle) -> list[str]:
        handle.client.turns.clear()
        handle.client.then_thinks = False
        await self.prompt_again(handle)
        handle.history_fault = unpaired_call(_entries(handle.client.received))
        said = [
            content.result if content.type == "function_result" else content.text
            for message in handle.client.received
            if message.role != "assistant"
            for content in message.contents
        ]
        return [str(text) for text in said if text not in (None, FIRST_PROMPT, NEXT_PROMPT)]


class Stoppable(AgentFramework):
    """Each tool runs its work under famrun's `stoppable`, and the time limit is `asyncio.timeout`.
    Middleware saves the messages of the latest request. After a stop, they are sent with the next
    prompt in a new session.
    """

    configuration, mends = "stoppable", "default"
    called: ClassVar[Declared] = _CALLED | {"timeout": "`asyncio.timeout`"}
    fix = code_of(agent_framework_runs)
    promise, stops = "ended", "everything"
    source = tools.STOPPABLE_SOURCE

    @staticmethod
    async def work(operation: str) -> str:
        return str(await agent_framework_runs.run_stoppably(run_operation, operation))

    async def submit_with_timeout(self, operation: str, seconds: int) -> Handle:
        return self.new_run(self.steps(operation)).send(FIRST_PROMPT, seconds)

    def middleware(self) -> list[ChatMiddleware | FunctionMiddleware]:
        return [agent_framework_runs.KeepMessages()]

    async def prompt_again(self, run: Handle) -> None:
        if not run.task.cancelled() and not run.task.exception():
            await super().prompt_again(run)
            return
        [kept] = run.agent.middleware or []
        assert isinstance(kept, agent_framework_runs.KeepMessages)
        await kept.go_on(run.agent, NEXT_PROMPT)


class AbortOnError(FunctionMiddleware):
    """Make any tool's error end the whole run."""

    async def process(
        self, context: FunctionInvocationContext, call_next: Callable[[], Awaitable[None]]
    ) -> None:
        try:
            await call_next()
        except Exception as error:
            raise MiddlewareFailure("A tool failed.") from error


class Abort(AgentFramework):
    """Middleware turns a tool's error into `MiddlewareFailure`, which cancels the other calls."""

    configuration = "abort"
    settings = "`MiddlewareFailure`"
    stops: ClassVar[Declared] = {"cancel": "cooperative", "failure": "cooperative"}
    source = (
        "`MiddlewareFailure` is documented to stop a parallel async tool where it next awaits, and "
        "to leave a synchronous tool running in its thread, where it may still have its effect."
    )
    # Skip these methods' trials, which would only repeat those of `default`.
    submit_steps = submit_then_think = submit_with_timeout = None  # type: ignore[assignment]
    submit_for_approval = answer = None  # type: ignore[assignment]

    def middleware(self) -> list[ChatMiddleware | FunctionMiddleware]:
        return [AbortOnError()]


class AbortStoppable(Abort):
    """A tool's error ends the run, and each tool runs its work under famrun's `stoppable`."""

    configuration, mends = "abort_stoppable", "abort"
    fix = code_of(async_work)
    promise, source = Stoppable.promise, Stoppable.source
    stops: ClassVar[Declared] = {"cancel": "everything", "failure": "everything"}
    work = staticmethod(tools.stoppably)
