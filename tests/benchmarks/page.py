"""How long a report of 10,000 episodes takes to write and to open. Or, the README's picture."""

import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.browser import chromium, visiting
from support.episodes import ROOT

SUBJECTS = "cancel_all verify_conditional ack_as_terminal verify_then_delay_cancel optimal"


def famrun(line):
    command = [sys.executable, "-m", "famrun", *line.split()]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def measure(visit):
    for subject in SUBJECTS.split():
        famrun(f"run necessity_pending --policy {subject} --suite 1000 --out runs")
    written = seconds(famrun, "report runs --out r.html")
    print(f"written in {written:.1f} s, as {Path('r.html').stat().st_size / 2**20:.0f} MB")
    print(f"opened in {statistics.median(seconds(visit, 'r.html') for _ in range(5)):.2f} s")
    page = visit("r.html")
    assert page.inner_text("#count").startswith("10,000 episodes")
    print(f"filtered in {seconds(page.get_by_label('World').select_option, 'needed'):.2f} s")
    print(f"an episode in {seconds(page.locator('#list summary').first.click):.2f} s")


def picture(visit):
    famrun("run stop_order --policy ack_as_stopped --out runs")
    famrun("report runs --out r.html")
    page = visit("r.html#contract=one_job&world=ignores", {"width": 900, "height": 1000})
    page.click("#list summary")
    page.mouse.move(0, 0)
    page.evaluate("document.activeElement.blur()")
    page.locator("#list [open]").screenshot(path=ROOT / "docs" / "report.png")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        chromium() as browser,
        visiting(browser) as opener,
    ):
        (picture if "--picture" in sys.argv else measure)(opener)
