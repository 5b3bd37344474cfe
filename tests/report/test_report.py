"""The report, in a real browser."""

import shutil
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest
from browsers import HOSTILE, chromium, pixels_of, watched
from markdown_it import MarkdownIt
from pages import Page
from PIL import Image
from playwright.sync_api import expect
from scenes import cli, disc, load, save, write_rgbd_set

import lfgraph

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    with watched(browser.new_page(offline=True), "file:") as page:
        yield lambda path: (page.goto(f"file://{path}"), page)[1]


def names(page):
    return page.locator("article h3").all_inner_texts()


def test_a_run_with_masks(visit, client, tmp_path):
    scenes = write_rgbd_set(tmp_path / "set", 4, ["a", HOSTILE, "worst", "broken"])
    save(scenes / "GT/worst.png", np.roll(disc(2)[2], 40, axis=1))
    (scenes / "RGB/broken.png").write_bytes((scenes / "RGB/a.png").read_bytes()[:200])
    lfgraph.run_dataset("stereo", scenes, tmp_path / "run", keep=["depth"], client=client)
    page = visit(lfgraph.write_report({HOSTILE: tmp_path / "run"}, tmp_path / "report"))

    assert (names(page)[0], names(page)[-1]) == ("worst", "broken") and HOSTILE in names(page)
    assert "truncated" in page.locator(".error").first.inner_text()
    captions = page.locator("article").first.locator("figcaption").all_inner_texts()
    assert [captions[0], captions[1], captions[3]] == ["picture", "mask", "depth"]
    assert page.locator("td").first.inner_text() == HOSTILE
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("summary").all_inner_texts() == ["1 failed"]
    link = urlsplit(page.get_by_role("link", name="explore").first.get_attribute("href"))
    explorer = lfgraph.explore([f"Ours={tmp_path}/run"])
    linked = Page(explorer).go(dict(parse_qsl(link.fragment, keep_blank_values=True)))
    explorer.close()
    assert linked["right"]["title"] == "worst: saliency of Ours, as stored"
    assert f"S {linked.scores()['S']}" in captions[2]
    page.click("#order")
    assert names(page)[-2:] == ["worst", "broken"]
    for kind, magic in (("pdf", b"%PDF"), ("png", b"\x89PNG")):
        assert (tmp_path / f"report/report_pr_curve.{kind}").read_bytes().startswith(magic)


def test_without_masks_warnings_come_first(visit, client, rgbd, tmp_path):
    shutil.rmtree(rgbd / "GT")
    save(rgbd / "depth/s2.png", np.zeros((64, 80), np.uint8))
    lfgraph.run_dataset("multicue", rgbd, tmp_path / "run", client=client)
    page = visit(lfgraph.write_report(tmp_path / "run", tmp_path / "page.html"))
    first = page.locator(".warning").first.inner_text()
    assert names(page)[0] == "s2" and first.startswith("run: ") and "flat" in first
    page.select_option("#key", "confidence")
    records = lfgraph.open_run(tmp_path / "run").records
    assert names(page) == sorted(records, key=lambda name: records[name]["confidence"])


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
    page.reload()
    assert page.inner_text("#position") == "41–80 of 1000"
    page.focus("#previous")
    page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.id") == "previous" and names(page)[0] == "777"
    page.set_viewport_size({"width": 375, "height": 700})
    page.click("#next-below")
    assert page.inner_text("#position") == "41–80 of 1000"
    assert 0 <= page.locator("article").first.bounding_box()["y"] < 700

    # Closing the viewer returns to the scene that was seen last, and leaves no step to go back.
    page.locator("article button").last.click()
    page.click("#after")
    seen = page.inner_text("#title")
    page.click("#close")
    expect(page.get_by_role("heading", name=seen, exact=True, level=3)).to_be_in_viewport()
    assert page.inner_text("#position") == "81–120 of 1000"
    page.go_back()
    assert page.inner_text("#position") == "1–40 of 1000" and not page.is_visible("#viewer")
    for text in ("998", "998 ", "998.jpg", "RGB/998.PNG"):
        page.fill("#filter", text)
        assert names(page) == ["998"]


@pytest.fixture(scope="module")
def rivals(tmp_path_factory):
    """Eight scenes. `good` is off by 8 px on s3, and `mask` by 6 px or more on all; it lacks s7."""
    root = tmp_path_factory.mktemp("rivals")
    write_rgbd_set(root / "toys", 8)
    for seed in range(8):
        truth = disc(seed)[2]
        save(root / f"good/s{seed}.png", np.roll(truth, 8 * (seed == 3), axis=1))
        save(root / f"twin/s{seed}.png", np.roll(truth, 8 * (seed == 4), axis=1))
        if seed < 7:
            save(root / f"mask/s{seed}.png", np.roll(truth, 6 + seed, axis=1))
    methods = [root / name for name in ("good", "mask", "twin")]
    lfgraph.write_report(methods, root / "report", masks=root / "toys", pictures=root / "toys")
    return root


def canvas(page):
    page.wait_for_selector("#canvas[aria-busy=false]")
    return pixels_of(page.locator("#canvas"))


