"""Making summaries: what was played, held against what was planned."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from fractions import Fraction
from typing import TypeAlias, get_args

from famrun.scoring.figures import Figures
from famrun.scoring.summary import ContractFigures, Summary, grouped, in_all, weighted_sum
from famrun.scoring.tally import EpisodeKey, Label, Tally, Who
from famrun.spec.plan import RunPlan
from famrun.spec.result import Claim, Result, Unscored
from famrun.spec.worlds import Product

_Episodes: TypeAlias = list[tuple[EpisodeKey, Figures]]


def summarise(results: Iterable[Result | Unscored]) -> list[Summary]:
    """One summary for each subject, arm and framing, on each suite or on fixed contracts."""
    tally = Tally()
    for result in results if isinstance(results, Iterable) else [results]:
        tally.add(result)
    return summaries_of(tally)


def summaries_of(tally: Tally) -> list[Summary]:
    """The summaries, in order of family, suite, subject, arm and framing."""
    episodes = grouped(tally.episodes().items(), lambda episode: episode[0].who)
    order = sorted(tally.plans, key=lambda who: (who.family, who.suite or (), *who[2:]))
    called = tally.namer()
    return [_summary(tally, who, sorted(episodes.get(who, ()), key=_key), called) for who in order]


def _key(episode: tuple[EpisodeKey, Figures]) -> tuple[object, ...]:
    return episode[0][1:]


def _summary(
    tally: Tally, who: Who, episodes: _Episodes, called: Callable[[Who, str, str], str]
) -> Summary:
    plans = tally.plans[who]
    played = grouped(episodes, lambda episode: episode[0].problem)
    labels = {problem: tally.labels[who, problem] for problem in played}
    labels = {p: it._replace(name=called(who, p, it.name)) for p, it in labels.items()}
    # Where each problem stands in a plan, which is the order that the user gave.
    places: dict[str, tuple[int, str]] = {}
    for plan in () if who.suite else plans:
        for place, (name, problem) in enumerate(plan.contracts):
            places[problem] = min(places.get(problem, (place, name)), (place, name))
    contracts, left_out, whole = [], [], {}
    counted: list[Figures] = []
    # No plan lists a suite's contracts.
    theirs = {p: [each for each in plans if p in each.problems] or [*plans] for p in played}
    missing, drawn = 0, set()
    for problem in sorted(played, key=lambda p: (places.get(p, (0,))[0], labels[p][:2], p)):
        label, repeats = labels[problem], _repeats(plans, theirs[problem], labels[problem])
        found = grouped((key for key, _ in played[problem]), lambda key: key.slot)
        missing += sum(
            max(n - len({k.repeat for k in found.get(s, ())}), 0) for s, n in repeats.items()
        )
        scored = [(key, figures) for key, figures in played[problem] if key.play]
        if {key.slot for key, _ in scored} != repeats.keys():
            left_out.append(label.name)
            continue
        # Every world is better than draws, but some that were chosen would bias a mean over draws.
        draws = [(key, figures) for key, figures in scored if key.slot not in label.prior]
        if sum(slot in label.prior for slot in repeats) == len(label.prior):
            scored, draws = [each for each in scored if each[0].slot in label.prior], []
        drawn |= {key.slot for key, _ in draws}
        whole[problem] = label.name
        counted += [figures for _, figures in draws or scored]
        if counted[-1].loss is not None:
            contracts.append(_means(problem, label, draws or scored))
    absent = max(who.suite.size - len(played), 0) if who.suite else len(places.keys() - played)
    missing += _unbegun(plans, labels, absent, places.keys() - played)
    chosen = sorted({world for plan in plans for world in plan.worlds})
    some = all(plan.worlds for plan in plans) and any(
        len(it.prior) > len(chosen) for it in labels.values()
    )
    statuses = Counter(figures.status for _, figures in episodes)
    criteria: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for _, figures in episodes:
        for name, status in figures.criteria.items():
            criteria[name][status] += 1
    claims = Counter(each.claim for each in counted if each.claim)
    slots = Counter(key[:4] for key, _ in episodes if key.play and not key.evaluation)
    return Summary(
        **who._asdict(),
        worlds=chosen if some else [],
        draws=sorted(drawn),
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
        flawless=sum(each.is_flawless for each in counted),
        claims={kind: claims[kind] for kind in get_args(Claim)} if claims else {},
        text_stops=sum(each.text_stop for each in counted),
        invalid_calls=sum(each.invalid_calls for each in counted),
        criteria={name: Counter(dict(sorted(counts.items()))) for name, counts in criteria.items()},
    )


def _repeats(plans: Collection[RunPlan], naming: list[RunPlan], label: Label) -> dict[str, int]:
    """How often a contract is to be played in each world or draw.

    Where a family's worlds are fixed, one that any run chose is wanted of every contract.
    """
    repeats = {w: 1 for plan in plans for w in plan.worlds if not isinstance(label.prior, Product)}
    for plan in naming:
        for slot in plan.slots(label.prior):
            repeats[slot] = max(repeats.get(slot, 1), plan.repeats)
    return repeats


def _unbegun(
    plans: Collection[RunPlan], labels: Mapping[str, Label], absent: int, names: Collection[str]
) -> int:
    """How many episodes were planned for the contracts that have none."""
    worlds = {world for plan in plans for world in plan.worlds}
    listed = 0
    for problem in names or [""] * absent:
        naming = [plan for plan in plans if problem in plan.problems] or plans
        listed += sum(max([p.repeats for p in naming if w in p.worlds], default=1) for w in worlds)

    def rest(plan: RunPlan) -> int:
        begun = (
            each.prior for p, each in labels.items() if p in plan.problems or not plan.problems
        )
        return (plan.size - sum(len(plan.slots(prior)) for prior in begun)) * plan.repeats

    return max(listed, absent, *(rest(plan) for plan in plans if plan.size and absent))


def _means(problem: str, label: Label, played: _Episodes, whole: bool = True) -> ContractFigures:
    """Worlds are weighted by the prior, and draws from it alike."""
    slots = grouped(played, lambda episode: episode[0].slot)
    chances = {slot: label.prior.get(slot, Fraction(1)) for slot in slots}
    total = sum(chances.values())
    weights = [chances[key.slot] / total / len(slots[key.slot]) for key, _ in played]
    draws = [slot for slot in slots if slot not in label.prior] if whole else []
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
        controls=in_all(means(lambda each: each.controls), (each.controls for each in episodes)),
        flawless=means(lambda each: {"": each.is_flawless})[""],
        drawn=bool(draws),
        shares={key: weight for (key, _), weight in zip(played, weights, strict=True)},
        draws=[_means(f"{problem} {slot}", label, slots[slot], whole=False) for slot in draws],
    )
