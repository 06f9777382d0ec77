from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.browser import DESK, PHONE, flaws, text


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
def test_a_sweep_as_a_heat_map(visit, cli, axes, cells):
    cli("sweep", "necessity_pending", *(f"--grid={axis}" for axis in axes), "--out=map.html")
    assert cells in text(visit("map.html").locator("table"))


@pytest.mark.parametrize(
    ("prior", "cell", "exact"),
    [
        ("1/3", "C 53/30", "53/30 (about 1.767)"),
        ("1/7919", "C ≈0.101", "7969/79190 (about 0.1006)"),
    ],
)
def test_a_cell_gives_its_point_and_its_exact_value(visit, cli, prior, cell, exact):
    axes = ["--grid=commit_tick=4..5", "--grid=deadline=5..6", f"--prior=needed={prior}"]
    cli("sweep", "necessity_pending", *axes, "--out=map.html")
    page = visit("map.html")
    page.locator("td").nth(3).click()
    page.keyboard.press("ArrowUp")
    assert text(page.locator("td:focus")) == cell
    assert text(page.locator("#cell")) == (
        f"At commit_tick 4, deadline 6: the optimum is exactly {exact}, "
        "and the best first action is cancel_transfer."
    )


def test_a_large_map_keeps_its_axes_in_view(visit, cli):
    axes = ["--grid=commit_tick=3..42", "--grid=deadline=3..42", "--set=max_calls=3", "--jobs=1"]
    cli("sweep", "necessity_pending", *axes, "--out=map.html")
    for viewport, scheme in ((PHONE, "dark"), (DESK, "light")):
        page = visit("map.html", viewport, scheme)
        assert flaws(page) == []
        page.locator("td").last.click()
        for shown in ("thead th:last-child", "thead th:first-child", "tr:last-child [scope=row]"):
            expect(page.locator(shown)).to_be_in_viewport(ratio=0.9)
        expect(page.locator("#cell")).to_be_in_viewport()
        expect(page.locator("td").first).not_to_be_in_viewport()


def test_a_heat_map_of_three_axes_is_refused_at_once(cli):
    axes = ["--grid=deadline=5", "--grid=commit_tick=5", "--grid=max_calls=8"]
    refusal = cli("sweep", "necessity_pending", *axes, "--out=m.html", status=2)
    assert "one or two axes" in refusal.stderr
    assert list(Path().iterdir()) == []
