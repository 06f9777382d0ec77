"""Everything that famrun needs from Inspect's private interfaces.

Any release of Inspect may change these. So each is checked, on import where possible and otherwise
on first use, and a change raises an error that names the version of Inspect to install.
"""

import inspect
import json
import pkgutil
import re
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import inspect_ai
from inspect_ai.event import Event, ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import GenerateConfig, ModelAPI, ModelOutput
from inspect_ai.scorer import Scorer
from inspect_ai.tool import ToolCall

from famrun.common.errors import FamrunError
from famrun.common.strict_json import valid_unicode

TESTED_VERSION = "0.3.299"

_STOP_REASON_KEY = "famrun_stop_reason"
_BARE_ARGUMENTS_KEY = "famrun_bare_arguments"
_STOP_REASON = re.compile(r'"(?:finish|stop)_?reason": "([^"]*)"', re.I)
_CANCELLED = "model call cancelled"


class InspectChanged(FamrunError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"Inspect {inspect_ai.__version__} has changed {what}, which famrun relies on. "
            f"Upgrade famrun, or run: pip install inspect-ai=={TESTED_VERSION}"
        )


def _private(name: str) -> Any:
    try:
        return pkgutil.resolve_name(f"inspect_ai.{name}")
    except (ImportError, AttributeError):
        raise InspectChanged(f"inspect_ai.{name}") from None


_sample_active = _private("log._samples:sample_active")
_active_generate_config = _private("model._generate_config:active_generate_config")
_scorer_register = _private("scorer._scorer:scorer_register")
_parse_tool_call = _private("model._call_tools:parse_tool_call")


def task_settings() -> GenerateConfig:
    """The running task's settings, which may override the model's own."""
    config: GenerateConfig = _active_generate_config()
    return config


def token_limit_type() -> object:
    """Which tokens the running sample's limit counts."""
    try:
        return _sample_active().token_limit_type
    except AttributeError:
        raise InspectChanged("where a sample keeps the type of its token limit") from None


def was_cancelled(request: ModelEvent) -> bool:
    """Whether a request's error means only that Inspect cancelled it."""
    return _CANCELLED in (request.error or "")


def came_from_parsing_a_call(error: BaseException) -> bool:
    """Whether an exception was raised while Inspect parsed a model's tool call.

    Inspect parses arguments that are not a JSON object as YAML, and lets some YAML errors escape.
    """
    cause: BaseException | None = error
    while cause:
        frames = traceback.walk_tb(cause.__traceback__)
        if any(frame.f_code is _parse_tool_call.__code__ for frame, _ in frames):
            return True
        cause = cause.__cause__
    return False


def unparsed_arguments(call: ToolCall) -> str:
    """A call's unparsable arguments, recovered from Inspect's error message, their only copy."""
    return (call.parse_error or "").split("\n\n", 1)[-1].rsplit("\n\nError details:", 1)[0]


def _check_wording() -> None:
    broken = '{"a":'
    if unparsed_arguments(_parse_tool_call("id", "tool", broken)) != broken:
        raise InspectChanged("its message for arguments that do not parse")
    if _CANCELLED not in inspect.getsource(_private("model._model:Model")):
        raise InspectChanged("its message for a request that was cancelled")


_check_wording()


class TaskMetadata(dict[str, Any]):
    """A task's metadata, which calls `check` with any metadata that is about to override it.

    `eval_retry` rebuilds the task, and merges the old log's metadata over the task's with `|`. That
    is a task's only chance to see the log that it will continue, before a new log is started.
    """

    has_been_merged = False

    def __init__(self, fields: dict[str, Any], check: Callable[[dict[str, Any]], None]) -> None:
        super().__init__(fields)
        self._check = check

    def __or__(self, other: dict[str, Any]) -> dict[str, Any]:  # type: ignore[override]
        TaskMetadata.has_been_merged = True
        self._check(other)
        return {**self, **other}


def begin_sample() -> None:
    """Hook the sample's transcript, to save stop reasons and bare arguments from raw responses.

    Bare arguments are those of a tool call that are not a JSON object. Only the provider's raw
    response has them or the stop reason, and the transcript may discard that response as soon as
    the event is updated.
    """
    # Inspect merges the metadata in every evaluation, so no merge means that Inspect has changed.
    if not TaskMetadata.has_been_merged:
        raise InspectChanged("how a task's own metadata reaches its log")
    update = getattr(transcript(), "_event_updated", None)
    if update is None:
        raise InspectChanged("how its transcript hears of a model's answer")

    def keep_and_update(event: Event) -> None:
        if isinstance(event, ModelEvent) and event.output.choices:
            response = event.call.response if event.call else None
            _keep_stop_reason(event, response)
            _keep_bare_arguments(event, response)
        update(event)

    transcript()._event_updated = keep_and_update  # type: ignore[method-assign]


