"""Reading the records that travel inside an Inspect AI log.

The task's metadata has, under KEY, each sample's family, contract, world and arm, with the subject
if it was named, and the label of any framing. FRAMINGS_KEY has each label's framing.

A sample's store has its record, as text, under KEY; who played under SUBJECT_KEY;
and any error that it met under CAUSE_KEY.
"""

import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from famrun.common.chain import digest
from famrun.common.errors import FamrunError, cause_of, needing_extra
from famrun.common.strict_json import JSONObject, dumps
from famrun.contracts.fields import contract_of
from famrun.contracts.plans import plan_run
from famrun.framings.files import label_of
from famrun.framings.framing import framing_of
from famrun.spec.loaded import Catalog
from famrun.spec.plan import DEFAULT_FRAMING, Planned
from famrun.spec.result import Unscored

if TYPE_CHECKING:
    from inspect_ai.log import EvalLog, EvalPlan
    from inspect_ai.model import ChatMessage, GenerateConfig

KEY = "famrun"
CAUSE_KEY = "famrun_cause"
SUBJECT_KEY = "famrun_subject"
FRAMINGS_KEY = "famrun_framings"

_OWN_SOLVERS = ("famrun/begin", "famrun/play")

_NAME = re.compile(r".*\.eval|\d{4}-\d\d-\d\dT.*\.json", re.S)

_CREDENTIAL = re.compile(
    r"^aws_|(^|_)(api_?key|key|token|secret|password|credentials?|headers)$", re.I
)

# The settings that govern how requests are sent, or that only draw another sample of one subject.
_INCIDENTAL = {
    *("max_retries", "max_transient_retries", "timeout", "attempt_timeout", "stream_idle_timeout"),
    *("max_connections", "adaptive_connections", "extra_headers", "batch", "cache", "cache_prompt"),
    *("logprobs", "top_logprobs", "prompt_logprobs", "seed"),
}


def is_log(path: Path) -> bool:
    """Whether a file is named as Inspect names its logs."""
    return _NAME.fullmatch(path.name) is not None


def subject_name(
    model: str, config: "GenerateConfig", server: str | None, arguments: Mapping[str, Any]
) -> str:
    """A model with other settings, server or arguments is another subject.

    Credentials have no part in the name, and whatever else could be private is digested.
    """
    settings = []
    for key, value in sorted(config.model_dump(mode="json", exclude_none=True).items()):
        if key not in _INCIDENTAL:
            text = dumps(value).strip('"')
            short = key != "system_message" and re.fullmatch(r"[\w.-]{1,12}", text)
            settings.append(f"{key}={text if short else '#' + digest(text)[:6]}")
    if server:
        address = re.sub(r"(?<=//)[^/]*@|[?#].*", "", server).rstrip("/")
        settings.append(f"server=#{digest(address)[:6]}")
    if kept := {key: value for key, value in arguments.items() if not _CREDENTIAL.search(key)}:
        text = json.dumps(kept, sort_keys=True, default=_described)
        settings.append(f"args=#{digest(text)[:6]}")
    return f"{model}[{', '.join(settings)}]" if settings else model


def _described(value: object) -> str:
    """An object's repr may hold its address, which would make a new subject of every run."""
    return re.sub(r" at 0x\w+", "", repr(value))


def _with_scaffold(subject: str, plan: "EvalPlan") -> str:
    """A model in another scaffold is another subject."""
    steps = [step for step in plan.steps if step.solver not in _OWN_SOLVERS]
    if not steps:
        return subject
    text = json.dumps(
        [[it.solver, it.params] for it in plan.steps], sort_keys=True, default=_described
    )
    return f"{subject} with {'+'.join(step.solver for step in steps)} #{digest(text)[:6]}"


def read_log(
    path: Path, chosen: str, catalog: Catalog
) -> Iterator[tuple[str, Planned, str, Sequence["ChatMessage"]]]:
    """Each episode whose name starts with `chosen`, with its record and messages, or as Unscored.

    A retry is the same evaluation as the log before it.
    """
    log = _read(path)
    spec, samples = log.eval, {(each.id, each.epoch): each for each in log.samples or ()}
    if not (plan := (spec.metadata or {}).get(KEY)):
        return
    subjects = (each.store[SUBJECT_KEY] for each in samples.values() if SUBJECT_KEY in each.store)
    subject = next(subjects, None) or subject_name(
        spec.model, spec.model_generate_config, spec.model_base_url, spec.model_args
    )
    epochs = spec.config.epochs or 1
    try:
        subject = _with_scaffold(subject, log.plan)
        framings = (spec.metadata or {}).get(FRAMINGS_KEY, {})
        planned = _planned(catalog, plan, framings, subject, epochs, spec.task_id)
        ids = [(each, planned[each]) for each in spec.dataset.sample_ids or ()]
    except (KeyError, TypeError, AttributeError, ValueError):
        raise FamrunError(f"{path} is damaged: its plan does not match its samples.") from None
    for (sample_id, fields), epoch in itertools.product(ids, range(1, epochs + 1)):
        if (name := f"{sample_id}:{epoch}").startswith(chosen):
            sample = samples.get((sample_id, epoch))
            if sample and not sample.error and sample.store.get(KEY):
                yield name, Planned(**fields, repeat=epoch), str(sample.store[KEY]), sample.messages
                continue
            cause = "the evaluation ended before this episode did"
            if spec.config.log_samples is False:
                cause = "the log was written with --no-log-samples, so it holds no record"
            elif sample:
                cause = sample.store.get(CAUSE_KEY, sample.error.message if sample.error else cause)
            yield name, Unscored(**fields, repeat=epoch, cause=str(cause)[:500]), "", ()


def _planned(
    catalog: Catalog,
    samples: Mapping[Any, JSONObject],
    framings: JSONObject,
    subject: str,
    epochs: int,
    evaluation: str,
) -> dict[Any, JSONObject]:
    [family] = map(catalog.family, {each["family"] for each in samples.values()})
    contracts = {key: contract_of(family, each) for key, each in samples.items()}
    arms = [each["arm"] for each in samples.values()]
    drawn = next(([it["draws"], it["seed"]] for it in samples.values() if "draw" in it), [])
    worlds = () if drawn else family.prior
    plan = plan_run(family, list(dict.fromkeys(contracts.values())), worlds, arms, epochs, *drawn)
    labels = {label: label_of(framing_of(family, words)) for label, words in framings.items()}
    common = {"family": family.name, "plan": plan, "run": evaluation}
    return {
        key: common
        | {"contract": contracts[key], "world": each["world"], "arm": each["arm"]}
        | {"subject": each.get("subject", subject), "draw": each.get("draw", 0)}
        | {"framing": labels.get(each.get("framing", ""), DEFAULT_FRAMING)}
        for key, each in samples.items()
    }


def _read(path: Path) -> "EvalLog":
    with needing_extra("inspect"):
        from inspect_ai.log import read_eval_log
    try:
        # Absolute, so that no part of a file's name can be taken for a URL's scheme.
        bulk = {"events", "output", "attachments"}
        return read_eval_log(path.absolute(), exclude_fields=bulk)
    except Exception as error:
        raise FamrunError(f"{path} cannot be read as an Inspect log ({cause_of(error)}).") from None
