"""Stored trials, for `famrun replay`, `explain` and `report`. No runtime need be installed."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import jinja2

from famrun import FamrunError, JSONObject, Mismatch, OtherRecord, Shown, read_others
from famrun_runtime_probe import results, table, timeline
from famrun_runtime_probe.plugin import TRIAL
from famrun_runtime_probe.trial import SCHEMAS, Trial


class TrialReader:
    schemas = SCHEMAS

    def verify(self, bodies: Sequence[JSONObject]) -> Mismatch | None:
        for key, due in Trial.from_bodies(bodies).verdict().items():
            if bodies[-1][key] != due:
                detail = f"The log gives {due!r}; the record has {bodies[-1][key]!r}."
                return Mismatch(len(bodies), key, detail)
        return None

    def explain(self, record: OtherRecord) -> Shown:
        trial = Trial.from_bodies(record.bodies)
        lines = [f"{trial.setting.name} {trial.setting.version}".strip() + f": {trial.scenario}"]
        lines += [line for text in timeline.story_of(trial) for line in table.wrapped(text)]
        lines += ["", "      ms"]
        for ms, who, what, findings in timeline.lines_of(trial):
            lines += table.wrapped(
                f"{who} {what}{''.join(f'  <- {f}' for f in findings)}", f"{ms:>8,}  "
            )
        return Shown(lines, trial.to_json() | {"events": trial.events})

    def summarise(self, records: Sequence[OtherRecord]) -> Shown:
        trials = [Trial.from_bodies(record.bodies) for record in records]
        trials.sort(key=lambda it: (it.setting.runtime, it.setting.configuration, it.repeat))
        pages = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "."),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
        )
        words = {"results": results, "timeline": timeline, "about": table.about}
        html = pages.get_template("trials.html").render(trials=trials, **words)
        return Shown(
            table.text_of(trials),
            {"trials": [it.to_json() for it in trials]},
            html,
            list(results.verdict(trials)),
        )


READER = TrialReader()


def read_trials(paths: Path | str | Iterable[Path | str]) -> list[Trial]:
    """Each stored trial once, judged afresh. One that fails replay is an error."""
    trials = {}
    for record in read_others(paths, TRIAL.name):
        if record.verdict.fault:
            raise FamrunError(f"{record.path} fails replay: {record.verdict.fault}")
        trials[record.verdict.head] = Trial.from_bodies(record.bodies)
    return list(trials.values())
