"""One sample's episode, and its tools, for whichever solver plays it.

Inspect's own tool loop answers a malformed call without running anything. The seat finds those
calls in the transcript, takes their tick, and puts the episode's answer in place of Inspect's.
"""

import json
import weakref
from typing import Any

from inspect_ai.event import ErrorEvent, ModelEvent, SampleLimitEvent, ToolEvent
from inspect_ai.log import Transcript, transcript
from inspect_ai.solver import TaskState
from inspect_ai.tool import Tool, ToolCall, ToolDef, ToolParams
from inspect_ai.util import LimitExceededError

from famrun.adapters.inspect.failures import ProviderError, failure_at_limit, failure_in
from famrun.common import strict_json
from famrun.common.errors import FamrunError
from famrun.episodes.chat import reply
from famrun.episodes.episode import Episode
from famrun.records.inspect_logs import CAUSE_KEY, KEY

NO_TOOLS = (
    "The solver never offered the model the episode's tools. Use --solver famrun/react, or give "
    "your agent tools=[famrun.inspect_tools()]."
)

# A scaffold that knows nothing of `done` could go on for ever.
MAX_CALLS_AFTER_THE_END = 20

_SEATS: weakref.WeakKeyDictionary[Transcript, "Seat"] = weakref.WeakKeyDictionary()


class Seat:
    def __init__(self, episode: Episode) -> None:
        self.episode = episode
        self._specs = {tool["name"]: tool for tool in episode.packet["tools"]}
        self._read = self._late_calls = 0
        self._answer: ModelEvent | None = None  # The last one that could have called our tools.
        _SEATS[transcript()] = self

    def offered(self) -> list[Tool]:
        """Each is a tool source too, which Inspect asks before every request."""
        tools: list[Any] = list(map(self._tool, self._specs))
        for name, tool in zip(self._specs, tools, strict=True):
            tool.tools = EpisodeTools(name).tools
        return tools

    def tools(self, only: str | None) -> list[Tool]:
        self._catch_up()
        if self._late_calls >= MAX_CALLS_AFTER_THE_END:
            raise LimitExceededError(
                "custom",
                value=self._late_calls,
                limit=MAX_CALLS_AFTER_THE_END,
                message="The model went on calling tools after its episode was over.",
            )
        return [self._tool(name) for name in self._specs if only in (name, None)]

    def keep(self, state: TaskState, failure: str | None) -> None:
        state.store.set(KEY, "".join(self.episode.close(aborted=failure).lines()))

    def leave(self, state: TaskState) -> None:
        """Once the solver has ended, keep the record, or else say why there is none."""
        if state.store.get(KEY) or state.store.get(CAUSE_KEY):
            return
        self._catch_up()
        try:
            self.keep(state, self._how_it_ended())
        except FamrunError as error:
            state.store.set(CAUSE_KEY, str(error))

    def _how_it_ended(self) -> str | None:
        events, has_acted = transcript().events, len(self.episode.bodies) > 1
        for error in (each.error for each in events if isinstance(each, ErrorEvent)):
            # After retries, only the request's own error names the cause.
            asked = [each for each in events if isinstance(each, ModelEvent)]
            raise FamrunError(((asked and asked[-1].error) or error.message)[:500])
        if self.episode.done:
            return None
        for limit in (each for each in events if isinstance(each, SampleLimitEvent)):
            if limit.type == "operator":
                raise FamrunError("The sample was interrupted.")
            if self._answer or limit.type in ("time", "working"):
                return failure_at_limit(limit.type in ("time", "working"), has_answered=has_acted)
        if not (self._answer or has_acted):
            raise FamrunError(NO_TOOLS)
        calls = self._answer.output.message.tool_calls if self._answer else None
        if not has_acted and self._left_unrun(calls or []):
            raise FamrunError("The solver did not run the calls that the model made.")
        return failure_in(self._answer.output) if self._answer else None

    def _left_unrun(self, calls: list[ToolCall]) -> bool:
        ran = any(isinstance(event, ToolEvent) for event in transcript().events)
        return not ran and any(call.function in self._specs for call in calls)

    def _tool(self, name: str) -> Tool:
        async def run(**kwargs: Any) -> str:
            self._catch_up()
            return self._reply(ToolCall("", name, kwargs))

        spec = self._specs[name]
        parameters = ToolParams.model_validate(spec["parameters"])
        for key, schema in parameters.properties.items():
            schema.description = schema.description or key  # Inspect insists on one.
            if "const" in (schema.model_extra or {}):
                schema.enum = [spec["parameters"]["properties"][key]["const"]]
        about = spec["description"] or name
        return ToolDef(run, name, about, parameters, parallel=False, max_output=0).as_tool()

    def _reply(self, call: ToolCall) -> str:
        self._late_calls += self.episode.done
        try:
            is_whole = not (
                self._answer
                and self._answer.output.message.tool_calls
                and failure_in(self._answer.output)
            )
        except ProviderError:
            is_whole = False
        if not is_whole:
            return "Your answer was cut short, so this call did not run."
        return reply(self.episode, as_sent(call))

    def _catch_up(self) -> None:
        events = transcript().events
        for event in events[self._read :]:
            if isinstance(event, ModelEvent) and event.output.choices and not event.error:
                if any(tool.name in self._specs for tool in event.tools):
                    self._answer = event
            elif isinstance(event, ToolEvent) and event.error and (call := self._refused(event)):
                event.error.message = self._reply(call)  # The tool's message shares this error.
        self._read = len(events)

    def _refused(self, event: ToolEvent) -> ToolCall | None:
        """A call that Inspect would not run, unless it was to one of the scaffold's own tools."""
        if not (self._answer and event.error and event.error.type == "parsing"):
            return None
        if event.function in {tool.name for tool in self._answer.tools} - self._specs.keys():
            return None
        calls = self._answer.output.message.tool_calls or ()
        return next(
            (it for it in calls if (it.id, it.function) == (event.id, event.function)), None
        )


def current_seat() -> Seat | None:
    return _SEATS.get(transcript())


class EpisodeTools:
    """An Inspect tool source: the tools of whichever sample is running."""

    def __init__(self, only: str | None = None) -> None:
        self._only = only

    async def tools(self) -> list[Tool]:
        if not (seat := current_seat()):
            raise FamrunError("These tools work only in the task famrun/episodes.")
        return seat.tools(self._only)


async def leave(state: TaskState) -> None:
    if seat := current_seat():
        seat.leave(state)


def as_sent(call: ToolCall) -> str:
    """The call as JSON text. Its arguments go back to the provider, so they are made JSON too."""
    try:
        json.dumps(call.arguments, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError):
        # Inspect reads bare arguments as YAML, which has dates.
        call.arguments = {
            strict_json.valid_unicode(key): strict_json.valid_unicode(str(value))
            for key, value in call.arguments.items()
        }
    arguments: object = call.arguments
    if call.parse_error:
        # The text that would not parse survives only inside Inspect's message about it.
        arguments = call.parse_error.split("\n\n", 1)[-1].rsplit("\n\nError details:", 1)[0]
    return json.dumps({"tool": call.function, "args": arguments})
