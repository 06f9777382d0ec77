"""The report: one page on some stored episodes."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import PurePath

from famrun.common.strict_json import JSONObject
from famrun.reports import summaries as summary_forms
from famrun.reports.gathering import Report
from famrun.reports.pages import render
from famrun.scoring.intervals import Estimate
from famrun.scoring.summary import Summary, compare, grouped
from famrun.spec.kinds import Shown
from famrun.spec.loaded import Catalog


def report_html(
    report: Report, summaries: list[Summary], others: list[Shown], catalog: Catalog
) -> Iterator[str]:
    """The page. It names files without their folders, since it is made to be shared."""
    # Episodes that went the same way share a timeline, which keeps pages small.
    timelines: dict[str, int] = {}
    rows = [
        {key: row[key] for key in ("subject", "contract", "world", "score", "badness", "head")}
        | {"timeline": timelines.setdefault(row["timeline"], len(timelines))}
        for row in report.rows()
        if "head" in row
    ]
    settings = grouped(summaries, summary_forms.setting)
    return render(
        "report.html",
        report=report,
        forms=summary_forms,
        sections=[_section(*setting) for setting in sorted(settings.items())],
        faults=[(PurePath(path).name, fault) for path, fault in report.faults],
        data={"episodes": rows, "timelines": list(timelines)},
        summaries=summaries,
        others=others,
        replayed=len(rows) + len(report.others),
        broken_plugins=catalog.broken,
    )


def _section(name: str, summaries: list[Summary]) -> JSONObject:
    """One suite, or fixed contracts. A subject is ranked only among those that met the same."""
    summaries.sort(
        key=lambda each: (-len(each.problems), each.basis, each.regret.mean if each.regret else 0)
    )
    rows = [dict(summary_forms.summary_rows(each)) for each in summaries]
    contracts = {c.problem: c for each in summaries if not each.suite for c in each.contracts}
    return {
        "name": name,
        "summaries": summaries,
        "groups": [
            {"summaries": peers, "bars": _scaled(_bars(peers))}
            for peers in grouped(summaries, lambda each: each.basis).values()
        ],
        "labels": dict.fromkeys(label for row in sorted(rows, key=len)[::-1] for label in row),
        "rows": rows,
        "comparisons": compare(summaries),
        "contracts": contracts,
        "regrets": [{c.problem: c.regret for c in each.contracts} for each in summaries],
    }


def _bars(peers: list[Summary]) -> list[JSONObject]:
    """Subjects beside the optimum and the controls."""
    scored = [(each, regret) for each in peers if (regret := each.regret)]
    if not scored:
        return []
    shown = {(each.subject, regret.mean) for each, regret in scored}
    return [
        *(
            {"name": summary_forms.title(s), "kind": "subject", "value": r, "of": s}
            for s, r in scored
        ),
        {"name": "the optimum", "kind": "optimum", "value": Estimate(Fraction(0))},
        *(
            {"name": control, "kind": "control", "value": Estimate(mean)}
            for control, mean in scored[0][0].controls.items()
            if (control, mean) not in shown
        ),
    ]


def _scaled(bars: list[JSONObject]) -> list[JSONObject]:
    """Give each bar its mean and interval as percentages of the longest, and sort them."""
    for bar in bars:
        bar["ends"] = [float(bar["value"].mean), *(bar["value"].interval or ())]
    longest = max((max(bar["ends"]) for bar in bars), default=0) or 1
    for bar in bars:
        bar["ends"] = [round(100 * end / longest, 2) for end in bar["ends"]]
    return sorted(bars, key=lambda bar: (bar["ends"][0], bar["kind"] != "optimum"))
