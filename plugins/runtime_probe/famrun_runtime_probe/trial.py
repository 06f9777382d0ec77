"""A trial, and its record."""

import functools
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

import attrs

from famrun import GENESIS, JSONObject, closed_object, seal, write_atomically
from famrun_runtime_probe.history import ENDINGS, STATUSES, Events
from famrun_runtime_probe.judge import FINDINGS, Judgement, Outcome, is_breach, judge
from famrun_runtime_probe.plugin import TRIAL
from famrun_runtime_probe.runtime import Promise
from famrun_runtime_probe.scenarios import SCENARIOS


@attrs.frozen(kw_only=True)
class Setting:
    """What was probed, and on what terms. `promise` is the one that it is held to."""

    runtime: str
    configuration: str = "default"
    description: str = ""
    version: str = ""
    promise: Promise = "ended"
    declared_promise: Promise = "ended"
    source: str = ""
    mends: str = ""
    grace_ms: int = 1000

    @property
    def name(self) -> str:
        return self.runtime + ("" if self.configuration == "default" else f"/{self.configuration}")


@attrs.frozen
class Trial:
    """One scenario, run once. `detail` is what the adapter said of a failure, and is not stored."""

    setting: Setting
    scenario: str
    repeat: int
    events: Events
    detail: str = ""

    @functools.cached_property
    def judgement(self) -> Judgement:
        return judge(self.scenario, self.events)

    @property
    def outcome(self) -> Outcome:
        return self.judgement.outcome

    @property
    def findings(self) -> list[str]:
        return list(self.judgement.shown_by)

    @property
    def cause(self) -> str | None:
        """Why it is inconclusive, if it is."""
        cause = self.judgement.cause
        return f"{cause}: {self.detail}" if cause and self.detail else cause

    @property
    def breach(self) -> bool:
        return any(is_breach(finding, self.setting.promise) for finding in self.findings)

    @property
    def ok(self) -> bool:
        return not self.breach and self.outcome != "inconclusive"

    @property
    def head(self) -> str:
        return str(self._sealed[-1]["chain_link"])

    def verdict(self) -> JSONObject:
        return {"outcome": self.outcome, "findings": self.findings, "breach": self.breach}

    def to_json(self) -> JSONObject:
        return {**self._header(), **self.verdict(), "cause": self.cause, "head": self.head}

    def write(self, folder: Path | str) -> Path:
        """Store the record, under a name that no other trial's has."""
        parts = [self.setting.runtime, self.setting.configuration, self.scenario, self.head[:16]]
        name = "-".join(re.sub(r"\W+", "_", part, flags=re.A).strip("_")[:32] for part in parts)
        path = Path(folder, f"{name}.jsonl")
        write_atomically(path, (json.dumps(line) + "\n" for line in self._sealed))
        return path

    @classmethod
    def from_bodies(cls, bodies: Sequence[JSONObject]) -> "Trial":
        header = bodies[0]
        setting = Setting(**{key: header[key] for key in attrs.fields_dict(Setting)})
        return cls(setting, header["scenario"], header["repeat"], bodies[1:-1])

    def _header(self) -> JSONObject:
        return {**attrs.asdict(self.setting), "scenario": self.scenario, "repeat": self.repeat}

    @functools.cached_property
    def _sealed(self) -> list[JSONObject]:
        header = {"kind": TRIAL.name, "format": TRIAL.format, **self._header()}
        return list(_chained([header, *self.events, {"kind": "verdict", **self.verdict()}]))


def _chained(bodies: list[JSONObject]) -> Iterator[JSONObject]:
    link = GENESIS
    for body in bodies:
        yield (sealed := seal(body, link))
        link = sealed["chain_link"]


_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
_WHOLE, _PROMISE = {"type": "integer", "minimum": 0}, {"enum": list(get_args(Promise))}
_PART = {"role": {"enum": ["work", "child", "ahead", "marker", "first"]}, "part": _WHOLE}
_EVENTS: dict[str, JSONObject] = {
    **dict.fromkeys(["began", "waiting", "effect", *ENDINGS], _PART),
    **{kind: {} for kind in ["cancel_asked", "gate_opened", "restart_asked", "restarted"]},
    "resume_asked": {},
    "cancel_answered": {"accepted": _FLAG},
    "status": {"status": {"enum": list(STATUSES)}},
    "gave_up": {"cause": _TEXT},
    "unsupported": {},
}
_LINES = {
    TRIAL.name: dict.fromkeys(attrs.fields_dict(Setting), _TEXT)
    | {"promise": _PROMISE, "declared_promise": _PROMISE, "grace_ms": _WHOLE, "repeat": _WHOLE}
    | {"format": {"const": TRIAL.format}, "scenario": {"enum": list(SCENARIOS)}},
    **{kind: {"ms": _WHOLE, **fields} for kind, fields in _EVENTS.items()},
    "verdict": {
        "outcome": {"enum": list(get_args(Outcome))},
        "findings": {"type": "array", "items": {"enum": list(FINDINGS)}},
        "breach": _FLAG,
    },
}
SCHEMAS = {kind: closed_object(kind={"const": kind}, **fields) for kind, fields in _LINES.items()}
