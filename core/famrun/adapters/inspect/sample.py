"""Runs one sample's episode behind Inspect tools, so that any solver can play it.

Inspect's tool loop rejects a malformed call itself, without running the tool, but in famrun such a
call must cost a tick. So this module finds those calls in the transcript, plays them in the
episode, and replaces Inspect's error message with the episode's reply.
"""

import json
import weakref
from typing import Any

from inspect_ai.event import ErrorEvent, ModelEvent, SampleLimitEvent, ToolEvent
from inspect_ai.log import Transcript, transcript
from inspect_ai.solver import TaskState
from inspect_ai.tool import Tool, ToolCall, ToolDef, ToolParams
from inspect_ai.util import LimitExceededError

from famrun.adapters.inspect.failures import (
    AT_LIMIT,
    ProviderError,
    failure_at_time_limit,
    failure_in,
    model_events,
)
from famrun.adapters.inspect.internals import (
    bare_arguments,
    begin_sample,
    repair_arguments,
    unparsed_arguments,
)
from famrun.common.errors import FamrunError
from famrun.episodes.chat import reply
from famrun.episodes.episode import Episode
from famrun.records.inspect_logs import CAUSE_KEY, KEY
from famrun.records.words import CUT_SHORT

NO_TOOLS = (
    "The solver never offered the model the episode's tools. Use --solver famrun/react, or give "
    "your agent tools=[famrun.inspect_tools()]."
)

# A scaffold that does not notice the end of the episode could otherwise run for ever.
MAX_CALLS_AFTER_THE_END = 20

_RUNNING: weakref.WeakKeyDictionary[Transcript, "RunningSample"] = weakref.WeakKeyDictionary()


