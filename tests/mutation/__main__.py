"""Mutation testing of the simulators, the verifiers, the solver and replay.

Each mutant is one small change to one module, made in memory. It is killed if a quick test fails or
hangs. A survivor must be listed in survivors.txt, with the reason that it changes no result.
"""

import argparse
import sys
from pathlib import Path

from mutants import mutants
from trials import survivors

ROOT = Path(__file__).resolve().parents[2]

# The modules to change, as a folder and names in it, and the tests that should notice.
TARGETS = [
    ("plugins/necessity_pending/*", "simulator verifier", "necessity_pending core/scoring"),
    ("plugins/stop_order/*", "rules simulator verifier", "stop_order"),
    (
        "plugins/transition_sidecar/*",
        "simulator schedule worlds roots",
        "transition_sidecar/test_simulator.py",
    ),
    (
        "plugins/transition_sidecar/*/verifier",
        "*",
        "transition_sidecar/verifier transition_sidecar/audit",
    ),
    ("plugins/transition_sidecar/*/audit", "*", "transition_sidecar/audit"),
    (
        "core/famrun",
        "records/replay records/lines common/chain spec/record",
        "core/records core/spec core/common core/episodes/test_episode.py core/test_api.py "
        "core/framings/test_framings.py",
    ),
    (
        "core/famrun/solver",
        "walk search by_worlds by_parts tables shares prices informed",
        "core/solver necessity_pending/test_expected_values.py stop_order/test_expected_values.py",
    ),
    (
        "core/famrun/solver",
        "regret",
        "core/solver core/scoring/test_claims.py core/framings/test_withheld.py stop_order",
    ),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__, fromfile_prefix_chars="@")
    parser.add_argument(
        "parts", nargs="*", help="try only the mutants with one of these in their name"
    )
    parts = parser.parse_args().parts or [""]
    lines = Path(__file__).with_name("survivors.txt").read_text("utf-8").splitlines()
    listed = {line for line in lines if line and not line.startswith("#")}
    tried, survived = 0, set()
    for folder, names, tests in TARGETS:
        paths = [
            path for name in names.split() for path in sorted(ROOT.glob(f"{folder}/{name}.py"))
        ]
        chosen = [each for path in paths for each in mutants(path) if _has(each.name, parts)]
        if not chosen:
            continue
        print(f"# {len(chosen)} mutants of {folder}: {names}", flush=True)
        tried += len(chosen)
        for name in survivors(chosen, tests.split()):
            survived.add(name)
            if name not in listed:
                print(name, flush=True)
    stale = sorted(name for name in listed - survived if _has(name, parts))
    for name in stale:
        print(f"# Listed, but no survivor: {name}")
    unexplained = survived - listed
    print(f"# {tried} mutants, {len(survived)} survivors, {len(unexplained)} not listed")
    sys.exit(bool(unexplained or stale))


def _has(name, parts):
    return any(part in name for part in parts)


if __name__ == "__main__":
    main()
