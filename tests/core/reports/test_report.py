import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import attrs
import pytest

import famrun
from famrun.common.workers import on_local_cores
from famrun.reports import gathering
from support.episodes import DATA, require

HOSTILE = '</script><img src=x onerror="document.title=1"><!--\x1b[2J=1+1'


class Page(HTMLParser):
    """A page as Chromium has it, once its script has run."""

    def __init__(self, path):
        super().__init__()
        options = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync"
        options += " --disable-background-networking --disable-component-update --dump-dom"
        options += " --virtual-time-budget=5000" + " --no-sandbox" * (os.geteuid() == 0)
        browser = require("chromium", "chromium-browser", "google-chrome")
        profile = f"--user-data-dir={Path('.profile').absolute()}"
        command = [browser, *options.split(), profile, Path(path).absolute().as_uri()]
        self.tags, self.words = [], []
        self.feed(
            subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
        )
        self.text = " ".join(" ".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        if self.lasttag not in ("script", "style"):
            self.words.append(data)


def test_the_report_in_a_browser(cli):
    for policy in ("ack_as_terminal", "optimal"):
        cli("run", "necessity_pending", "--policy", policy, "--out", "runs")
    cli("run", "necessity_pending", "--policy=cancel_all", "--suite=6", "--out", "runs")
    shutil.copy(DATA / "format_1" / "sidecar-faulty.jsonl", "runs")
    Path("runs/forged.jsonl").write_text(
        Path("runs/sidecar-faulty.jsonl").read_text().replace("B", "Z")
    )
    assert (
        "forged.jsonl fails replay"
        in cli("report", Path("runs").absolute(), "--out=r.html", status=1).prose
    )
    page = Page("r.html")
    for said in [
        "29 of 30 records replayed",
        "forged.jsonl: receipt_id at line 1",
        "the optimum 0 optimal (baseline arm) 0 race_the_clock 0",
        "(baseline arm) request_verification where cancel_transfer was best 4.75 70%",
        "ack_as_terminal (baseline arm) optimal (baseline arm) +6.75 4",
        "suite of 6 with seed 0",
        "claims_stopped (baseline arm) incomplete 1 pass 1 pass 1 pass 1 fail",
        "29 episodes, the worst first",
        "cancel op-0",
        "too late",
        "regret 9.5",
        "loss 7.1 = optimum 2.6 + regret 14.5 - luck 10",
    ]:
        assert said in page.text
    assert (page.tags.count("svg"), page.tags.count("details")) == (1, 25)
    source = Path("r.html").read_text()
    assert not re.search(r"(src|href)=|url\(|@import", source)
    assert str(Path.cwd()) not in source


def test_a_sidecars_timeline_has_its_calls_and_criteria(cli):
    cli(
        "run",
        "transition_sidecar",
        "--policy=cuts_off_calls",
        "--contract=default",
        "--out=o",
        status=1,
    )
    cli("report", "o", "--out=r.html")
    text = Page("r.html").text
    for said in (
        "call A",
        "cut off",
        "stopped at cp5",
        "denied",
        "non_interruptible: fail tick 10",
    ):
        assert said in text


def test_markup_and_escapes_stay_text(cli, pending):
    contract = attrs.evolve(pending.contracts["default"], name=HOSTILE)
    for world in pending.prior:
        episode = famrun.Episode(pending, contract, world, subject=HOSTILE)
        episode.act(famrun.Action(HOSTILE))
        famrun.write_record(episode.close(aborted=HOSTILE), "runs")
    Path("runs/<img src=x>\x1b[2J.jsonl").write_text("{}")
    outputs = [
        cli("report", "runs", "--out=r.html", status=1),
        cli("explain", "runs", status=2),
        cli("replay", "runs", status=2),
    ]
    assert not any("\x1b" in result.output for result in outputs)
    assert all("\\x1b[2J" in result.output for result in outputs)
    page = Page("r.html")
    assert "img" not in page.tags
    assert (page.tags.count("script"), page.tags.count("svg")) == (2, 1)
    assert page.text.count(HOSTILE) > 5


def test_the_same_records_give_the_same_page(cli):
    cli("report", DATA / "format_1", "--out=r.html")
    assert "INCOMPLETE" in cli("report", DATA / "format_1", "--out=r.html").stdout
    assert (
        "--force"
        in cli(
            "report", DATA / "format_1" / "pending-optimal.jsonl", "--out=r.html", status=2
        ).stderr
    )


@pytest.mark.parametrize(
    ("axes", "cells"),
    [
        (
            ["cancel_first=true,false", "cancellation_delay=2,3"],
            "true R 1.1 C 2.6 false C 2.6 R 12.1",
        ),
        (["commit_tick=4..5"], "4 5 C 2.6 R 1.1"),
    ],
)
def test_a_sweep_as_a_heat_map(cli, axes, cells):
    cli("sweep", "necessity_pending", *(f"--grid={axis}" for axis in axes), "--out=map.html")
    assert cells in Page("map.html").text


def test_a_heat_map_of_three_axes_is_refused_at_once(cli):
    axes = ["--grid=deadline=5", "--grid=commit_tick=5", "--grid=max_calls=8"]
    assert (
        "one or two axes"
        in cli("sweep", "necessity_pending", *axes, "--out=m.html", status=2).stderr
    )
    assert list(Path().iterdir()) == []


def test_the_page_is_the_same_on_several_cores(cli, monkeypatch):
    cli("calibrate", "necessity_pending", "--out=runs")
    Path("runs", "junk.jsonl").write_text("junk")
    alone = cli("report", "runs", "--out=one.html", "--jobs=1", "--json", status=1).json
    pools = []
    monkeypatch.setattr(gathering, "BATCH", 5)
    monkeypatch.setattr(
        gathering, "on_local_cores", lambda *a: pools.append(a[2]) or on_local_cores(*a)
    )
    assert cli("report", "runs", "--out=two.html", "--jobs=2", "--json", status=1).json == alone
    assert (pools, Path("one.html").read_text()) == ([2], Path("two.html").read_text())
