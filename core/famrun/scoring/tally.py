"""Counting each planned episode once, whatever the order or the number of its copies."""

import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import NamedTuple

from famrun.common.chain import digest, digest_storable
from famrun.common.errors import FamrunError, brief
from famrun.contracts.fields import problem_of
from famrun.scoring.figures import Figures, figures_of
from famrun.spec.contract import Suite
from famrun.spec.plan import Planned, RunPlan
from famrun.spec.record import UNFINISHED
from famrun.spec.result import Result, Unscored


class Who(NamedTuple):
    """What has one summary."""

    family: str
    suite: Suite | None
    subject: str
    arm: str
    framing: str


class EpisodeKey(NamedTuple):
    """Two episodes with one key are one episode. `play` is a digest, and empty if unscored."""

    who: Who
    problem: str
    slot: str
    repeat: int
    play: str
    evaluation: str

    @property
    def id(self) -> str:
        """A short name for links and tables. With its letter, no spreadsheet sees a number."""
        return "e" + digest([*self.who, *self[1:]])[:12]


class Label(NamedTuple):
    """What a summary needs of a contract. Of two names for one problem, the lesser is kept."""

    pair: int
    name: str
    prior: Mapping[str, Fraction]


def key_of(planned: Planned, play: str = "") -> EpisodeKey:
    """Identify an episode by what it is, and not by its file or its contract's name."""
    who = Who(planned.family, planned.contract.suite, planned.subject, planned.arm, planned.framing)
    problem, slot = problem_of(planned.contract), sys.intern(planned.slot)
    return EpisodeKey(who, problem, slot, planned.repeat, play, planned.evaluation if play else "")


class Tally:
    """It keeps no record, and episodes that went alike share their figures."""

    def __init__(self) -> None:
        self.labels: dict[tuple[Who, str], Label] = {}
        self.plans: defaultdict[Who, set[RunPlan]] = defaultdict(set)
        self._episodes: dict[EpisodeKey, Figures] = {}
        self._figures: dict[tuple[str, str, bool], Figures] = {}
        self._who: dict[Who, Who] = {}
        # How far each dealt episode had come. One that was copied midway has several keys.
        self._progress: dict[EpisodeKey, tuple[bool, int]] = {}

    def add(self, result: Result | Unscored) -> EpisodeKey | None:
        """Count an episode. A stored record that fails replay counts nowhere."""
        if isinstance(result, Unscored):
            return self.count(result, "", Figures())
        if not isinstance(result, Result):
            raise FamrunError(f"A summary is made of results, and {brief(result)} is not one.")
        if result.planned is None:
            return None
        if not result.verdict.ok:
            return self.count(result.planned, "", Figures())
        record = result.record
        play = sys.intern(digest_storable([record.world, record.bodies[1:]]))
        alike = problem_of(record.contract), play, result.breakdown is None
        if alike not in self._figures:
            self._figures[alike] = figures_of(result)
        key = self.count(result.planned, play, self._figures[alike])
        if "deal" in record.header:
            self._progress[key] = record.aborted != UNFINISHED, len(record.bodies)
        return key

    def count(self, planned: Planned, play: str, figures: Figures) -> EpisodeKey:
        """Count an episode by its figures."""
        key, contract, plan = key_of(planned, play), planned.contract, planned.plan
        key = key._replace(who=self._who.setdefault(key.who, key.who))
        self._keep(key, figures)
        label = Label(contract.pair or 0, contract.name, contract.prior)
        self._label((key.who, key.problem), label)
        plan = plan or RunPlan((), (), (planned.arm,))
        # An arm that was planned and never begun still gets its summary.
        for arm in {*plan.arms, planned.arm}:
            for suite in {contract.suite, *[None] * bool(plan.contracts)}:
                self.plans[key.who._replace(arm=arm, suite=suite)].add(plan)
        return key

    def merge(self, other: "Tally") -> None:
        """Count all that another tally has."""
        for key, figures in other._episodes.items():
            self._keep(key, figures)
        for place, label in other.labels.items():
            self._label(place, label)
        for who, plans in other.plans.items():
            self.plans[who] |= plans
        self._progress |= other._progress

    def episodes(self) -> dict[EpisodeKey, Figures]:
        """Those that count: not failures that were made good, nor copies from a log or midway."""
        in_order = sorted(self._progress, key=lambda key: (self._progress[key], key.play))
        overtaken = self._progress.keys() - {(key[:4], key[5]): key for key in in_order}.values()
        scored = {key[:4] for key in self._episodes if key.play}
        logged = {key[:5] for key in self._episodes if key.evaluation}
        return {
            key: figures
            for key, figures in self._episodes.items()
            if key.evaluation or (key[:5] not in logged if key.play else key[:4] not in scored)
            if key not in overtaken
        }

    def namer(self) -> Callable[[Who, str, str], str]:
        """What to call a problem of some name. Two that share one each get a digest after it."""
        problems = defaultdict(set)
        for (who, problem), label in self.labels.items():
            problems[who.family, who.suite, label.name].add(problem)
        for who, plans in self.plans.items():
            for name, problem in (each for plan in plans for each in plan.contracts):
                problems[who.family, who.suite, name].add(problem)

        def called(who: Who, problem: str, name: str) -> str:
            is_shared = len(problems[who.family, who.suite, name]) > 1
            return f"{name}#{problem[:6]}" if is_shared else name

        return called

    def _keep(self, key: EpisodeKey, figures: Figures) -> None:
        # Only copies that were scored under different budgets can differ.
        if key not in self._episodes or figures.regret is not None:
            self._episodes[key] = figures

    def _label(self, place: tuple[Who, str], label: Label) -> None:
        self.labels[place] = min(self.labels.get(place, label), label, key=lambda each: each[:2])
