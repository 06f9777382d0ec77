"""What a point of `cancel_anywhere` costs, beside one more run of the same test by pytest.

A point's cost is all the time that the test takes beyond one plain run, divided by its points. So
it includes a share of the last run, and of the control's bookkeeping. Times are medians.
"""

import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import pytest
from tabulate import tabulate

PLUGINS = ["famrun_cancel_anywhere.plugin", "anyio.pytest_plugin", "pytest_asyncio.plugin"]

# pytest lists the files of each distribution that has a plugin, and then imports the plugin.
START_UP = """
import importlib.metadata, time, pytest
famrun = importlib.metadata.distribution("famrun")
began = time.perf_counter()
[str(file) for file in famrun.files]
import famrun_cancel_anywhere.plugin
print(time.perf_counter() - began)
"""


class Stopwatch:
    def __init__(self):
        self.seconds = defaultdict(list)
        self.points = {}

    def pytest_collection_modifyitems(self, items):
        """Keep a test's two forms together, so that both meet the same load on the machine."""
        items.sort(key=lambda item: item.originalname)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item):
        self.name = item.originalname.removeprefix("test_").replace("_", " ")
        began = time.perf_counter()
        result = yield
        self.seconds[self.name, "Swept" in item.cls.__name__].append(time.perf_counter() - began)
        return result

    def pytest_runtest_logreport(self, report):
        if summary := getattr(report, "cancel_anywhere_summary", None):
            self.points[self.name] = summary["counts"]["tried"]


def main():
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    stopwatch = Stopwatch()
    arguments = [str(Path(__file__).with_name("subjects.py")), "-q", "-c", os.devnull]
    arguments += [
        "--noconftest",
        "-pno:cacheprovider",
        *(f"-p{name}" for name in PLUGINS),
        *sys.argv[1:],
    ]
    if pytest.main(arguments, plugins=[stopwatch]) != 0:
        sys.exit("A subject failed, so its time would mean nothing.")
    rows = []
    for name, points in stopwatch.points.items():
        plain = statistics.median(stopwatch.seconds[name, False])
        swept = statistics.median(stopwatch.seconds[name, True])
        point = (swept - plain) / points
        rows.append([name, points, swept * 1000, plain * 1000, point * 1000, point / plain])
    headers = ["test", "points", "whole test, ms", "plain run, ms", "a point, ms", "ratio"]
    print(tabulate(rows, headers, floatfmt=".2f"))
    starts = [float(subprocess.check_output([sys.executable, "-c", START_UP])) for _ in range(15)]
    print(f"\nA suite that does not use it pays {statistics.median(starts) * 1000:.1f} ms.")


if __name__ == "__main__":
    main()
