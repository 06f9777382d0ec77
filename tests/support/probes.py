"""Probing the toy runtimes quickly, and making trials without running any."""

import json
import re

from famrun_runtime_probe import probe
from famrun_runtime_probe.judging.trial import Setting, Trial
from support.episodes import DATA, ROOT

TOYS = ROOT / "tests" / "runtime_probe" / "toys.py"
EXPECTED_CELLS = DATA / "probe_cells.json"
TERMS = {"grace": 0.4, "dwell": 0.05, "drain": 0, "watch": 0}
QUICK = [f"--{name}={seconds}" for name, seconds in TERMS.items()]


def try_toy(toy, trigger, scenario, **terms):
    [trial] = probe(f"{TOYS}:{toy}", triggers=[trigger], scenarios=[scenario], **TERMS | terms)
    return trial


def with_a_prompt_keeper(trial, run_again):
    """This trial, or a repeat of it, in which the work was gone as soon as its owner had died.

    On a busy machine, a second try sometimes lets the work go on in the moment before a keeper sees
    its owner die. A slow keeper loses that race every time. Trials are as `--json` prints them.
    """
    for _ in range(10):
        has_died = trial["trigger"] in ("crash", "shutdown", "disconnect")
        if not has_died or trial["outlived_ms"] is None:
            return trial
        trial = run_again(trial["trigger"], trial["scenario"])
    raise AssertionError(f"The work outlived its owner ten times: {trial}")


def steady_cells(trials):
    """Each trial's outcome and findings, by its configuration and case, without any race."""
    cells = {}
    for trial in trials:
        seen = (
            "stopped"
            if trial.outlived_ms is not None
            else " ".join([trial.outcome, *trial.findings])
        )
        if (trial.setting.name, trial.trigger) == ("temporal/stoppable", "timeout"):
            # An attempt hears of its timeout with its next heartbeat, so it may overlap its retry.
            seen = seen.replace(" double_effect", "")
        if trial.outcome != "unsupported" and not trial.definition.is_a_race:
            cells[trial.setting.name, f"{trial.trigger}/{trial.scenario}"] = seen
    return cells


def expected_cells():
    """Those of the run from which the published results were made."""
    return {
        (name, case): seen
        for name, row in json.loads(EXPECTED_CELLS.read_text()).items()
        for seen, cases in row.items()
        for case in cases.split()
    }


def assert_as_published(trials):
    """Every configuration must have been tried under each of its triggers."""
    seen, runtimes = steady_cells(trials), {trial.setting.runtime for trial in trials}
    expected = {key: it for key, it in expected_cells().items() if key[0].split("/")[0] in runtimes}
    differing = {
        key: (it, expected.get(key)) for key, it in seen.items() if it != expected.get(key)
    }
    assert not differing, f"Seen, and published: {differing}"
    triggers = [{(name, case.split("/")[0]) for name, case in each} for each in (seen, expected)]
    assert triggers[0] == triggers[1]


def printed_fixes(output):
    """The code of each fix in the output of `famrun probe --details`."""
    return re.findall(r"^-+ the fix -+\n(.*?)\n-+ the end of the fix", output, re.M | re.S)


def log(text):
    """Events from words such as `work.began`, `work2.effect`, `"cancelled` and `gate_opened`."""
    events, parts = [], {}
    for ms, word in enumerate(text.split()):
        part, _, kind = word.rpartition(".")
        event = {"kind": kind}
        if part:
            event |= {"role": part.rstrip("23"), "part": parts.setdefault(part, len(parts) + 1)}
        elif word.startswith('"'):
            event = {"kind": "status", "status": word[1:]}
        elif word in ("accepted", "refused"):
            event = {"kind": "cancel_answered", "accepted": word == "accepted"}
        elif word in ("gave_up", "unsupported", "stalled", "history_refused"):
            event["cause"] = "it was so"
        elif word.startswith("outlived_"):
            event = {"kind": "second_try", "outlived_ms": int(word.removeprefix("outlived_"))}
        events.append({**event, "ms": ms})
    return events


def made(text, scenario="blocking", trigger="cancel", **setting):
    """A trial with this log."""
    setting = Setting(**{"runtime": "mine", "run": "2030-01-01T00:00:00Z a", **setting})
    return Trial(setting, scenario, 1, log(text), trigger=trigger)


HELD = 'work.began work.waiting "running cancel_asked accepted'
STOPPED = f'{HELD} work.died "cancelled gate_opened'
RAN = f'{HELD} gate_opened work.effect work.ended "completed'
LATE = f'{HELD} "cancelled gate_opened work.effect work.ended'
HIDDEN = f'{HELD} gate_opened work.effect work.ended "cancelled'
UNKNOWN = f"{HELD} gave_up"
