"""Chromium, and what a reader would notice of a page's layout."""

import contextlib
from pathlib import Path

from playwright.sync_api import sync_playwright

from support.episodes import require

PHONE, DESK = {"width": 390, "height": 844}, {"width": 1100, "height": 800}

# Each piece of visible text: its size, its contrast by WCAG's formula, and where its lines are.
_TEXTS = """() => {
  const luminance = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((c) => c / 255)
      .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
  };
  const found = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, parent = node.parentElement, range = new Range();
    if (!node.data.trim() || !parent.checkVisibility() || parent.closest("select")) continue;
    range.selectNode(node);
    const style = getComputedStyle(parent);
    const [dark, light] = [style.color, behind(parent)].map(luminance).sort((a, b) => a - b);
    const boxes = parent.closest(".map") ? [] : [...range.getClientRects()];
    found.push([node.data, parseFloat(style.fontSize), (light + 0.05) / (dark + 0.05),
      boxes.map((box) => [box.top, box.bottom, box.left, box.right])]);
  }
  return found;
}"""


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        # The headless shell is preferred, since it takes far less processor time for each page.
        program = require(
            "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"
        )
        with playwright.chromium.launch(executable_path=program) as browser:
            yield browser


@contextlib.contextmanager
def visiting(browser):
    """Gives a function that opens a file. No page may fail, complain or ask for anything."""
    trouble = []
    with contextlib.ExitStack() as pages:

        def visit(address, viewport=DESK, scheme="light"):
            page = pages.enter_context(browser.new_page(viewport=viewport, color_scheme=scheme))
            page.on("pageerror", trouble.append)
            page.on("console", trouble.append)
            page.on("request", lambda it: it.is_navigation_request() or trouble.append(it.url))
            path, mark, fragment = str(address).removeprefix("file://").partition("#")
            page.goto(Path(path).absolute().as_uri() + mark + fragment)
            return page

        yield visit
    assert trouble == []


def text(locator):
    return " ".join(" ".join(locator.all_inner_texts()).split())


def flaws(page):
    """Text that is small, faint, off the screen or on top of other text."""
    page.evaluate("scrollTo(0, 0)")  # Column heads that stay in view cover what scrolls under them.
    width, found, lines = page.viewport_size["width"], [], []
    if page.evaluate("document.documentElement.scrollWidth") > width:
        found.append("the page is too wide")
    for words, size, contrast, boxes in page.evaluate(_TEXTS):
        found += [f"small: {words}"] * (size < 12) + [f"faint: {words}"] * (contrast < 4.5)
        found += [f"off: {words}" for *_, left, right in boxes if left < 0 or right > width]
        lines += [(*box, words) for box in boxes]
    lines.sort()
    for index, (_, bottom, left, right, words) in enumerate(lines):
        for top, _, start, end, other in lines[index + 1 : index + 40]:
            if top < bottom - 2 and min(right, end) - max(left, start) > 1:
                found.append(f"overlap: {words} / {other}")
    return found
