"""Running pytest on tests that use `cancel_anywhere`, and reading what it reported."""

import os
import re
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

CASES = Path(__file__).parents[1] / "cancel_anywhere" / "cases"

# Other installed plugins are slow to import, and would decide what these tests see.
PLUGINS = ("famrun_cancel_anywhere.plugin", "anyio.pytest_plugin")


@dataclass
class Result:
    outcome: str
    message: str
    text: str
    seconds: float
    properties: dict

    @property
    def findings(self):
        """The findings that the report's headlines name, each with its package if it has one."""
        headlines = re.findall(
            r"^(?:E +)?\S+:\d+: (the test fails|\w+)(?: in (\w+))?(?: after a cancel|: your)",
            self.text,
            re.M,
        )
        return {f"{kind}:{package}" if package else kind for kind, package in headlines}

    @property
    def prose(self):
        return " ".join(self.text.split())


@dataclass
class Session:
    status: int
    output: str
    results: dict

    @property
    def only(self):
        [result] = self.results.values()
        return result

    @property
    def prose(self):
        return " ".join(self.output.split())


def run_pytest(folder, *args, plugins=(), stdin="", python=(), env=None):
    with tempfile.TemporaryDirectory() as scratch:
        xml = Path(scratch, "junit.xml")
        done = subprocess.run(
            [sys.executable, *python, "-m", "pytest", "-c", os.devnull, "--rootdir", folder]
            + [f"-p{plugin}" for plugin in (*PLUGINS, *plugins)]
            + ["-o", f"cache_dir={Path(folder, '.cache') if folder != CASES else scratch}"]
            + [
                "--confcutdir",
                folder,
                "--basetemp",
                Path(scratch, "tmp"),
                "--junitxml",
                xml,
                *args,
            ],
            cwd=folder,
            env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "CI": ""} | (env or {}),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=200,
        )
        cases = ElementTree.parse(xml).iter("testcase") if xml.exists() else []
        results = {case.get("name"): _result(case) for case in cases}
    return Session(done.returncode, done.stdout + done.stderr, results)


def _result(case):
    seconds = float(case.get("time", 0))
    properties = {node.get("name"): node.get("value") for node in case.iter("property")}
    for outcome in ("failure", "error", "skipped"):
        if (node := case.find(outcome)) is not None:
            return Result(outcome, node.get("message"), node.text or "", seconds, properties)
    return Result("passed", "", "", seconds, properties)


def write(folder, **sources):
    for name, text in sources.items():
        Path(folder, f"{name}.py").write_text(textwrap.dedent(text), "utf-8")
