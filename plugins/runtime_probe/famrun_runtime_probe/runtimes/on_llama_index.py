"""LlamaIndex Workflows, on the runtime that runs them in the caller's process."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, ClassVar, NamedTuple, TypeAlias

from workflows import Context, Workflow, step
from workflows.errors import WorkflowCancelledByUser
from workflows.events import Event, HumanResponseEvent, InputRequiredEvent, StartEvent, StopEvent
from workflows.handler import WorkflowHandler

from famrun_runtime_probe import Runtime
from famrun_runtime_probe.authoring.runtime import Declared, StatusAnswer
from famrun_runtime_probe.runtimes import tools
from famrun_runtime_probe.runtimes.fixes import async_work, code_of

Perform: TypeAlias = Callable[[str], Awaitable[object]]

_REJECTED = "rejected"


class NextStep(Event):
    operations: list[str]


class BranchStart(Event):
    operation: str


class BranchDone(Event):
    pass


class Answer(HumanResponseEvent):
    approved: bool


class Flow(Workflow):
    """A workflow whose steps do their operations with `work`."""

    def __init__(self, work: Perform, **options: Any) -> None:
        super().__init__(**options)
        self.work = work


class InOrder(Flow):
    """Each operation is a step, and the first is the step that starts the run."""

    @step
    async def do(self, ev: StartEvent | NextStep) -> NextStep | StopEvent:
        operation, *rest = ev.operations
        await self.work(operation)
        return NextStep(operations=rest) if rest else StopEvent()


class TwoBranches(Flow):
    """A workflow that ends once both of its branches have ended."""

    @step
    async def branch(self, ev: BranchStart) -> BranchDone:
        await self.work(ev.operation)
        return BranchDone()

    @step
    async def join(self, ctx: Context, ev: BranchDone) -> StopEvent | None:
        if ctx.collect_events(ev, [BranchDone, BranchDone]) is None:
            return None
        return StopEvent()


class Together(TwoBranches):
    """Both branches start at once."""

    @step
    async def fork(self, ctx: Context, ev: StartEvent) -> BranchStart | None:
        for operation in ev.operations:
            ctx.send_event(BranchStart(operation=operation))
        return None


class AskThenAct(TwoBranches):
    """One step asks for an approval, and another takes the answer."""

    @step
    async def ask(self, ctx: Context, ev: StartEvent) -> BranchStart | InputRequiredEvent:
        await self.work(ev.before)
        await ctx.store.set("asking", ev.asking)
        ctx.send_event(BranchStart(operation=ev.sibling))
        return InputRequiredEvent()

    @step
    async def act(self, ctx: Context, ev: Answer) -> BranchStart | StopEvent:
        if not ev.approved:
            return StopEvent(result=_REJECTED)
        return BranchStart(operation=await ctx.store.get("asking"))


class AskInPlace(TwoBranches):
    """One step asks for an approval, and waits for the answer itself."""

    @step
    async def fork(self, ev: StartEvent) -> BranchStart:
        return BranchStart(operation=ev.sibling)

    @step
    async def ask(self, ctx: Context, ev: StartEvent) -> BranchStart | StopEvent:
        await self.work(ev.before)
        answer = await ctx.wait_for_event(Answer, InputRequiredEvent(), "approval")
        if not answer.approved:
            return StopEvent(result=_REJECTED)
        return BranchStart(operation=ev.asking)


class Handle(NamedTuple):
    """One run. `caller` awaits its handler. `asked` is set while a question has no answer."""

    workflow: Workflow
    handler: WorkflowHandler
    caller: asyncio.Task[object]
    asked: asyncio.Event


def _run(workflow: Workflow, **arguments: Any) -> Handle:
    handler, asked = workflow.run(**arguments), asyncio.Event()

    async def follow() -> object:
        async for event in handler.stream_events():
            if isinstance(event, InputRequiredEvent):
                asked.set()
        return await handler

    return Handle(workflow, handler, asyncio.create_task(follow()), asked)


class LlamaIndex(Runtime):
    """`cancel_run()`, a workflow's `timeout` and a pair of steps for an approval, with blocking
    work in `to_thread`. The package is `llama-index-workflows`. Queued work has
    `num_concurrent_runs=1`. A run counts as paused as soon as it asks for approval. A rejection
    ends the run without waiting for the parallel step.
    """

    package = "llama-index-workflows"
    called: ClassVar[Declared] = {
        "cancel": "`cancel_run()`",
        "timeout": "the workflow's `timeout`",
        "failure": "parallel steps",
        "approval": "`InputRequiredEvent`",
    }
    mode = "`to_thread`"
    promise = "requested"
    stops: ClassVar[Declared] = "nothing"
    source = (
        "`cancel_run` is documented to signal the run to end, and `timeout` to make it raise. "
        "Neither says what becomes of a step that is running. In the source code, `cancel_run` "
        "waits up to 5 s and then drops the run. A queued run whose turn comes during that wait "
        "begins its first step. That happens in these trials, after about 4 s."
    )
    status_from = "awaiting the handler, and a question in its stream"
    side_by_side = True
    work = staticmethod(tools.plainly)
    approval: ClassVar[type[Flow]] = AskThenAct

    async def start(self) -> None:
        self.one_at_a_time = InOrder(self.work, num_concurrent_runs=1)

    async def submit(self, *operations: str) -> Handle:
        return _run(InOrder(self.work), operations=operations)

    submit_steps = submit

    async def submit_queued(self, operation: str) -> Handle:
        return _run(self.one_at_a_time, operations=[operation])

    async def submit_with_timeout(self, operation: str, seconds: int) -> Handle:
        return _run(InOrder(self.work, timeout=seconds), operations=[operation])

    async def submit_together(self, *operations: str) -> Handle:
        return _run(Together(self.work), operations=operations)

    async def submit_for_approval(self, before: str, asking: str, sibling: str) -> Handle:
        return _run(self.approval(self.work), before=before, asking=asking, sibling=sibling)

    async def answer(self, handle: Handle, approved: bool) -> None:
        handle.asked.clear()
        await handle.handler.send_event(Answer(approved=approved))

    async def cancel(self, handle: Handle) -> None:
        await handle.handler.cancel_run()

    async def resume(self, handle: Handle) -> Handle:
        saved = handle.handler.ctx.to_dict()
        return _run(handle.workflow, ctx=Context.from_dict(handle.workflow, saved))

    async def status(self, handle: Handle) -> StatusAnswer:
        if not handle.caller.done():
            return ("paused", "InputRequiredEvent") if handle.asked.is_set() else "running"
        try:
            result = handle.caller.result()
        except (WorkflowCancelledByUser, asyncio.CancelledError) as error:
            return "cancelled", type(error).__name__
        except Exception as error:
            return "failed", type(error).__name__
        return "cancelled" if result == _REJECTED else "completed"


class Stoppable(LlamaIndex):
    """Each step runs its work under famrun's `stoppable`."""

    configuration, mends = "stoppable", "default"
    mode = ""
    fix = code_of(async_work)
    promise, stops = "ended", "everything"
    source = tools.STOPPABLE_SOURCE
    work = staticmethod(tools.stoppably)


class _ForApprovals(LlamaIndex):
    """A base for the approval configurations. It skips trials that would repeat the default's."""

    submit_steps = submit_queued = submit_together = None  # type: ignore[assignment]
    submit_with_timeout = resume = None  # type: ignore[assignment]


class WaitForEvent(_ForApprovals):
    """A step asks for approval with `wait_for_event`, after work that is not safe to repeat. The
    docs warn against that.
    """

    configuration = "wait_for_event"
    called: ClassVar[Declared] = {
        "cancel": "`cancel_run()`",
        "approval": "`wait_for_event()`",
    }
    source = (
        "`wait_for_event` is documented to run its whole step again when the answer comes. "
        "`cancel_run` says nothing of a step that is running."
    )
    approval = AskInPlace


class TwoSteps(_ForApprovals):
    """In place of `wait_for_event`, one step asks and another acts. The work runs under famrun's
    `stoppable`.
    """

    configuration, mode = "two_steps", "`stoppable`"
    promise, stops, source = Stoppable.promise, Stoppable.stops, Stoppable.source
    work = staticmethod(tools.stoppably)
