"""Counting results as they come, and making summaries of them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from fractions import Fraction
from typing import NamedTuple, get_args

from famrun.common.chain import digest
from famrun.contracts.fields import problem_of
from famrun.scoring.figures import Figures, figures_of
from famrun.scoring.summary import ContractFigures, Summary, grouped, weighted_sum
from famrun.spec.contract import Contract, Suite
from famrun.spec.result import Claim, Result, Unscored


class Who(NamedTuple):
    """What has one summary."""

    family: str
    suite: Suite | None
    subject: str
    arm: str


# A contract, a world, a repeat and an evaluation.
_Key = tuple[Contract, str, int, str]


class Tally:
    """It keeps no record, and episodes that went alike share their figures."""

    def __init__(self) -> None:
        self._figures: dict[tuple[str, str], Figures] = {}
        self._episodes: defaultdict[Who, dict[_Key, Figures]] = defaultdict(dict)

    def add(self, result: Result | Unscored) -> None:
        """Count one episode."""
        if isinstance(result, Unscored):
            who = Who(result.family, result.contract.suite, result.subject, result.arm)
            self.count(who, (result.contract, result.world, result.repeat, ""), Figures())
        elif result.has_record:
            record, header = result.record, result.record.header
            who = Who(header["family"], record.contract.suite, record.subject, header["arm"])
            play = problem_of(record.contract), digest([record.world, record.bodies[1:]])
            figures = self._figures.setdefault(play, figures_of(result))
            source = result.evaluation or str(result.path)
            self.count(who, (record.contract, record.world, header["repeat"], source), figures)

    def count(self, who: Who, key: _Key, figures: Figures) -> None:
        """Count an episode by its figures."""
        self._episodes[who][key] = figures

    def merge(self, other: "Tally") -> None:
        """Count all that another tally has."""
        for who, episodes in other._episodes.items():
            self._episodes[who] |= episodes

    def summaries(self, worlds: Collection[str] = ()) -> list[Summary]:
        """`worlds` are those that were planned, if not all were."""
        return [_summary(who, episodes, worlds) for who, episodes in self._episodes.items()]


def summarise(results: Iterable[Result | Unscored]) -> list[Summary]:
    """One summary for each subject and arm, on each suite or on fixed contracts."""
    tally = Tally()
    for result in results:
        tally.add(result)
    return tally.summaries()


def _summary(who: Who, found: dict[_Key, Figures], worlds: Collection[str]) -> Summary:
    scored = {key[:3] for key in found if key[3]}
    episodes = [(*key[:2], each) for key, each in found.items() if key[3] or key[:3] not in scored]
    statuses = Counter(figures.status for _, _, figures in episodes)
    contracts, left_out = [], []
    counted: list[Figures] = []
    problems = grouped(episodes, lambda episode: episode[0])
    for contract, same in problems.items():
        played = [(world, figures) for _, world, figures in same]
        missing = set(worlds or contract.prior) - dict(played).keys()
        if missing or any(figures.status == "unscored" for _, figures in played):
            left_out.append(contract.name)
        else:
            counted += [figures for _, figures in played]
            contracts += [_means(contract, played)] if counted[-1].loss is not None else []
    criteria: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for _, _, figures in episodes:
        for name, status in figures.criteria.items():
            criteria[name][status] += 1
    claims = Counter(each.claim for each in counted if each.claim)
    return Summary(
        **who._asdict(),
        worlds=list(worlds) if set(worlds) != set(episodes[0][0].prior) else [],
        planned=len(episodes),
        scored=len(episodes) - statuses["unscored"],
        aborted=statuses["aborted"],
        unscored=statuses["unscored"],
        left_out=left_out,
        absent=max(who.suite.size - len(problems), 0) if who.suite else 0,
        contracts=contracts,
        episodes=len(counted),
        flawless=sum(each.regret == 0 and not each.invalid_calls for each in counted),
        claims={kind: claims[kind] for kind in get_args(Claim)} if claims else {},
        text_stops=sum(each.text_stop for each in counted),
        invalid_calls=sum(each.invalid_calls for each in counted),
        criteria=dict(criteria),
    )


def _means(contract: Contract, played: list[tuple[str, Figures]]) -> ContractFigures:
    repeats, episodes = Counter(world for world, _ in played), [each for _, each in played]
    total = sum(contract.prior[world] for world in repeats)
    weights = [contract.prior[world] / total / repeats[world] for world, _ in played]

    def means(of: Callable[[Figures], Mapping[str, Fraction | int]]) -> dict[str, Fraction]:
        return weighted_sum(zip(weights, map(of, episodes), strict=True))

    mistakes = means(lambda each: each.mistakes)
    has_regret = all(each.regret is not None for each in episodes)
    return ContractFigures(
        contract=contract.name,
        problem=problem_of(contract),
        pair=contract.pair,
        loss=means(lambda each: {"loss": each.loss or 0})["loss"],
        optimum=episodes[0].optimum,
        regret=sum(mistakes.values(), Fraction(0)) if has_regret else None,
        costs=means(lambda each: each.costs),
        mistakes=mistakes,
        controls=means(lambda each: each.controls) if all(e.controls for e in episodes) else {},
    )
