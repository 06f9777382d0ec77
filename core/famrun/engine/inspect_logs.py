"""Reading the records that travel inside an Inspect AI log.

The task's metadata has, under KEY, the plan: the family, and each sample's contract, world and
arm. Each sample that was played has its record, as text, in its store under KEY. One that
met an error has that under CAUSE_KEY.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from famrun.model.errors import FamrunError, cause_of, needing_extra
from famrun.model.plain import JSONObject

if TYPE_CHECKING:
    from inspect_ai.log import EvalLog

KEY = "famrun"
CAUSE_KEY = "famrun_cause"

_NAME = re.compile(r".*\.eval|\d{4}-\d\d-\d\dT.*\.json", re.S)


class Logged(NamedTuple):
    """One planned episode: its record, or else why there is none. `plan` is like a header."""

    name: str
    plan: JSONObject
    record: str | None
    cause: str


def is_log(path: Path) -> bool:
    """Whether a file is named as Inspect names its logs."""
    return _NAME.fullmatch(path.name) is not None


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
        for sample_id in spec.dataset.sample_ids or ():
            for epoch in range(1, (spec.config.epochs or 1) + 1):
                header = {"subject": spec.model, "repeat": epoch, **plan.get(sample_id, {})}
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