def test_tables_say_what_is_best_and_what_is_chance(visit, rivals):
    page = visit(rivals / "report/report.html")
    assert "toys" in page.title() and page.locator("th").all_inner_texts()[2:4] == ["S ↑", "MAE ↓"]
    rows = page.locator("table").first.locator("tr")
    assert rows.nth(1).locator("strong").count() + rows.nth(3).locator("strong").count() >= 9
    assert not rows.nth(2).locator("strong").count()
    for one, other, verdict in (("mask", "twin", "twin is better"), ("good", "twin", "be chance")):
        page.select_option("#one", label=one)
        page.select_option("#other", label=other)
        assert all(verdict in page.locator("#pair tr").nth(row).inner_text() for row in (1, 2))


def test_orders_by_score_and_by_gap_survive_back_and_reload(visit, rivals):
    page = visit(rivals / "report/report.html")
    assert names(page)[0] == "s3"  # and not s7, which only another method lacks
    captions = page.locator("article").first.locator("figcaption").all_inner_texts()
    assert captions[1] == "mask" and captions[3].startswith("mask: S 0.")
    page.select_option("#method", label="mask")
    assert names(page)[:2] == ["s7", "s6"]
    page.select_option("#method", label="good")
    page.select_option("#key", "mae")
    page.select_option("#versus", label="twin")
    page.click("#order")
    for step in (page.reload, page.go_back):
        assert (names(page)[0], names(page)[-1], page.inner_text("#order")) == (
            "s4",
            "s3",
            "Gains first",
        )
        step()
    assert (names(page)[0], page.inner_text("#order")) == ("s3", "Losses first")
    page.go_back()
    assert page.input_value("#versus") == "" and page.input_value("#key") == "mae"


def test_the_viewer_shows_false_and_missed_pixels_by_keyboard(visit, rivals):
    page = visit(rivals / "report/report.html")
    page.locator("article button").nth(2).focus()
    page.keyboard.press("Enter")
    shown, truth = canvas(page), disc(3)[2]
    assert shown.shape[1] >= 900 and (shown == (255, 230, 0)).all(axis=2).any()
    red, _, blue = np.moveaxis(np.array(Image.fromarray(shown).resize((80, 64)), int), 2, 0)
    found = np.roll(truth, 8, axis=1)
    assert np.median((red - blue)[found & ~truth]) > 100 < np.median((blue - red)[truth & ~found])
    assert f"missed: {100 * np.mean(truth & ~found):.1f}%" in page.inner_text("#legend")
    page.keyboard.press("Escape")
    page.wait_for_function("() => !location.hash.includes('scene')")
    assert page.evaluate("document.activeElement.firstChild.alt") == "Open good of s3"
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowRight")
    page.reload()
    assert page.inner_text("#title") == names(page)[1]


def test_views_and_intermediates_and_a_page_that_was_moved_alone(visit, run, out, small, tmp_path):
    lfgraph.save_scene(lfgraph.scene_from_arrays(views=small.views), tmp_path / "lf/a.zarr")
    run("multicue", tmp_path / "lf", keep=["contrast", "view_saliency"])
    page = visit(lfgraph.write_report(out, tmp_path / "report"))
    page.click("article button")
    canvas(page)
    choices = page.locator("#show option").all_inner_texts()
    assert {"contrast: depth", "view_saliency: last", "views"} <= {*choices}
    page.select_option("#show", "views")
    first = canvas(page)
    page.focus("#frame")
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#frame-name") == "view s=2, t=1" and (canvas(page) != first).any()

    page = visit(shutil.copy(tmp_path / "report/report.html", tmp_path))
    page.click("article button")
    assert canvas(page).std() > 10 and "thumbnails" in page.inner_text("#details")


def test_a_narrow_window(visit, rivals):
    page = visit(rivals / "report/report.html")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.evaluate("document.querySelector('.wide').scrollLeft = 500")
    assert page.locator("td").first.bounding_box()["x"] >= 0
    verdict = page.locator("#pair td").last.bounding_box()
    assert verdict["x"] + verdict["width"] <= 375
    lines_of_words = """cells => cells.flatMap(cell => [...cell.textContent.matchAll(/\\S+/g)]
      .map(word => {
        const range = new Range();
        range.setStart(cell.firstChild, word.index);
        range.setEnd(cell.firstChild, word.index + word[0].length);
        return range.getClientRects().length;
    }))"""
    assert max(page.locator("#pair :is(th, td)").evaluate_all(lines_of_words)) == 1
    page.click("article button")
    places = set()
    for _ in range(8):  # s7 lacks a map, and so has one more line
        canvas(page)
        places.add(str(page.locator("#after").bounding_box()))
        page.keyboard.press("ArrowRight")
    assert len(places) == 1


def test_wrong_pictures_are_refused_and_only_our_stale_files_go(rivals, tmp_path):
    write_rgbd_set(tmp_path / "other", 2, ["cat", "dog"])
    with pytest.raises(lfgraph.InputError, match="--pictures has cat"):
        lfgraph.write_report(rivals / "good", tmp_path, pictures=tmp_path / "other")
    lfgraph.write_report(rivals / "good", tmp_path)
    (tmp_path / "report_files/mine.js").write_text("mine")
    lfgraph.write_report(rivals / "mask", tmp_path)
    assert len(list((tmp_path / "report_files").glob("*.js"))) == 7 + 1


