"""Await `run_stoppably` in each tool, and give the agent a `KeepMessages`.

Limit a run with `run_within`. After a stop, go on with `KeepMessages.go_on`.

The work runs in a new process, without your connections, caches and start-up
settings. To set those up once and reuse them, use a `stoppable.Pool`.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from agent_framework import Agent, ChatContext, ChatMiddleware, Message

from famrun import stoppable


async def run_stoppably(work: Callable[..., Any], *arguments: Any) -> Any:
    return await stoppable.acall(work, *arguments, best_effort=True)


async def run_within(seconds: float | None, run: Awaitable[Any]) -> Any:
    async with asyncio.timeout(seconds):
        return await run


class KeepMessages(ChatMiddleware):
    """Save the latest request's messages. By default, a stop loses them."""

    def __init__(self) -> None:
        self.sent: list[Message] = []

    async def process(
        self, context: ChatContext, call_next: Callable[[], Any]
    ) -> None:
        self.sent = list(context.messages)
        await call_next()

    async def go_on(self, agent: Agent[Any], prompt: str) -> Any:
        return await agent.run(
            [*self.sent, prompt], session=agent.create_session()
        )
