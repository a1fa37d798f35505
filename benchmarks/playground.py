"""How often the playground redraws in a real browser, and how soon it answers a change of architecture.

The command runs in a process of its own with an empty code cache, so every change is compiled. An answer is timed
from the click until the new network has been drawn after its first epoch.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, sync_playwright

from benchmarks import machine, markdown

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
REDRAWS = """seconds => new Promise(resolve => {
    let count = 0;
    new MutationObserver(() => count++).observe(document.getElementById("epoch"), { childList: true });
    setTimeout(() => resolve(count / seconds), 1000 * seconds);
})"""
ANSWER = """id => new Promise(resolve => {
    const text = id => document.getElementById(id).textContent, before = text("parameters"), start = performance.now();
    const observer = new MutationObserver(() => {
        if (text("parameters") === before || text("epoch") === "0") return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - start) / 1000)));
    });
    observer.observe(document.getElementById("epoch"), { childList: true });
    document.getElementById(id).click();
})"""
# The buttons that lead to each network from the first.
GROWTH = {
    "2 layers of 8, the default": [],
    "3 layers of 16": [*["more-1"] * 8, *["more-2"] * 8, "add-layer"],
    "6 layers of 16, the largest": [*["more-1"] * 8, *["more-2"] * 8, *["add-layer"] * 4],
}


@contextmanager
def playground() -> Iterator[str]:
    command = [sys.executable, "-m", "ranvier", "playground", "--no-browser", "--port", "0"]
    with (
        tempfile.TemporaryDirectory() as cache,
        subprocess.Popen(command, env=os.environ | {"RANVIER_CACHE_DIR": cache}, stdout=subprocess.PIPE) as process,
    ):
        try:
            yield process.stdout.readline().decode()
        finally:
            process.terminate()


def measure(page: Page, url: str, clicks: list[str], seconds: float) -> list[str]:
    page.goto(url)
    for button in clicks:
        page.click(f"#{button}")
    page.click("#play")
    page.wait_for_function("() => parseInt(document.getElementById('epoch').textContent) > 5")
    redraws = page.evaluate(REDRAWS, seconds)
    answers = [page.evaluate(ANSWER, button) for button in ["fewer-2", "fewer-1"] * 3]
    page.click("#play")
    return [f"{redraws:.0f}", f"{statistics.median(answers):.2f}", f"{max(answers):.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.playground", description=__doc__)
    parser.add_argument("--seconds", type=float, default=4, help="of counting redraws (default: %(default)s)")
    parser.add_argument("--browser", default=shutil.which("chromium"), help="the path of Chromium or Chrome")
    arguments = parser.parse_args()
    rows = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=arguments.browser, args=QUIET)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        for name, clicks in GROWTH.items():
            with playground() as url:
                rows.append([name, *measure(page, url, clicks, arguments.seconds)])
    print(machine.describe(), end="\n\n")
    print(markdown.table(["Network", "Redraws a second", "Median answer, s", "Slowest of 6, s"], rows))


if __name__ == "__main__":
    main()
