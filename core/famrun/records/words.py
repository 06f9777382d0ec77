"""What a model said and reasoned, set beside the steps of its record."""

import collections
import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import attrs

from famrun.framings.framing import Framing
from famrun.spec.record import Record
from famrun.spec.result import Remark, Words

if TYPE_CHECKING:
    from inspect_ai.model import ChatMessage, ChatMessageAssistant


def words_in(
    messages: Sequence["ChatMessage"], record: Record, framing: Framing | None
) -> Words | None:
    """A step gets all since the step before. The closing is what came with the last, or after it.

    A scaffold may have calls of its own among the episode's. If it has dropped some of the
    episode's, no step gets any words, since they could land beside the wrong one.
    """
    answers = [message for message in messages if message.role == "assistant"]
    places = _places_of_steps(answers, record, framing)
    steps, start = [], 0
    for step in range(len(record.turns)):
        end = 0 if places is None else min(places.get(step, len(answers)) + 1, len(answers))
        steps.append(_joined(answers[start:end]))
        start = end
    since = (places or {}).get(len(record.turns) - 1, len(answers) - 1)
    closing = next((it.text.strip() for it in answers[since:][::-1] if it.text.strip()), "")
    return Words(steps, closing) if closing or any(map(any, steps)) else None


def with_its_messages(
    record: Record, messages: Sequence["ChatMessage"], framing: Framing | None
) -> Record:
    """Before format 4, only a log shows which calls shared a message, and what ended in prose."""
    if record.header["format"] >= 4:
        return record
    answers = [message for message in messages if message.role == "assistant"]
    places = _places_of_steps(answers, record, framing) or {}
    known = {step: {"blind": True} for step in places if places.get(step - 1) == places[step]}
    if record.turns[-1].origin == "silent_stop":
        known[len(record.turns) - 1] = {"prose": True}
    return attrs.evolve(record, from_log=known)


def _places_of_steps(
    answers: Sequence["ChatMessageAssistant"], record: Record, framing: Framing | None
) -> dict[int, int] | None:
    """For each step that was a call, the answer that has it. None if the answers lack a call."""
    waiting, places = collections.deque(_calls(record, framing)), {}
    for place, answer in enumerate(answers):
        for call in answer.tool_calls or ():
            if waiting and waiting[0][0] == call.function:
                _, step = waiting.popleft()
                if step is not None:
                    places[step] = place
    return None if waiting else places


def _calls(record: Record, framing: Framing | None) -> Iterator[tuple[str, int | None]]:
    """The name of each tool that the model called, and the step that it was, if it was one."""
    lines = (body for body in record.bodies if body["kind"] == "action")
    for step, (turn, line) in enumerate(zip(record.turns, lines, strict=True)):
        yield from ((tool, None) for tool in turn.looked_up)
        if turn.origin == "subject":
            yield (framing.worded(turn.action) if framing else turn.action).tool, step
        elif turn.origin == "invalid_call":
            try:
                yield json.loads(line["sent"])["tool"], step
            except (ValueError, KeyError, TypeError, RecursionError):
                yield "", step


def _joined(answers: Sequence["ChatMessageAssistant"]) -> Remark:
    parts = (part for it in answers if not isinstance(it.content, str) for part in it.content)
    # Reasoning that is redacted is a cipher, though its provider may give a summary.
    reasoned = (
        (None if part.redacted else part.reasoning) or part.summary or ""
        for part in parts
        if part.type == "reasoning"
    )
    texts = ((it.text for it in answers), reasoned)
    return Remark(*("\n\n".join(filter(None, map(str.strip, each))) for each in texts))