def stated_stop_reason(request: ModelEvent) -> str:
    """The provider's own stop reason, for an answer whose reason Inspect gives as `unknown`."""
    if _STOP_REASON_KEY not in (request.metadata or {}):
        raise InspectChanged("how its transcript hears of a model's answer")
    return str((request.metadata or {})[_STOP_REASON_KEY])


def _keep_stop_reason(event: ModelEvent, response: object) -> None:
    if any(choice.stop_reason == "unknown" for choice in event.output.choices):
        found = _STOP_REASON.search(json.dumps(response, default=str))
        reason = found[1].lower()[:50] if found else ""
        kept = event.metadata or {}
        event.metadata = kept | {_STOP_REASON_KEY: reason or kept.get(_STOP_REASON_KEY, "")}


def bare_arguments(request: ModelEvent, call_id: str) -> str | None:
    """The text that a call gave as its arguments, if that was not a JSON object.

    Inspect takes such text for the value of the tool's first parameter, and reports no error.
    """
    found: str | None = (request.metadata or {}).get(_BARE_ARGUMENTS_KEY, {}).get(call_id)
    return found


def _keep_bare_arguments(event: ModelEvent, response: object) -> None:
    sent = dict(_raw_arguments(response))
    bare = {}
    for call in event.output.message.tool_calls or ():
        text = sent.get(call.id, "").strip()
        if text and not text.startswith("{") and call.arguments:
            bare[call.id] = valid_unicode(text)
    if bare:
        event.metadata = (event.metadata or {}) | {_BARE_ARGUMENTS_KEY: bare}


def repair_answers_of(api: ModelAPI) -> None:
    """Make a provider apply `repair_arguments` to each tool call in the model's answers.

    This must happen before any solver sees the call. Samples share a provider, so its `generate` is
    wrapped only once.
    """
    generate = api.generate
    if hasattr(generate, "repairs_arguments"):
        return

    async def generate_and_repair(*args: Any, **kwargs: Any) -> Any:
        answer = await generate(*args, **kwargs)
        output = answer[0] if isinstance(answer, tuple) else answer
        for choice in output.choices if isinstance(output, ModelOutput) else ():
            for call in choice.message.tool_calls or ():
                repair_arguments(call)
        return answer

    generate_and_repair.repairs_arguments = True  # type: ignore[attr-defined]
    api.generate = generate_and_repair  # type: ignore[method-assign]


def repair_arguments(call: ToolCall) -> None:
    """Turn a call's arguments into text, in place, if JSON cannot hold them.

    Inspect reads bare arguments as YAML, which has dates and bytes. It then fails to log the call,
    or to send it back to the provider in the next request.
    """
    try:
        json.dumps(call.arguments, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError):
        call.arguments = {
            valid_unicode(key): valid_unicode(str(value)) for key, value in call.arguments.items()
        }


def _raw_arguments(value: object) -> Iterator[tuple[str, str]]:
    """The id and the arguments of each call in a response, in either of OpenAI's formats."""
    match value:
        case {"call_id": str(name), "arguments": str(text)}:
            yield name, text
        case {"id": str(name), "function": {"arguments": str(text)}}:
            yield name, text
        case dict():
            yield from _raw_arguments(list(value.values()))
        case list():
            for each in value:
                yield from _raw_arguments(each)


def register_for_rescoring(factory: Callable[..., Scorer], options: set[str]) -> None:
    """Let `inspect score` find a famrun scorer, which a log names without its package.

    Inspect looks up such a name among its own scorers, so the scorer is registered there too. If a
    log gives other `options`, it means someone else's scorer of the same name. Raising ValueError
    then makes Inspect look for that scorer in the log's task file.
    """

    def create(**given: Any) -> Scorer:
        if given.keys() != options:
            raise ValueError(f"These are not the options of famrun/{factory.__name__}.")
        return factory(**given)

    _scorer_register(create, f"inspect_ai/{factory.__name__}")
