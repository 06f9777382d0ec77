"""What a model said and reasoned, set beside the steps of its record."""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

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
    waiting, ends = list(_calls(record, framing))[::-1], {}
    for number, answer in enumerate(answers):
        for call in answer.tool_calls or ():
            if waiting and waiting[-1][0] == call.function:
                ends[waiting.pop()[1]] = number + 1
    steps, start = [], 0
    for step in range(len(record.turns)):
        end = 0 if waiting else ends.get(step, len(answers))
        steps.append(_joined(answers[start:end]))
        start = end
    last = len(record.turns) - 1
    since = ends[last] - 1 if last in ends and not waiting else len(answers) - 1
    closing = next((it.text.strip() for it in answers[since:][::-1] if it.text.strip()), "")
    return Words(steps, closing) if closing or any(map(any, steps)) else None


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
