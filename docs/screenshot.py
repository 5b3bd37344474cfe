"""Write explorer.jpg: the explorer on a rendered light field.

python docs/screenshot.py       it needs the extra `explore`, Playwright, and chromium on PATH
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

import lfgraph

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def screenshot(url):
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1160, "height": 900})
        page.goto(url)
        expect(page.locator(".scores table")).to_be_visible()
        menu = page.get_by_label("Output on the right")
        option = menu.locator("option", has_text=re.compile("^contrast —"))
        menu.select_option(label=option.text_content())
        page.get_by_label("map", exact=True).check()
        page.get_by_label("depth", exact=True).fill("0.4")
        page.keyboard.press("Enter")
        expect(page.locator(".scores tr").first.locator("td")).to_have_count(3)
        page.locator(".left canvas").click(position={"x": 150, "y": 250})
        expect(page.locator(".cut canvas").last).to_be_visible()
        page.wait_for_timeout(2000)
        page.screenshot(path=Path(__file__).with_name("explorer.jpg"), quality=88, full_page=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for seed in (0, 1, 2):
            scene = lfgraph.demo_scene(side=400, objects=2, seed=seed)
            lfgraph.save_scene(scene, f"{folder}/scene{seed}.zarr")
        command = [sys.executable, "-m", "lfgraph", "explore", folder, "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                screenshot(re.search(r"http\S+", server.stdout.readline())[0])
            finally:
                server.terminate()
