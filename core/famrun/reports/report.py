"""The report: one page on some stored episodes."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import PurePath

from famrun.common.strict_json import JSONObject
from famrun.reports import summaries as summary_forms
from famrun.reports.gathering import Report
from famrun.reports.pages import render
from famrun.scoring.intervals import Estimate
from famrun.scoring.summary import Summary, compare
from famrun.spec.loaded import Catalog


def report_html(report: Report, summaries: list[Summary], catalog: Catalog) -> Iterator[str]:
    """The page. It names files without their folders, since it is made to be shared."""
    settings: dict[str, list[Summary]] = {}
    for summary in summaries:
        settings.setdefault(summary_forms.setting(summary), []).append(summary)
    # Episodes that went the same way share a timeline, which keeps pages small.
    timelines: dict[str, int] = {}
    rows = [
        row | {"timeline": timelines.setdefault(row["timeline"], len(timelines))}
        for row in report.rows
    ]
    return render(
        "report.html",
        report=report,
        forms=summary_forms,
        sections=[_section(*setting) for setting in sorted(settings.items())],
        faults=[(PurePath(path).name, fault) for path, fault in report.faults],
        data={"episodes": rows, "timelines": list(timelines)},
        summaries=summaries,
        broken_plugins=catalog.broken,
    )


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