class RunningSample:
    """The episode of a sample that is in play, kept in step with the sample's transcript."""

    def __init__(self, episode: Episode) -> None:
        self.episode = episode
        self._specs = {tool["name"]: tool for tool in episode.packet["tools"]}
        self._events_read = 0
        self._calls_after_the_end = 0
        # The model's latest answer to a request that offered the episode's tools.
        self._answer: ModelEvent | None = None
        self._answer_of_last_call: ModelEvent | None = None
        self._has_spoken_since_last_call = False
        _RUNNING[transcript()] = self
        begin_sample()

    def tool_sources(self) -> list[Tool]:
        """The episode's tools, each of which also acts as an Inspect tool source.

        Inspect calls a tool source before each request, which is the moment to read the transcript.
        """
        tools: list[Any] = list(map(self._tool, self._specs))
        for name, tool in zip(self._specs, tools, strict=True):
            tool.tools = EpisodeTools(name).tools
        return tools

    def tools(self, only: str | None) -> list[Tool]:
        """The tools for the next request: all of them, or the one that is named."""
        self._read_transcript()
        if self._calls_after_the_end >= MAX_CALLS_AFTER_THE_END:
            raise LimitExceededError(
                "custom",
                value=self._calls_after_the_end,
                limit=MAX_CALLS_AFTER_THE_END,
                message="The model went on calling tools after its episode was over.",
            )
        return [self._tool(name) for name in self._specs if only in (name, None)]

    def store_record(self, state: TaskState, failure: str | None, *, prose: bool = False) -> None:
        """Close the episode, and put its record in the sample's store."""
        record = self.episode.close(aborted=failure, prose=prose)
        state.store.set(KEY, "".join(record.lines()))

    def end(self, state: TaskState) -> None:
        """After the solver ends, store the episode's record, or the reason why it has none."""
        if state.store.get(KEY) or state.store.get(CAUSE_KEY):
            return
        self._read_transcript()
        prose = self._has_spoken_since_last_call or bool(state.output.completion.strip())
        try:
            self.store_record(state, self._failure(), prose=prose)
        except FamrunError as error:
            state.store.set(CAUSE_KEY, str(error))

    def _failure(self) -> str | None:
        """How the model failed, if it did. Raises FamrunError if the episode cannot be scored."""
        if error := sample_error():
            raise FamrunError(error[:500])
        if self.episode.done:
            return None
        has_acted = len(self.episode.bodies) > 1
        for limit in (each for each in transcript().events if isinstance(each, SampleLimitEvent)):
            if limit.type == "operator":
                raise FamrunError("The sample was interrupted.")
            if limit.type in ("time", "working"):
                return failure_at_time_limit(has_answered=has_acted)
            if self._answer:
                return AT_LIMIT
        if self._answer is None:
            if has_acted:
                return None
            raise FamrunError(NO_TOOLS)
        if not has_acted and self._left_unrun(self._answer.output.message.tool_calls or []):
            raise FamrunError("The solver did not run the calls that the model made.")
        return failure_in(self._answer.output)

    def _left_unrun(self, calls: list[ToolCall]) -> bool:
        ran = any(isinstance(event, ToolEvent) for event in transcript().events)
        return not ran and any(call.function in self._specs for call in calls)

    def _tool(self, name: str) -> Tool:
        async def run(**kwargs: Any) -> str:
            self._read_transcript()
            return self._reply(ToolCall(_id_of_running_call(name), name, kwargs))

        spec = self._specs[name]
        parameters = ToolParams.model_validate(spec["parameters"])
        for key, schema in parameters.properties.items():
            schema.description = schema.description or key  # Inspect requires a description.
            if "const" in (schema.model_extra or {}):
                schema.enum = [spec["parameters"]["properties"][key]["const"]]
        about = spec["description"] or name
        return ToolDef(run, name, about, parameters, parallel=False, max_output=0).as_tool()

    def _reply(self, call: ToolCall) -> str:
        if self.episode.done:
            self._calls_after_the_end += 1
        if self._was_cut_short():
            return CUT_SHORT
        # A scaffold may offer the model no tools, and make the calls itself from the model's text.
        answer = self._answer or next(reversed(model_events()), None)
        same_message = answer is not None and answer is self._answer_of_last_call
        self._answer_of_last_call = answer
        self._has_spoken_since_last_call = False
        return reply(self.episode, as_sent(call, answer), same_message=same_message)

    def _was_cut_short(self) -> bool:
        """Whether the calls that are being run come from an answer that failed."""
        if not (self._answer and self._answer.output.message.tool_calls):
            return False
        try:
            return failure_in(self._answer.output) is not None
        except ProviderError:
            return True

    def _read_transcript(self) -> None:
        """Process new transcript events: note answers, and play the calls that Inspect rejected."""
        events = transcript().events
        for event in events[self._events_read :]:
            if isinstance(event, ModelEvent) and event.output.choices and not event.error:
                if any(tool.name in self._specs for tool in event.tools):
                    self._answer = event
                    if event.output.message.text.strip():
                        self._has_spoken_since_last_call = True
            elif isinstance(event, ToolEvent) and event.error and (call := self._refused(event)):
                # The chat message holds the same error object, so the model sees this text.
                event.error.message = self._reply(call)
        self._events_read = len(events)

    def _refused(self, event: ToolEvent) -> ToolCall | None:
        """The tool call that Inspect failed to parse, if this event reports such a failure.

        Return None for a call to one of the scaffold's own tools.
        """
        if not (self._answer and event.error and event.error.type == "parsing"):
            return None
        if event.function in {tool.name for tool in self._answer.tools} - self._specs.keys():
            return None
        calls = self._answer.output.message.tool_calls or ()
        return next(
            (it for it in calls if (it.id, it.function) == (event.id, event.function)), None
        )


class EpisodeTools:
    """An Inspect tool source: the tools of whichever sample is running."""

    def __init__(self, only: str | None = None) -> None:
        self._only = only

    async def tools(self) -> list[Tool]:
        if not (sample := running_sample()):
            raise FamrunError("These tools work only in the task famrun/episodes.")
        return sample.tools(self._only)


def running_sample() -> RunningSample | None:
    """The sample that is in play. There is none under `inspect score`."""
    return _RUNNING.get(transcript())


async def end_episode(state: TaskState) -> None:
    """End the running sample's episode, if it has not ended."""
    if sample := running_sample():
        sample.end(state)


def sample_error() -> str | None:
    """The error that ended the sample, if any.

    The last request's error is preferred, because after retries only it names the real cause.
    """
    for event in transcript().events:
        if isinstance(event, ErrorEvent):
            last_request = next(reversed(model_events()), None)
            return (last_request and last_request.error) or event.error.message
    return None


def _id_of_running_call(name: str) -> str:
    """Find the running call's id, which Inspect does not pass. It is "" if a scaffold called."""
    for event in reversed(transcript().events):
        if isinstance(event, ToolEvent) and event.pending and event.function == name:
            return event.id
    return ""


def as_sent(call: ToolCall, request: ModelEvent | None) -> str:
    """A tool call as the JSON text that the model sent, in its answer to `request`."""
    repair_arguments(call)
    arguments: object = call.arguments
    if call.parse_error:
        arguments = unparsed_arguments(call)
    elif request and (text := bare_arguments(request, call.id)):
        arguments = text
    return json.dumps({"tool": call.function, "args": arguments})
