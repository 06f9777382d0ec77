"""Write the probe's published results, and the cells that the tests expect, from a run's records.

Its argument is the folder that `famrun probe --out` filled.
"""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from famrun_runtime_probe import read_trials
from famrun_runtime_probe.output.markdown import markdown_of, set_ups_of
from famrun_runtime_probe.output.rows import rows_of
from support.episodes import ROOT
from support.probes import EXPECTED_CELLS, steady_cells

# These show only what a process group does, or repeat another row but for one case.
UNPUBLISHED = {"own_group", "two_steps", "background"}
STANDARD = ["asyncio", "concurrent.futures", "subprocess"]
SET_UPS = """# How each runtime and agent was probed

These are the configurations behind [the results](probe_results.md), with what each project says
about stopping work. A *fix* is a configuration that corrects another's faults. The code shown for
it is the code that its trials ran. A fix that passes `best_effort=True` also runs outside Linux,
but [the promise of `stoppable`](stoppable.md) is weaker there."""
ABOUT = """These are observations by [the probe](probe.md) on Linux, and many are by design. Each
row is a runtime or an agent, with its configuration after a slash. The counts above are of runtimes
and agents together. [The set-ups](probe_setups.md) give each project's own claims, and the code
of each *fix*, which is a configuration that corrects another's faults. Every agent had a scripted
stand-in for its model, and had updates and telemetry off, as
[its file](../plugins/runtime_probe/famrun_runtime_probe/agents/built_in) shows.

The work's *effect* is an irreversible step, like sending an email. Work is *reported over* when its
caller is told so, which for an MCP client means only that its own wait has ended. Dask and Temporal
retry work by design, and a framework may document that a step runs again after an approval.
"Other findings" has what the tables do not show, with the names of the probe's scenarios and
triggers in brackets.

The "called" column shows how the stop was requested. An agent's "question" is its permission
prompt. A *sibling* is a parallel step of the same run, and a *daemon* is an orphaned child process
in its own session. An effect has *landed* once it has happened. A *receipt* is the work's output,
which shows that it has. A *polite* shutdown is a graceful one."""


def order(trial):
    setting = trial.setting
    is_a_fix = bool(setting.mends)
    place = setting.runtime not in STANDARD, setting.is_product, setting.runtime
    return *place, is_a_fix, setting.configuration


def write(path, lines):
    (ROOT / path).write_text("\n".join(lines) + "\n", "utf-8")


def main(folder):
    trials = sorted(read_trials(folder), key=order)
    if doubtful := [trial.rerun for trial in trials if trial.outcome == "inconclusive"]:
        sys.exit("\n".join(["These are inconclusive:", *doubtful]))
    cells = {}
    for (name, case), seen in sorted(steady_cells(trials).items()):
        cells.setdefault(name, {}).setdefault(seen, []).append(case)
    joined = {name: {seen: " ".join(it) for seen, it in row.items()} for name, row in cells.items()}
    write(EXPECTED_CELLS, [json.dumps(joined, indent=1)])

    published = [trial for trial in trials if trial.setting.configuration not in UNPUBLISHED]
    title, _, answer, *rest = markdown_of(published)
    write("docs/probe_results.md", [title, "", answer, "", ABOUT, *rest])
    write("docs/probe_setups.md", [SET_UPS, *set_ups_of(rows_of(published))])


if __name__ == "__main__":
    main(sys.argv[1])
