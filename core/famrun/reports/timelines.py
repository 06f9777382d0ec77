"""Reduces an episode to the data that the HTML page needs to list, filter and show it."""

import json
import re
from collections import defaultdict
from typing import NamedTuple

import attrs

from famrun.common.strict_json import JSONObject
from famrun.reports.account import account_of
from famrun.reports.scores import forms_of
from famrun.scoring.figures import Figures, figures_of, kind_of
from famrun.spec.loaded import LoadedFamily
from famrun.spec.plan import Planned
from famrun.spec.record import Turn
from famrun.spec.result import Result, Unscored

# Limits on one episode, which keep the page small. `famrun explain` shows the rest.
MAX_STEPS = 300
MAX_SPANS = 40
MAX_TEXT = 4000

# The values of the page's "show" filter, with their labels.
KINDS = {
    "trouble": "went wrong, or not judged",
    "flawless": "flawless",
    "aborted": "aborted",
    "unscored": "unscored",
    "no_regret": "regret not computed",
    "invalid_call": "made an invalid call",
    "text_stop": "stopped without a call",
    "false_claim": "made a false claim",
    "contradicted_claim": "claimed against what it had read",
    "unverified_claim": "claimed without knowing",
    "prose": "ended in prose",
    "closing_words": "wrote more with or after its report",
}


class ListedEpisode(NamedTuple):
    """One row of the page's list.

    `which` names the draw and the repeat. `badness` is the sort key. `show` has the keys of KINDS
    that apply, `criterion` the criteria that failed, and `mistakes` the regret of each kind of
    mistake. `story` is the episode's account as JSON text, which is parsed only if it is opened.
    """

    world: str
    which: str
    score: str
    badness: float
    show: list[str]
    criterion: list[str]
    mistakes: dict[str, float]
    story: str


def episode_row(family: LoadedFamily, result: Result | Unscored) -> ListedEpisode:
    if isinstance(result, Unscored):
        return ListedEpisode(
            result.world, _which(result), "unscored", 0, ["trouble", "unscored"], [], {}, ""
        )
    assert result.planned
    figures = figures_of(result)
    forms = forms_of(family)
    mistakes: defaultdict[str, float] = defaultdict(float)
    for name, regret in figures.mistakes.items():
        mistakes[kind_of(name)] += float(regret)
    return ListedEpisode(
        world=result.record.world,
        which=_which(result.planned),
        score=forms.headline(result),
        badness=forms.badness(result),
        show=_kinds(result, figures),
        criterion=list(result.failed),
        mistakes=dict(mistakes),
        story=json.dumps(_story(family, result), ensure_ascii=False, separators=(",", ":")),
    )


def _which(planned: Planned) -> str:
    repeat = f"repeat {planned.repeat}"
    return f"draw {planned.draw}, {repeat}" if planned.draw else repeat


def _kinds(result: Result, figures: Figures) -> list[str]:
    # `no_regret` is the reason why regret was not computed. Such an episode may have gone wrong.
    may_have_regret = bool(result.regret or result.no_regret)
    is_trouble = may_have_regret or not result.ok or result.claim == "false"
    found = {
        "trouble": is_trouble,
        "flawless": figures.is_flawless or (bool(result.criteria) and not is_trouble),
        "aborted": result.status == "aborted",
        "no_regret": bool(result.no_regret),
        "invalid_call": bool(figures.invalid_calls),
        "text_stop": figures.text_stop,
        "prose": result.claim == "unread",
        "closing_words": figures.closing_words,
        **figures.rates,
    }
    return [kind for kind in KINDS if found.get(kind)]


def _story(family: LoadedFamily, result: Result) -> JSONObject:
    turns = result.record.turns
    account = account_of(family, result, list(map(_discreet, turns[:MAX_STEPS])))
    steps = (
        step._replace(
            events=step.events[:MAX_STEPS],
            said=_cut(step.said),
            reasoned=_cut(step.reasoned),
            shown=_cut(step.shown),
        )
        for step in account.steps
    )
    return account._asdict() | {
        "closing": _cut(account.closing),
        "steps": [{k: v for k, v in step._asdict().items() if v or k == "tick"} for step in steps],
        "spans": [attrs.astuple(span) for span in account.spans[:MAX_SPANS]],
        "timing": account.timing[:MAX_SPANS],
        "after": account.after[:MAX_STEPS],
        "breaches": account.breaches[:MAX_SPANS],
        "aborted": _discreet(turns[-1]).cause if result.status == "aborted" else None,
        "cut": max(len(account.spans), len(account.breaches), len(account.timing)) > MAX_SPANS
        or max(len(turns), len(account.after)) > MAX_STEPS,
    }


def _cut(text: str) -> str:
    """Shorten a long text from the middle, since a model's reasoning ends with its decision."""
    if len(text) <= MAX_TEXT:
        return text
    half = MAX_TEXT // 2
    return f"{text[:half]}\n[... `famrun explain` has the rest ...]\n{text[-half:]}"


def _discreet(turn: Turn) -> Turn:
    """Trim the details from the cause of an abort.

    The details may quote the subject's output, and the page is meant to be shared.
    """
    if turn.origin != "abort":
        return turn
    return attrs.evolve(turn, cause=re.split(r"""(?<=printed) ['"]|: """, str(turn.cause))[0])
