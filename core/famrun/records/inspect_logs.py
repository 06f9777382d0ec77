"""Reading the records that travel inside an Inspect AI log.

The task's metadata has, under KEY, the plan: the family, and each sample's contract, world and
arm, with the subject if it was named. Each sample that was played has its record, as text, in its
store under KEY. One that met an error has that under CAUSE_KEY.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from famrun.common.chain import digest
from famrun.common.errors import FamrunError, cause_of, needing_extra
from famrun.common.strict_json import JSONObject, dumps

if TYPE_CHECKING:
    from inspect_ai.log import EvalLog
    from inspect_ai.model import GenerateConfig

KEY = "famrun"
CAUSE_KEY = "famrun_cause"

_NAME = re.compile(r".*\.eval|\d{4}-\d\d-\d\dT.*\.json", re.S)

# The settings that govern how requests are sent, or that only draw another sample of one subject.
_INCIDENTAL = {
    *("max_retries", "max_transient_retries", "timeout", "attempt_timeout", "stream_idle_timeout"),
    *("max_connections", "adaptive_connections", "extra_headers", "batch", "cache", "cache_prompt"),
    *("logprobs", "top_logprobs", "prompt_logprobs", "seed"),
}


class Logged(NamedTuple):
    """One planned episode: its record, or else why there is none. `plan` is like a header."""

    name: str
    plan: JSONObject
    record: str | None
    cause: str


def is_log(path: Path) -> bool:
    """Whether a file is named as Inspect names its logs."""
    return _NAME.fullmatch(path.name) is not None


def subject_name(model: str, config: "GenerateConfig") -> str:
    """A model with other settings is another subject. Free text, maybe private, is digested."""
    settings = []
    for key, value in sorted(config.model_dump(mode="json", exclude_none=True).items()):
        if key not in _INCIDENTAL:
            text = dumps(value).strip('"')
            short = key != "system_message" and re.fullmatch(r"[\w.-]{1,12}", text)
            settings.append(f"{key}={text if short else '#' + digest(text)[:6]}")
    return f"{model}[{', '.join(settings)}]" if settings else model


class Log:
    """One log. A retry's log has the same `task_id` as the one that it continues."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._spec = self._read(header_only=True).eval
        self.task_id = self._spec.task_id
        self.created = self._spec.created

    def episodes(self) -> Iterator[Logged]:
        """Each planned episode. A log of another task has none."""
        spec = self._spec
        plan = (spec.metadata or {}).get(KEY)
        if plan is None:
            return
        samples = {(s.id, s.epoch): s for s in self._read(header_only=False).samples or ()}
        subject = subject_name(spec.model, spec.model_generate_config)
        for sample_id in spec.dataset.sample_ids or ():
            for epoch in range(1, (spec.config.epochs or 1) + 1):
                header = {"subject": subject, "repeat": epoch, **plan.get(sample_id, {})}
                record, cause = None, "the evaluation ended before this episode did"
                if sample := samples.get((sample_id, epoch)):
                    if sample.error:
                        cause = str(sample.store.get(CAUSE_KEY, sample.error.message))[:500]
                    else:
                        record = sample.store.get(KEY)
                yield Logged(f"{sample_id}:{epoch}", header, record and str(record), cause)

    def _read(self, *, header_only: bool) -> "EvalLog":
        with needing_extra("inspect"):
            from inspect_ai.log import read_eval_log
        bulk = None if header_only else {"messages", "events", "output", "attachments"}
        try:
            # Absolute, so that no part of a file's name can be taken for a URL's scheme.
            return read_eval_log(self._path.absolute(), header_only, exclude_fields=bulk)
        except Exception as error:
            raise FamrunError(
                f"{self._path} cannot be read as an Inspect log ({cause_of(error)})."
            ) from None
