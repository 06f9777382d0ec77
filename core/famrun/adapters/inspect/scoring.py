"""Inspect's scorer and metrics: each record is replayed and scored, and then all are summarised."""

import functools
from collections.abc import Iterator
from fractions import Fraction

import cattrs
from inspect_ai.model import get_model
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState

from famrun.contracts.fields import contract_of
from famrun.plugins.discovery import load
from famrun.records.inspect_logs import CAUSE_KEY, KEY, subject_name
from famrun.reports.story import tell_sum
from famrun.reports.summaries import summary_json
from famrun.scoring import scorer as scoring
from famrun.scoring.figures import Figures, figures_of
from famrun.scoring.summary import Summary, compare
from famrun.scoring.tally import Tally, Who

_installed = functools.cache(load)

_CONVERTER = cattrs.Converter()
_CONVERTER.register_unstructure_hook(Fraction, str)
_CONVERTER.register_structure_hook(Fraction, lambda text, _: Fraction(text))


@metric(scores="unreduced")
def summary() -> Metric:
    """The figures of famrun's one summary. With several arms, each name starts with its arm."""

    def compute(scores: list[SampleScore]) -> dict[str, float]:
        tally = Tally()
        for number, score in enumerate(scores):
            planned, kept = score.sample_metadata or {}, (score.score.metadata or {})[KEY]
            contract = contract_of(_installed(planned["family"]), planned)
            who = Who(planned["family"], contract.suite, kept["subject"], planned["arm"])
            tally.count(
                who,
                (contract, planned["world"], number, "log"),
                _CONVERTER.structure(kept, Figures),
            )
        summaries = sorted(tally.summaries(), key=lambda each: each.arm)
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
    judge = scoring.Scorer.of(load(family), budget)

    async def score(state: TaskState, target: Target) -> Score:
        text = state.store.get(KEY)
        result = judge.score_lines(text.split("\n")) if text else None
        figures = figures_of(result) if result else Figures()
        metadata = {KEY: {"subject": subject_of(state), **_CONVERTER.unstructure(figures)}}
        if result is None or result.verdict.fault:
            cause = state.store.get(CAUSE_KEY, "The model never finished its turn.")
            cause = f"The record fails replay: {result.verdict.fault}" if result else cause
            # Not Inspect's NaN, which would hide the episode from the summary.
            return Score(value="unscored", explanation=cause, metadata=metadata)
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
