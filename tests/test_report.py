"""The report, in a real browser."""

import shutil

import numpy as np
import pytest
from scenes import disc, save, write_rgbd_set

import lfgraph

HOSTILE = "<img src=x onerror=alert(1)> $\\frac$ {{ 1 }} <!--<script>"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def visit(browser):
    page, trouble = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))
    yield lambda path: (page.goto(f"file://{path}"), page)[1]
    page.close()
    assert not trouble


def names(page):
    return page.locator("article h3").all_inner_texts()


def test_a_run_with_masks(visit, client, tmp_path):
    scenes = write_rgbd_set(tmp_path / "set", 4, ["a", HOSTILE, "worst", "broken"])
    save(scenes / "GT/worst.png", np.roll(disc(2)[2], 40, axis=1))
    (scenes / "RGB/broken.png").write_bytes((scenes / "RGB/a.png").read_bytes()[:200])
    lfgraph.run_dataset("stereo", scenes, tmp_path / "run", keep=["depth"], client=client)
    page = visit(lfgraph.write_report({HOSTILE: tmp_path / "run"}, tmp_path / "report"))

    assert names(page)[:2] == ["broken", "worst"] and HOSTILE in names(page)
    assert "truncated" in page.locator(".error").inner_text()
    captions = page.locator("article").last.locator("figcaption").all_inner_texts()
    assert [captions[0], captions[1], captions[3]] == ["picture", "mask", "depth"]
    assert page.locator("td").first.inner_text() == HOSTILE
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    page.click("#order")
    assert names(page)[-2:] == ["worst", "broken"]
    for kind, magic in (("pdf", b"%PDF"), ("png", b"\x89PNG")):
        assert (tmp_path / f"report/report_pr_curve.{kind}").read_bytes().startswith(magic)


def test_without_masks_warnings_come_first(visit, client, rgbd, tmp_path):
    shutil.rmtree(rgbd / "GT")
    save(rgbd / "depth/s2.png", np.zeros((64, 80), np.uint8))
    lfgraph.run_dataset("multicue", rgbd, tmp_path / "run", client=client)
    page = visit(lfgraph.write_report(tmp_path / "run", tmp_path / "page.html"))
    assert names(page)[0] == "s2" and "flat" in page.locator(".warning").first.inner_text()


def test_a_thousand_scenes_are_paged_and_searched(visit, tmp_path):
    mask = disc(0, (16, 20))[2]
    for index in range(1000):
        (
            save(tmp_path / f"GT/{index}.png", mask),
            save(tmp_path / f"m/{index}.png", mask ^ (index == 777)),
        )
    page = visit(lfgraph.write_report(tmp_path / "m", tmp_path, masks=tmp_path / "GT"))
    assert len(names(page)) == 40 and names(page)[0] == "777"
    page.click("#next")
    assert page.inner_text("#position") == "41–80 of 1000"
    page.fill("#filter", "998")
    assert names(page) == ["998"]
