"""The A2A server that is probed. Its arguments are an executor's name, and a file for its URL."""

import contextlib
import functools
import socket
import sys
from collections.abc import AsyncIterator
from pathlib import Path

import uvicorn
from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill
from starlette.applications import Starlette

from famrun_runtime_probe import run_operation
from famrun_runtime_probe.runtimes import tools
from famrun_runtime_probe.runtimes.fixes import a2a_tasks


def _updater(context: RequestContext, event_queue: EventQueue) -> TaskUpdater:
    assert context.task_id
    assert context.context_id
    return TaskUpdater(event_queue, context.task_id, context.context_id)


class Plain(AgentExecutor):
    """An executor that does what a message says. `cancel` only marks the task cancelled.

    A message is `do OPERATION` or `ask BEFORE ASKING SIBLING`. The reply to `ask` is `yes` or `no`.
    """

    def __init__(self) -> None:
        self._awaiting_approval: dict[str, str] = {}

    async def work(self, updater: TaskUpdater, operation: str) -> None:
        await tools.plainly(operation)

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        if context.current_task is None:
            assert context.message
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        updater = _updater(context, event_queue)
        await updater.start_work()
        match context.get_user_input().split():
            case ["do", operation]:
                await self.work(updater, operation)
                await updater.complete()
            case ["ask", before, asking, sibling]:
                # An executor asks for approval by returning, so it must do its other work first.
                await self.work(updater, before)
                await self.work(updater, sibling)
                self._awaiting_approval[updater.task_id] = asking
                await updater.requires_input()
            case ["yes"]:
                await self.work(updater, self._awaiting_approval.pop(updater.task_id))
                await updater.complete()
            case _:
                await updater.reject()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await _updater(context, event_queue).cancel()


class Stoppable(Plain):
    """An executor that marks the task cancelled only once the work has ended."""

    async def work(self, updater: TaskUpdater, operation: str) -> None:
        await a2a_tasks.run_stoppably(updater, functools.partial(run_operation, operation))

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        """Do nothing. The SDK cancels `execute` next, and that marks the task cancelled."""


EXECUTORS = {"plain": Plain, "stoppable": Stoppable}


def _application(executor: AgentExecutor, url: str) -> Starlette:
    card = AgentCard(
        name="famrun",
        description="It does the probe's work.",
        version="1",
        supported_interfaces=[
            AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version="1.0")
        ],
        capabilities=AgentCapabilities(streaming=True),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[AgentSkill(id="work", name="work", description="Do the work.", tags=["work"])],
    )
    handler = DefaultRequestHandler(executor, InMemoryTaskStore(), card)

    @contextlib.asynccontextmanager
    async def lifespan(application: Starlette) -> AsyncIterator[None]:
        yield
        await handler.aclose()

    routes = [*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")]
    return Starlette(routes=routes, lifespan=lifespan)


def _serve(executor: str, url_file: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        application = _application(EXECUTORS[executor](), url)
        Path(url_file).write_text(url)
        uvicorn.Server(uvicorn.Config(application, workers=1, log_level="warning")).run([listener])


if __name__ == "__main__":
    _serve(*sys.argv[1:])
