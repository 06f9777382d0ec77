"""Making summaries: what was played, held against what was planned."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from fractions import Fraction
from typing import TypeAlias, get_args

from famrun.scoring.figures import Figures
from famrun.scoring.summary import ContractFigures, Summary, grouped, weighted_sum
from famrun.scoring.tally import EpisodeKey, Label, Tally, Who
from famrun.spec.plan import RunPlan
from famrun.spec.result import Claim, Result, Unscored

_Episodes: TypeAlias = list[tuple[EpisodeKey, Figures]]


def summarise(results: Iterable[Result | Unscored]) -> list[Summary]:
    """One summary for each subject and arm, on each suite or on fixed contracts."""
    tally = Tally()
    for result in results if isinstance(results, Iterable) else [results]:
        tally.add(result)
    return summaries_of(tally)


def summaries_of(tally: Tally) -> list[Summary]:
    """The summaries, in order of family, suite, subject and arm."""
    episodes = grouped(tally.episodes().items(), lambda episode: episode[0].who)
    order = sorted(tally.plans, key=lambda who: (who.family, who.suite or (), *who[2:]))
    return [_summary(tally, who, sorted(episodes.get(who, ()), key=_key)) for who in order]


def _key(episode: tuple[EpisodeKey, Figures]) -> tuple[object, ...]:
    return episode[0][1:]


def _summary(tally: Tally, who: Who, episodes: _Episodes) -> Summary:
    plans = tally.plans[who]
    worlds = sorted({world for plan in plans for world in plan.worlds})
    played = grouped(episodes, lambda episode: episode[0].problem)
    labels = {problem: tally.labels[who, problem] for problem in played}
    # Where each problem stands in a plan, which is the order that the user gave.
    places: dict[str, tuple[int, str]] = {}
    for plan in () if who.suite else plans:
        for place, (name, problem) in enumerate(plan.contracts):
            places[problem] = min(places.get(problem, (place, name)), (place, name))
    contracts, left_out, whole = [], [], {}
    counted: list[Figures] = []
    for problem in sorted(played, key=lambda p: (places.get(p, (0,))[0], labels[p][:2], p)):
        scored = [(key, figures) for key, figures in played[problem] if key.play]
        if {key.world for key, _ in scored} != set(worlds):
            left_out.append(labels[problem].name)
            continue
        whole[problem] = labels[problem].name
        counted += [figures for _, figures in scored]
        if counted[-1].loss is not None:
            contracts.append(_means(problem, labels[problem], scored))
    absent = max(who.suite.size - len(played), 0) if who.suite else len(places.keys() - played)
    missing = sum(_missing(plans, p, played.get(p, []), worlds) for p in places.keys() | played)
    missing += absent * _missing(plans, "", [], worlds) if who.suite else 0
    statuses = Counter(figures.status for _, figures in episodes)
    criteria: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for _, figures in episodes:
        for name, status in figures.criteria.items():
            criteria[name][status] += 1
    claims = Counter(each.claim for each in counted if each.claim)
    slots = Counter(key[:4] for key, _ in episodes if key.play and not key.evaluation)
    return Summary(
        **who._asdict(),
        worlds=worlds if any(len(each.prior) > len(worlds) for each in labels.values()) else [],
        planned=len(episodes) + missing,
        scored=len(episodes) - statuses["unscored"],
        aborted=statuses["aborted"],
        unscored=statuses["unscored"],
        missing=missing,
        played_again=sum(count > 1 for count in slots.values()),
        left_out=left_out,
        absent=absent,
        problems=whole,
        contracts=contracts,
        episodes=len(counted),
        flawless=sum(each.regret == 0 and not each.invalid_calls for each in counted),
        claims={kind: claims[kind] for kind in get_args(Claim)} if claims else {},
        text_stops=sum(each.text_stop for each in counted),
        invalid_calls=sum(each.invalid_calls for each in counted),
        criteria={name: Counter(dict(sorted(counts.items()))) for name, counts in criteria.items()},
    )


def _missing(plans: Collection[RunPlan], problem: str, found: _Episodes, worlds: list[str]) -> int:
    """How many of a problem's planned episodes have left no trace. No plan lists a suite's."""
    naming = [plan for plan in plans if any(problem == each for _, each in plan.contracts)]
    missing = 0
    for world in worlds:
        repeats = max((plan.repeats for plan in naming or plans if world in plan.worlds), default=1)
        missing += max(repeats - len({key.repeat for key, _ in found if key.world == world}), 0)
    return missing


def _means(problem: str, label: Label, played: _Episodes) -> ContractFigures:
    prior, repeats = dict(label.prior), Counter(key.world for key, _ in played)
    total = sum(prior[world] for world in repeats)
    weights = [prior[key.world] / total / repeats[key.world] for key, _ in played]
    episodes = [figures for _, figures in played]

    def means(of: Callable[[Figures], Mapping[str, Fraction | int]]) -> dict[str, Fraction]:
        return weighted_sum(zip(weights, map(of, episodes), strict=True))

    mistakes = means(lambda each: each.mistakes)
    has_regret = all(each.regret is not None for each in episodes)
    return ContractFigures(
        contract=label.name,
        problem=problem,
        pair=label.pair or None,
        loss=means(lambda each: {"loss": each.loss or 0})["loss"],
        optimum=next((each.optimum for each in episodes if each.optimum is not None), None),
        regret=sum(mistakes.values(), Fraction(0)) if has_regret else None,
        costs=means(lambda each: each.costs),
        mistakes=mistakes,
        controls=means(lambda each: each.controls) if all(e.controls for e in episodes) else {},
    )
