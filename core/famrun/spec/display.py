"""How a family would like its episodes shown. None of it is stored, so it may change freely."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs

from famrun.common.strict_json import JSONObject
from famrun.spec.actions import Action
from famrun.spec.record import Record


@attrs.frozen
class Span:
    """Something under way from one tick to another. It has not `landed` if it lost its race."""

    lane: str
    start: int
    end: int
    label: str = ""
    landed: bool = True


@attrs.frozen(kw_only=True)
class Display:
    """Every part is optional.

    `terms(timing)` is what was agreed before the run, printed with the results.
    `details(record)` gives more keys for an episode's JSON.
    `observation`, `action` and `event` each put one of those into a phrase, for timelines.
    `spans(record)` are the races to draw. `outcome(record)` is what happened in the end, in a
    sentence, and `costs(record)` says why each cost was incurred.
    """

    terms: Callable[[Any], str] | None = None
    details: Callable[[Record], JSONObject] | None = None
    observation: Callable[[JSONObject], str] | None = None
    action: Callable[[Action], str] | None = None
    event: Callable[[JSONObject], str] | None = None
    spans: Callable[[Record], Iterable[Span]] | None = None
    outcome: Callable[[Record], str] | None = None
    costs: Callable[[Record], Mapping[str, str]] | None = None
