"""Write explorer.jpg: the explorer on the demo's light field.

python docs/screenshot.py       it needs Playwright, and chromium on PATH
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
SERVER = """import lfgraph
from lfgraph.scenes.motorcycle import motorcycle_light_field
lfgraph.explore(motorcycle_light_field(), "semantic").serve(0, browser=False)
"""
STATE = {"right.output": "full_disparity", "overlays": "map", "tab": "point", "point": "0.55,0.45"}


def screenshot(url):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1366, "height": 620})
        page.goto(f"{url}#{urlencode(STATE)}")
        expect(page.locator(".explorer")).to_have_attribute("aria-busy", "false", timeout=300_000)
        page.wait_for_timeout(2000)
        shown = {"x": 0, "y": 0, "width": 1366, "height": 574}
        page.screenshot(path=Path(__file__).with_name("explorer.jpg"), quality=88, clip=shown)


if __name__ == "__main__":
    with subprocess.Popen([sys.executable, "-c", SERVER], stdout=subprocess.PIPE, text=True) as own:
        try:
            screenshot(re.search(r"http\S+", own.stdout.readline())[0])
        finally:
            own.terminate()
