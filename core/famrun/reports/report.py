"""The report: one page on some stored episodes."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path, PurePath

import attrs

from famrun.jobs.entries import Entry, entry_of
from famrun.jobs.intervals import Estimate
from famrun.jobs.replays import stored_episodes
from famrun.jobs.scoring import Scorers
from famrun.jobs.summaries import Summary, compare, summarise
from famrun.model.errors import FamrunError
from famrun.model.loaded import Catalog
from famrun.model.plain import JSONObject
from famrun.model.result import Fault, Result, Unscored
from famrun.reports import summary_forms
from famrun.reports.pages import render
from famrun.reports.timelines import timeline_json


@attrs.define
class Report:
    """What was found. Episodes that went the same way share a timeline, which keeps pages small."""

    catalog: Catalog
    summaries: Sequence[Summary] = ()
    faults: list[tuple[str, Fault]] = attrs.field(factory=list)
    unscored: Counter[str] = attrs.field(factory=Counter)
    aborted: Counter[str] = attrs.field(factory=Counter)
    verifiers: dict[str, None] = attrs.field(factory=dict)
    episodes: list[JSONObject] = attrs.field(factory=list)
    timelines: dict[str, int] = attrs.field(factory=dict)


def gather(paths: Iterable[Path], catalog: Catalog, budget: int) -> Report:
    """Replay and score every stored episode. A record that fails is flagged, and counts nowhere."""
    report, scorers, entries = Report(catalog), Scorers(catalog, budget), []
    for found in stored_episodes(paths, catalog, latest=True):
        if isinstance(found, Unscored):
            report.unscored[found.cause] += 1
            entries.append(entry_of(scorers[found.family], found))
        elif found.verdict.fault:
            report.faults.append((found.path, found.verdict.fault))
        else:
            family, result = scorers.score(found.verdict)
            entries.append(entry_of(scorers[family.name], result))
            report.aborted.update(filter(None, [result.record.aborted]))
            timeline = json.dumps(timeline_json(family, result))
            number = report.timelines.setdefault(timeline, len(report.timelines))
            report.episodes.append(_row(entries[-1], result, number))
            report.verifiers.update(dict.fromkeys(found.verdict.verifiers))
    if not entries and not report.faults:
        raise FamrunError("There is no famrun episode in those logs. Give the task's own log.")
    report.summaries = summarise(entries)
    return report


def report_html(report: Report) -> Iterator[str]:
    """The page. It names files without their folders, since it is made to be shared."""
    settings: dict[str, list[Summary]] = {}
    for summary in report.summaries:
        settings.setdefault(summary_forms.setting(summary), []).append(summary)
    return render(
        "report.html",
        report=report,
        forms=summary_forms,
        sections=[_section(name, summaries) for name, summaries in sorted(settings.items())],
        faults=[(PurePath(path).name, fault) for path, fault in report.faults],
        data={"episodes": report.episodes, "timelines": list(report.timelines)},
    )


def _row(entry: Entry, result: Result, timeline: int) -> JSONObject:
    figure = summary_forms.figure
    if entry.loss is None:
        score = "fails " + ", ".join(result.failed) if result.failed else "fails nothing"
    else:
        score = f"regret {figure(entry.regret)}, loss {figure(entry.loss)}"
    return {
        "subject": f"{entry.subject} ({entry.arm} arm)",
        "contract": entry.contract,
        "world": entry.world,
        "score": score + (", aborted" if entry.status == "aborted" else ""),
        "badness": float(entry.regret or len(result.failed)),
        "head": result.verdict.head,
        "timeline": timeline,
    }


def _section(name: str, summaries: list[Summary]) -> JSONObject:
    """Subjects beside the optimum and the controls, on one suite or on fixed contracts."""
    summaries.sort(key=lambda each: (not each.regret, each.regret and each.regret.mean))
    widest = max(summaries, key=lambda each: len(each.contracts))
    bars = [
        {"name": summary_forms.title(each), "kind": "subject", "value": regret, "of": each}
        for each in summaries
        if (regret := each.regret)
    ]
    if bars:
        bars.append(
            {"name": "the optimum", "kind": "optimum", "value": Estimate(Fraction(0)), "of": widest}
        )
        shown = {(each.subject, each.regret.mean) for each in summaries if each.regret}
        bars += [
            {"name": control, "kind": "control", "value": Estimate(mean), "of": widest}
            for control, mean in widest.controls.items()
            if (control, mean) not in shown
        ]
    rows = [dict(summary_forms.summary_rows(each)) for each in summaries]
    contracts = {c.problem: c for each in summaries if not each.suite for c in each.contracts}
    return {
        "name": name,
        "summaries": summaries,
        "widest": len(widest.contracts),
        "bars": _scaled(bars),
        "labels": list(
            dict.fromkeys(label for row in sorted(rows, key=len)[::-1] for label in row)
        ),
        "rows": rows,
        "comparisons": compare(summaries),
        "contracts": contracts,
        "regrets": [{c.problem: c.regret for c in each.contracts} for each in summaries],
    }


def _scaled(bars: list[JSONObject]) -> list[JSONObject]:
    """Give each bar its mean and interval as percentages of the longest, and sort them."""
    for bar in bars:
        bar["ends"] = [float(bar["value"].mean), *(bar["value"].interval or ())]
    longest = max((max(bar["ends"]) for bar in bars), default=0) or 1
    for bar in bars:
        bar["ends"] = [round(100 * end / longest, 2) for end in bar["ends"]]
    return sorted(bars, key=lambda bar: (bar["ends"][0], bar["kind"] != "optimum"))
