"""Inspect's scorer and metrics: each record is replayed and scored, and then all are summarised."""

import functools
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

import attrs
import cattrs
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import TaskState

from famrun.adapters.inspect.seat import leave
from famrun.common.exact import exact_text
from famrun.common.strict_json import JSONObject
from famrun.contracts.fields import contract_of
from famrun.contracts.plans import plan_run
from famrun.plugins.discovery import load
from famrun.records.inspect_logs import CAUSE_KEY, KEY
from famrun.reports.story import tell_sum
from famrun.reports.summaries import summary_json
from famrun.scoring import scorer as scoring
from famrun.scoring.comparisons import compare
from famrun.scoring.figures import Figures, figures_of
from famrun.scoring.summarising import summaries_of
from famrun.scoring.summary import Summary
from famrun.scoring.tally import Tally
from famrun.spec.plan import DEFAULT_FRAMING, Planned, RunPlan

_installed = functools.cache(load)

_CONVERTER = cattrs.Converter()
_CONVERTER.register_unstructure_hook(Fraction, str)
_CONVERTER.register_structure_hook(Fraction, lambda text, _: Fraction(text))


@metric(scores="unreduced")
def summary() -> Metric:
    """The figures of famrun's one summary. With several arms or framings, names start with them."""

    def compute(scores: list[SampleScore]) -> dict[str, float]:
        tally, epochs = Tally(), Counter(score.sample_id for score in scores)
        repeats = max(epochs.values(), default=1)
        for score in scores:
            figures_kept = _CONVERTER.structure((score.score.metadata or {})[KEY], Figures)
            planned = _planned(score.sample_metadata or {}, epochs[score.sample_id], repeats)
            tally.count(
                planned, "" if figures_kept.status == "unscored" else "played", figures_kept
            )
            epochs[score.sample_id] -= 1
        summaries = summaries_of(tally)
        figures: dict[str, float] = {}
        varied = [k for k in ("arm", "framing") if len({getattr(it, k) for it in summaries}) > 1]

        def called(found: Summary) -> str:
            return "_".join(getattr(found, key) for key in varied)

        for each in summaries:
            prefix = f"{called(each)}_" if varied else ""
            figures |= {prefix + name: value for name, value in _figures(each)}
        for found in compare(summaries):
            name = f"{called(found.first)}_less_{called(found.second)}"
            figures[name] = float(found.difference.mean)
            figures |= dict(_interval(name, found.difference.interval))
        return figures

    return compute


@scorer(metrics=[summary()])
def regret(family: str, budget: int) -> Scorer:
    """An episode's value is its regret, or in a family with no optimum, its loss."""
    loaded = load(family)
    judge = scoring.Scorer.of(loaded, budget)

    async def score(state: TaskState, target: Target) -> Score:
        await leave(state)
        text = state.store.get(KEY)
        result = judge.score_lines(text.split("\n")) if text else None
        figures = figures_of(result) if result else Figures()
        metadata = {KEY: _CONVERTER.unstructure(figures)}
        if result is None or result.verdict.fault:
            cause = state.store.get(CAUSE_KEY) or "The model never finished its turn."
            cause = f"The record fails replay: {result.verdict.fault}" if result else cause
            # Not Inspect's NaN, which would hide the episode from the summary.
            return Score(value="unscored", explanation=cause, metadata=metadata)
        value = result.regret if loaded.has.optimum else result.loss
        return Score(
            value="no regret" if value is None else float(value),
            answer=", ".join(map(str, result.record.actions)),
            explanation=tell_sum(result.breakdown)
            if result.breakdown
            else f"The loss is {exact_text(result.loss)}. {result.no_regret or ''}".strip(),
            metadata=metadata,
        )

    return score


def _planned(sample: JSONObject, repeat: int, repeats: int) -> Planned:
    """All the samples of a log are one subject's."""
    family, arm = _installed(sample["family"]), sample["arm"]
    contract = contract_of(family, sample)
    # A retry keeps the samples that it does not play again, and format 1 gave those no plan.
    stated = sample.get("plan")
    plan = RunPlan.from_json(stated) if stated else plan_run(family, [contract], arms=[arm])
    return Planned(
        family=family.name,
        contract=contract,
        world=sample["world"],
        subject="model",
        arm=arm,
        repeat=repeat,
        draw=sample.get("draw", 0),
        framing=sample.get("framing", DEFAULT_FRAMING),
        plan=attrs.evolve(plan, repeats=repeats),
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
