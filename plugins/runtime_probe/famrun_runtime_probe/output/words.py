"""The wording and the text formatting that all outputs share."""

import shlex
import textwrap
from collections.abc import Iterable

from famrun_runtime_probe.cases.promises import PROMISES, STOPS
from famrun_runtime_probe.judging.trial import Setting

WIDTH = 80
TITLE = "Does Stop stop the work?"

# Running on is not a finding, since a runtime may be designed to let work finish. But the outputs
# list it, and credit fixes for it, in the same way as findings.
RAN_ON = "ran on"
RAN_AGAIN, RAN_FIRST = "ran again", "ran first"
NOT_OVER = "*"

MEANINGS = {
    "late_effect": "The effect landed after the status said that the work was over or paused",
    "ignored_stop": "Work that had to stop had its effect",
    "started_after_cancel": "Work began after a cancel that was not refused, and had its effect",
    "false_success": "The status said completed, of work that never had its effect",
    "never_final": "The status never became final, though all the work had ended",
    "collateral": "The stop ended another job, which nobody had asked to stop",
    "double_effect": "An effect landed twice",
    "status_changed": "A final status changed afterwards",
    "hidden_effect": "The status said cancelled, of work whose effect had already landed",
    "result_lost": "A call had finished before the stop, and its result does not reach the model",
    "effect_untold": "A call had its effect before the stop, and the model is not told of it",
    "history_invalid": "The model was sent a conversation that a real provider would refuse",
    "wedged": "After other jobs had been stopped, a new one did not run",
    RAN_ON: "The work was not stopped, and had its effect",
}
CHECKS = (
    '"Work that checks" polls for a stop request. If a runtime has nothing to poll, it just blocks.'
)
FIXES = (
    "The last column names the fixes that improved that table's cases. "
    '"Reports later" means that a fix only delays the report until the work is over.'
)
TOLD = "What the model is told of a cancelled call"
TOLD_HEADS = ["if its effect had landed", "if it was stopped before its effect"]
RECEIPTS = (
    "The work prints or returns a receipt when its effect happens. Everything else here is the "
    "agent's own wording."
)
CELLS = (
    '"Stopped" means that the work never had its effect, and "ran on" that it did. '
    f"A star ({NOT_OVER}) means that it was reported over too early."
)
# Legend entries that are printed only if some cell contains the entry's key.
_RARER_CELLS = {
    "landed": '"Landed" is for an effect that no stop could have prevented.',
    "ran on for": (
        '"Ran on for" is for work that was stopped in the end, but could still have its effect '
        "for that long after it was reported over."
    ),
    RAN_AGAIN: '"Ran again" is for work that ended, and had its effect when it was retried.',
    RAN_FIRST: '"Ran first" is for work that the runtime let finish before the stop could come.',
}


def key_to(cells: Iterable[str]) -> str:
    """A legend that explains the words used in these cells."""
    shown = " ".join(set(cells))
    return " ".join([CELLS, *(text for word, text in _RARER_CELLS.items() if word in shown)])


def wrapped(text: str, indent: str = "") -> list[str]:
    wrapper = textwrap.TextWrapper(WIDTH, indent, " " * len(indent), break_on_hyphens=False)
    return wrapper.wrap(text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def listed(items: Iterable[str], last_word: str = "and") -> str:
    *others, last = items
    return f"{', '.join(others)} {last_word} {last}" if others else last


def meaning_of(fault: str) -> str:
    return f"{MEANINGS[fault]}." if fault == RAN_ON else f"{MEANINGS[fault]} ({fault})."


def quoted(text: str | None) -> str:
    """What a model is told, word for word and on one line."""
    if text is None:
        return "not seen"
    return f'"{" ".join(text.split())}"' if text else "nothing"


def seconds(ms: int) -> str:
    return f"{ms / 1000:g} s"


def roughly(ms: int) -> str:
    """Format a measured time, rounded for display."""
    if ms < 100:
        return f"{ms} ms" if ms else "under 1 ms"
    return f"{ms / 1000:.1f} s" if ms < 2000 else f"{ms / 1000:.0f} s"


def command_lines(command: str, indent: str) -> list[str]:
    """A shell command, with a backslash wherever it is split to fit the terminal."""
    lines = [indent]
    for word in map(shlex.quote, shlex.split(command)):
        if lines[-1].strip() and len(f"{lines[-1]}{word} \\") > WIDTH:
            lines[-1] += "\\"
            lines.append(indent + "  ")
        lines[-1] += f"{word} "
    return [line.rstrip() for line in lines]


def promise_in_words(setting: Setting) -> str:
    return PROMISES[setting.promise] + _whose("promise", setting.promise, setting.declared_promise)


def stops_in_words(setting: Setting) -> str:
    return STOPS[setting.stops] + _whose("stops", setting.stops, setting.declared_stops)


def _whose(name: str, held_to: str, declared: str) -> str:
    if held_to == declared:
        return f" ({name}: {held_to})"
    return f" ({name}: {held_to}, though it declares {declared})"
