"""All that famrun needs of Inspect for which Inspect has no public interface."""

import json
import re
from collections.abc import Callable
from typing import Any

from inspect_ai.event import Event, ModelEvent
from inspect_ai.log import transcript
from inspect_ai.log._samples import sample_active
from inspect_ai.model._generate_config import active_generate_config
from inspect_ai.scorer import Scorer
from inspect_ai.scorer._scorer import scorer_register

__all__ = ["active_generate_config", "sample_active"]

STOP_REASON_KEY = "famrun_stop_reason"

_STOP_REASON = re.compile(r'"(?:finish|stop)_?reason": "([^"]*)"', re.I)


class TaskMetadata(dict[str, Any]):
    """A task's metadata, which calls `check` with any metadata that is about to override it.

    `eval_retry` makes the task again, and lays the old log's metadata over it with `|`. Nothing
    else shows a task the log that it is continuing, before a new log is begun.
    """

    def __init__(self, fields: dict[str, Any], check: Callable[[dict[str, Any]], None]) -> None:
        super().__init__(fields)
        self._check = check

    def __or__(self, other: dict[str, Any]) -> dict[str, Any]:  # type: ignore[override]
        self._check(other)
        return {**self, **other}


def keep_stop_reasons() -> None:
    """Copy the provider's own stop reason into the metadata of this sample's model events.

    Inspect calls a reason that it does not know `unknown`. The provider's word is only in the raw
    response, which the transcript may drop as soon as it is told of it.
    """
    update = transcript()._event_updated

    def keep_and_update(event: Event) -> None:
        if isinstance(event, ModelEvent) and event.call and _has_unknown_reason(event):
            found = _STOP_REASON.search(json.dumps(event.call.response, default=str))
            reason = found[1].lower()[:50] if found else ""
            event.metadata = {**(event.metadata or {}), STOP_REASON_KEY: reason}
        update(event)

    transcript()._event_updated = keep_and_update  # type: ignore[method-assign]


def _has_unknown_reason(event: ModelEvent) -> bool:
    return any(choice.stop_reason == "unknown" for choice in event.output.choices)


def register_for_rescoring(factory: Callable[..., Scorer], options: set[str]) -> None:
    """Let `inspect score` find a scorer, which a log names without its package.

    Inspect looks for such a name among its own. A log with other `options` means someone else's
    scorer, and a ValueError makes Inspect look for that one in the log's task file.
    """

    def create(**given: Any) -> Scorer:
        if given.keys() != options:
            raise ValueError(f"These are not the options of famrun/{factory.__name__}.")
        return factory(**given)

    scorer_register(create, f"inspect_ai/{factory.__name__}")
