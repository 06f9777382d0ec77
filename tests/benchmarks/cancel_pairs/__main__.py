"""Three tools against real cancellation bugs, each in the release before its fix and after.

The tools are cancel_anywhere, cancellens, and up to 100 cancels after a seeded random delay. All
run the same case. Where cancel_anywhere has a built-in check for the bug, the others get it as an
assertion. A tool has found a bug if it fails the old release for it. A failure of the new release
is a false alarm, unless it is another bug and a script in `reproductions` shows it with no tool.

It needs pip, pytest-asyncio, cancellens, Redis and PostgreSQL.
"""

import argparse
import contextlib

import tables
from pairs import PAIRS
from releases import install
from running import TOOLS, Release, reproduce, run
from scoring import score
from servers import SERVERS


def measure(pair):
    folders = install(pair, pair.old), install(pair, pair.new)
    with SERVERS[pair.server]() if pair.server else contextlib.nullcontext(0) as port:
        releases = [Release(pair, folder, port) for folder in folders]
        reproduced = reproduce(releases[1])
        for tool in TOOLS:
            old, new = (run(tool, release) for release in releases)
            yield tables.Row(pair, tool, old, new, score(pair, old, new, reproduced))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PAIR", help=f"any of {', '.join(PAIRS)}")
    names = parser.parse_args().names or PAIRS
    for name in names:
        if name not in PAIRS:
            parser.error(f"There is no pair {name!r}. --help lists them.")
    rows = []
    for name in names:
        measured = list(measure(PAIRS[name]))
        print(tables.of_pair(measured), end="\n\n", flush=True)
        rows += measured
    print(tables.totals(rows))


main()
