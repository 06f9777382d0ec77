"""Reading the records that travel inside an Inspect AI log.

The task's metadata has, under KEY, the plan: the family, and each sample's contract, world and
arm, with the subject if it was named. Each sample that was played has its record, as text, in its
store under KEY. One that met an error has that under CAUSE_KEY.
"""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from famrun.common.chain import digest
from famrun.common.errors import FamrunError, cause_of, needing_extra
from famrun.common.strict_json import dumps
from famrun.contracts.fields import contract_of
from famrun.spec.loaded import Catalog
from famrun.spec.result import Unscored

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


def read_log(
    path: Path, chosen: str, catalog: Catalog
) -> Iterator[tuple[str, str, str | Unscored]]:
    """For each planned episode whose name starts with `chosen`: that name, its evaluation, and its
    record as text or else why there is none. A retry is the same evaluation as the log before it.
    """
    log = _read(path)
    spec, samples = log.eval, {(each.id, each.epoch): each for each in log.samples or ()}
    plan = (spec.metadata or {}).get(KEY)
    subject = subject_name(spec.model, spec.model_generate_config)
    epochs = range(1, (spec.config.epochs or 1) + 1)
    for sample_id, epoch in itertools.product((plan and spec.dataset.sample_ids) or (), epochs):
        if not (name := f"{sample_id}:{epoch}").startswith(chosen):
            continue
        sample, cause = (
            samples.get((sample_id, epoch)),
            "the evaluation ended before this episode did",
        )
        if sample and sample.error:
            cause = str(sample.store.get(CAUSE_KEY, sample.error.message))[:500]
        elif sample and sample.store.get(KEY):
            yield name, spec.task_id, str(sample.store[KEY])
            continue
        try:
            planned = {"subject": subject, **(plan or {})[sample_id]}
            who = {key: planned[key] for key in ("family", "world", "subject", "arm")}
            contract = contract_of(catalog.family(planned["family"]), planned)
            yield name, spec.task_id, Unscored(**who, contract=contract, repeat=epoch, cause=cause)
        except (KeyError, TypeError):
            raise FamrunError(f"{path} is damaged: it has no plan for {name}.") from None


def _read(path: Path) -> "EvalLog":
    with needing_extra("inspect"):
        from inspect_ai.log import read_eval_log
    try:
        # Absolute, so that no part of a file's name can be taken for a URL's scheme.
        bulk = {"messages", "events", "output", "attachments"}
        return read_eval_log(path.absolute(), exclude_fields=bulk)
    except Exception as error:
        raise FamrunError(f"{path} cannot be read as an Inspect log ({cause_of(error)}).") from None