def test_the_figure(rivals, tmp_path):
    arguments = ["figure", rivals / "good", rivals / "twin", "--masks", rivals / "toys"]
    arguments += ["--pictures", rivals / "toys", "--out"]
    assert (
        "with s1, s4, s3"
        in cli(*arguments, tmp_path / "a.png", "--scenes=s1.png", "--gains=1", "--losses=1").stdout
    )
    assert cli(*arguments, tmp_path / "c.png", "--losses=5").stdout.endswith("with s3\n")
    last = load(tmp_path / "a.png")[-336:, :, 0]
    truth, cells = disc(3)[2], [last[:, 429 * column :][:, :420] for column in range(5)]
    for cell, expected in zip(
        cells[1:], (truth, truth, np.roll(truth, 8, axis=1), truth), strict=True
    ):
        assert np.mean((np.array(Image.fromarray(cell).resize((80, 64))) > 127) == expected) > 0.98
    assert not cli(*arguments, tmp_path / "a.pdf").exit_code
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    assert "unknown scene 's9'" in cli(*arguments, tmp_path / "b.pdf", "--scenes=s9").stderr


def test_a_map_is_shown_only_with_its_own_errors(visit, rivals):
    page = visit(rivals / "report/report.html")
    page.locator("article button").nth(2).click()  # the map of `good` on s3, where `twin` is right
    page.select_option("#show", label="map of twin")
    canvas(page)
    assert "missed: 0.0% of the picture (twin)" in page.inner_text("#legend")
    page.select_option("#errors", label="good")
    assert page.input_value("#show") == "map:good"


def test_the_best_two_are_compared_and_none_with_itself(visit, rivals):
    page = visit(rivals / "report/report.html")
    assert {page.input_value("#one"), page.input_value("#other")} == {"0", "2"}
    page.select_option("#one", page.input_value("#other"))
    page.select_option("#versus", label="twin")
    page.select_option("#method", label="twin")
    assert page.input_value("#one") != page.input_value("#other")
    assert page.input_value("#versus") == "" and page.locator("option:disabled").count() == 2


def test_search_finds_the_exact_name_first_and_a_set_by_its_name(visit, tmp_path):
    for folder, numbers in (("indoor", [15, 25]), ("outdoor", [5, 51])):
        for number in numbers:
            save(tmp_path / f"{folder}/GT/{number}.png", disc(0)[2])
            save(tmp_path / f"m/{number}.png", np.roll(disc(0)[2], number // 5))
    masks = [tmp_path / "indoor/GT", tmp_path / "outdoor/GT"]
    page = visit(lfgraph.write_report(tmp_path / "m", tmp_path / "report", masks=masks))
    assert names(page)[-1] == "5"
    page.fill("#filter", "5")
    assert names(page) == ["5", "51", "25", "15"]
    page.fill("#filter", "Indoor")
    assert names(page) == ["25", "15"] and page.locator(".set").first.inner_text() == "indoor"


def test_an_unreadable_map_fails_the_command_and_nothing_unreached_is_best(visit, tmp_path):
    for name in ("absent", "broken", "fine"):
        save(tmp_path / f"GT/{name}.png", disc(0)[2])
    for path in ("a/broken", "a/fine", "b/broken", "b/fine"):
        save(tmp_path / f"{path}.png", ~disc(0)[2])
    (tmp_path / "b/broken.png").write_bytes(b"no picture")
    maps = [tmp_path / "a", tmp_path / "b", "--masks", tmp_path / "GT"]
    result = cli("report", *maps, "--out", tmp_path / "report")
    assert result.exit_code == 1 and "broken.png" in result.stderr
    page = visit(tmp_path / "report/report.html")
    assert names(page)[-1] == "absent" and page.get_by_text("not reached").count() == 2
    assert "not reached" not in page.locator("strong").all_inner_texts()


def test_a_score_is_rounded_once(visit, tmp_path):
    mask = np.arange(100 * 100).reshape(100, 100) < 5000
    levels = np.where(mask, 255, 0).astype(np.uint8)
    levels[-1, :15] = 254  # an MAE of 0.001494, which 0.0015 would round up
    save(tmp_path / "GT/a.png", mask), save(tmp_path / "m/a.png", levels)
    page = visit(lfgraph.write_report(tmp_path / "m", tmp_path, masks=tmp_path / "GT"))
    page.select_option("#key", "mae")
    assert page.locator("article figcaption").last.inner_text() == "m: MAE 0.001"


def test_names_stay_text_in_markdown(rivals, tmp_path):
    shutil.copytree(rivals / "good", tmp_path / "<img src=x> [a](b)")
    printed = cli("eval", tmp_path / "<img src=x> [a](b)", "--masks", rivals / "toys").stdout
    html = MarkdownIt().enable("table").render(printed)
    assert "<td>&lt;img src=x&gt; [a](b)</td>" in html
