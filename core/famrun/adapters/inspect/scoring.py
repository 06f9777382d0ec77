"""Inspect's scorer and metrics: each record is replayed and scored, and then all are summarised."""

from collections.abc import Iterator
from fractions import Fraction

import cattrs
from inspect_ai.model import get_model
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState

from famrun.plugins.discovery import load
from famrun.records.inspect_logs import CAUSE_KEY, KEY, subject_name
from famrun.records.replay import contract_of, replay_lines
from famrun.reports.story import tell_sum
from famrun.reports.summaries import summary_json
from famrun.scoring import scorer as scoring
from famrun.scoring.figures import Entry, entry_of
from famrun.scoring.summary import Summary, compare, summarise
from famrun.spec.result import Result, Unscored

_CONVERTER = cattrs.Converter()
_CONVERTER.register_unstructure_hook(Fraction, str)
_CONVERTER.register_structure_hook(Fraction, lambda text, _: Fraction(text))


@metric(scores="unreduced")
def summary() -> Metric:
    """The figures of famrun's one summary. With several arms, each name starts with its arm."""

    def compute(scores: list[SampleScore]) -> dict[str, float]:
        entries = [_CONVERTER.structure((each.score.metadata or {})[KEY], Entry) for each in scores]
        summaries = sorted(summarise(entries), key=lambda each: each.arm)
        figures: dict[str, float] = {}
        for each in summaries:
            prefix = f"{each.arm}_" if len(summaries) > 1 else ""
            figures |= {prefix + name: value for name, value in _figures(each)}
        for found in compare(summaries):
            name = f"{found.first.arm}_less_{found.second.arm}"
            figures[name] = float(found.difference.mean)
            figures |= dict(_interval(name, found.difference.interval))
        return figures

    return compute


@scorer(metrics=[summary()])
def regret(family: str, budget: int) -> Scorer:
    """An episode's value is its regret, or its loss where it has none."""
    judge = scoring.Scorer(load(family), budget)

    async def score(state: TaskState, target: Target) -> Score:
        result = _result(judge, state)
        metadata = {KEY: _CONVERTER.unstructure(entry_of(judge, result))}
        if isinstance(result, Unscored):
            # Not Inspect's NaN, which would hide the episode from the summary.
            return Score(value="unscored", explanation=result.cause, metadata=metadata)
        return Score(
            value=float(result.loss if result.regret is None else result.regret),
            answer=", ".join(map(str, result.record.actions)),
            explanation=tell_sum(result.breakdown) if result.breakdown else "This is the loss.",
            metadata=metadata,
        )

    return score


def subject_of(state: TaskState) -> str:
    """The name that the task was given, or else the model with its settings."""
    return state.metadata.get("subject") or subject_name(str(state.model), get_model().config)


def _result(judge: scoring.Scorer, state: TaskState) -> Result | Unscored:
    cause = state.store.get(CAUSE_KEY, "The model never finished its turn.")
    if text := state.store.get(KEY):
        verdict = replay_lines(text.split("\n"), judge.catalog)
        if verdict.record:
            return judge.score(verdict.record, verdict)
        cause = f"The record fails replay: {verdict.fault}"
    planned = state.metadata
    return Unscored(
        family=judge.family.name,
        contract=contract_of(judge.family, planned),
        world=planned["world"],
        subject=subject_of(state),
        arm=planned["arm"],
        repeat=state.epoch,
        cause=cause,
    )


def _figures(found: Summary) -> Iterator[tuple[str, float]]:
    for name, value in summary_json(found).items():
        if isinstance(value, int | Fraction):
            yield name, float(value)
        elif name.endswith("interval"):
            yield from _interval(name.removesuffix("interval").rstrip("_") or "mean_regret", value)
        elif name in ("mean_costs", "claims"):
            yield from ((f"{name}_{key}", float(each)) for key, each in value.items())


def _interval(name: str, interval: tuple[float, float] | None) -> Iterator[tuple[str, float]]:
    return zip((f"{name}_low", f"{name}_high"), interval or (), strict=False)
