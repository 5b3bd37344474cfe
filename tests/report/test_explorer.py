"""The explorer: the command in a real browser, and `explore` in a real Jupyter server."""

import json
import os
import random
import re
import secrets
import shlex
import signal
import socket
import stat
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import cv2
import nbformat
import numpy as np
import psutil
import pytest
from browsers import HOSTILE, chromium, pixels_of, watched
from playwright.sync_api import expect
from scenes import (
    COMMAND,
    cli,
    disc,
    free_port,
    load,
    save,
    wait_until,
    write_rgbd_set,
    write_views,
)

from lfgraph.scenes.rendering import render

pytestmark = pytest.mark.browser
expect.set_options(timeout=90_000)

GRAPH = """
import numpy as np
import lfgraph
from lfgraph.nodes.object_location import enlarged

@lfgraph.node(pure=True)
def redness(all_focus, *, gain: float = 1.0):
    '''The red <b>channel</b>.'''
    return gain * all_focus[..., 0]

@lfgraph.node(pure=True)
def faulty(all_focus):
    raise ValueError("<img src=x onerror=alert(1)>")

@lfgraph.node(pure=True)
def cut(redness, weights, *, level: float = 150.0, shift: int = 0):
    return np.roll(np.clip((redness - level) / 20, 0, 1), shift + round(9 * weights[1]) - 3, axis=1)

def graph():
    mine = lfgraph.graphs.multicue().add(redness, faulty, cut)
    return mine.replace("saliency", lfgraph.wire(enlarged, values="cut"))
"""
FIELD = render(side=64, grid=3)


@contextmanager
def started(*command, **options):
    with subprocess.Popen(
        [*map(str, command)], stdout=subprocess.PIPE, text=True, **options
    ) as own:
        try:
            yield own
        finally:
            own.terminate()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("explored")
    write_rgbd_set(root / "rgbd", 5, ["a", "b", "flat", HOSTILE, "broken"])
    (root / "rgbd/RGB/broken.png").write_bytes((root / "rgbd/RGB/a.png").read_bytes()[:200])
    save(root / "rgbd/depth/flat.png", np.zeros((64, 80), np.uint8))
    save(root / "rgbd/GT/b.png", np.roll(disc(1)[2], 6, axis=1))
    write_views(root / "field", FIELD.views)
    (root / "mine.py").write_text(GRAPH)
    # A browser that notes its command line, and never exits.
    (root / "browser").write_text(f'#!/bin/sh\necho "$@" > {root}/opened\nexec cat\n')
    (root / "browser").chmod(0o700)
    return root


@pytest.fixture(scope="module")
def server(folder):
    options = ["--graph", f"{folder}/mine.py:graph", "--sweep", "redness.gain=1,1.1", "--port", 0]
    command = [*COMMAND, "explore", folder / "rgbd", folder / "field", *options]
    env = os.environ | {"BROWSER": str(folder / "browser")}
    with started(*command, env=env, stdin=subprocess.PIPE) as process:
        yield process, re.search(r"http\S+", process.stdout.readline())[0]


@pytest.fixture(scope="module")
def context(browser):
    options = {"permissions": ["clipboard-read", "clipboard-write"]}
    with browser.new_context(viewport={"width": 1366, "height": 680}, **options) as context:
        context.set_default_timeout(90_000)
        yield context


@pytest.fixture
def tab(context, server):
    with watched(context.new_page(), server[1].partition("?")[0]) as page:
        page.goto(f"{server[1]}#scene=a")
        yield settled(page)


def settled(page):
    expect(page.locator(".explorer")).to_have_attribute("aria-busy", "false")
    expect(page.locator("main .stale:visible")).to_have_count(0)
    return page


def choose(page, **menus):
    labels = {"scene": "Scene", "node": "Parameters of", "method": "Method on the left"}
    for name, value in menus.items():
        page.get_by_label(labels.get(name, f"Output on the {name}"), exact=True).select_option(
            value
        )
        settled(page)


def field(page, node, parameter):
    choose(page, node=node)
    return page.get_by_label(parameter, exact=True)


def enter(page, node, parameter, value):
    field(page, node, parameter).fill(value)
    page.keyboard.press("Enter")
    settled(page)


def copy(page, kind):
    (button := page.get_by_role("button", name=f"Copy as {kind}")).click()
    expect(button).to_have_class("done")
    return page.evaluate("navigator.clipboard.readText()")


def scores(page, side="right"):
    rows = page.get_by_role("region", name=side).locator(".scores tr")
    return dict(zip(*(rows.nth(at).locator("*").all_inner_texts() for at in (0, 1)), strict=True))


def point_at(page, side, x, y, shape=(64, 80)):
    """The screen's position of a pixel, at no zoom."""
    box = page.locator(f".{side} canvas").bounding_box()
    scale = min(box["width"] / shape[1], box["height"] / shape[0])
    return (
        box["x"] + box["width"] / 2 + (x + 0.5 - shape[1] / 2) * scale,
        box["y"] + box["height"] / 2 + (y + 0.5 - shape[0] / 2) * scale,
    )


def slider(page, side, dim):
    return page.get_by_role("region", name=side).get_by_role("slider", name=dim, exact=True)


def test_copied_options_give_the_scores_that_are_shown(tab, folder, client, tmp_path):
    chance = random.Random(0)

    def either_side():
        return chance.choice(["left", "right"])

    def type_in(node, parameter, *values):
        return lambda: field(tab, node, parameter).fill(chance.choice(values))  # with no Enter

    def edit_a_side():
        if (menu := tab.get_by_label("Side to edit")).is_visible():
            menu.select_option(index=chance.randrange(2))

    steps = [
        lambda: choose(tab, scene=chance.choice(["a", "b", HOSTILE])),
        lambda: choose(tab, **{either_side(): chance.choice(["saliency", "depth", "cutout"])}),
        lambda: tab.get_by_label("Method on the left").select_option(index=chance.randrange(3)),
        lambda: slider(tab, either_side(), "gain").press(chance.choice(["Home", "End"])),
        lambda: tab.get_by_label("size", exact=True).fill(chance.choice(["32", "50", ""])),
        lambda: field(tab, "weights", "depth").press("ArrowUp"),
        type_in("cut", "shift", "3", "-4", "", "1.5"),
        type_in("cut", "level", "190", "205", "0,5"),
        type_in("weights", "depth", "2", "0", "-1"),
        edit_a_side,
        lambda: "#scene=a" in tab.url or tab.go_back(),
        tab.reload,
    ]
    evaluated = {}
    for step in chance.sample(steps, len(steps)) + chance.sample(steps, len(steps)):
        settled(tab)
        step()
        options = copy(tab, "options")
        is_left = settled(tab).get_by_label("Side to edit").input_value() == "left"
        if options not in evaluated:
            out = tmp_path / str(len(evaluated))
            where = ["--scheduler", client.scheduler.address, "--scenes", folder / "scenes.txt"]
            (folder / "scenes.txt").write_text(f"a\nb\n{HOSTILE}\n")
            made = cli("run", folder / "rgbd", *shlex.split(options), "--out", out, *where)
            assert made.exit_code == 0, made.stderr
            (evaluated[options],) = json.loads(cli("eval", out, "--json").stdout)[
                "methods"
            ].values()
        expected = evaluated[options]["scenes"][tab.get_by_label("Scene", exact=True).input_value()]
        shown = scores(tab, "left" if is_left else "right")
        for heading, key in (("S", "s_measure"), ("MAE", "mae")):
            assert shown[heading] == f"{expected[key]:.3f}", (options, tab.url)
    assert len({own["scenes"]["a"]["mae"] for own in evaluated.values()}) >= 4


def test_a_field_shows_the_value_of_the_state(tab):
    depth = field(tab, "weights", "depth")
    default = float(depth.get_attribute("placeholder").removeprefix("default: "))
    depth.press("ArrowUp")
    raised = depth.input_value()
    assert default < float(raised) <= 1.5 * default
    for text in ("0,5", "-1"):
        enter(tab, "weights", "depth", text)
        expect(tab.locator(".field .error:visible")).to_contain_text("weights.depth takes")
        expect(depth).to_have_value(raised)
    enter(tab, "cut", "level", "170")
    assert copy(tab, "Python").endswith(f'.set("cut", level=170).set("weights", depth={raised})')
    enter(tab, "cut", "level", "")
    expect(tab.get_by_label("level", exact=True)).to_have_value("150.0")
    tab.get_by_role("button", name="Reset all").click()
    expect(field(tab, "weights", "depth")).to_have_value("")


def test_a_reload_the_back_button_and_a_link_keep_the_state(tab, server):
    before = scores(tab)
    enter(tab, "cut", "shift", "5")
    edited = scores(tab)
    choose(tab, left="redness", scene="b")
    tab.go_back()
    tab.reload()
    assert scores(settled(tab)) == edited != before
    expect(tab.locator(".left canvas")).to_have_attribute("aria-label", "redness")
    expect(tab.get_by_label("shift", exact=True)).to_have_value("5")

    # A link without the token chooses the scene, but no setting.
    tab.goto(f"{server[1].partition('?')[0]}#scene=b&right.set.cut.shift=5")
    expect(settled(tab).locator(".right h2")).to_have_text(
        "b: saliency of mine.py:graph, redness.gain=1"
    )


def test_the_table_sorts_filters_and_says_what_an_edit_gains_and_loses(tab):
    def names():
        return tab.locator(".list tr td:first-child").all_inner_texts()

    enter(tab, "cut", "shift", "6")
    tab.get_by_role("button", name="Score all scenes").click()
    expect(tab.locator(".summary th").first).to_have_text("4 scenes")
    expect(tab.locator("p.gain")).to_contain_text("most on b +0.")
    worst = tab.locator("p.loss button").first.inner_text()
    assert (
        names()[0] == worst
        and names().index("b") in (2, 3)
        and set(names()[4:]) == {"broken", "field"}
    )
    tab.get_by_role("button", name="B − A").click()
    assert names()[0] == "b"
    for only, expected in (("failed", "broken"), ("warned", "flat")):
        tab.get_by_label("Show only").select_option(only)
        assert expected in names() and "a" not in names()
    tab.locator(".list").get_by_role("button", name="flat").click()
    expect(tab.locator("main p.warning", has_text="flat").first).to_be_in_viewport()
    tab.get_by_label("Show only").select_option("score")
    tab.get_by_label("Limit").fill("0.9")
    assert "a" in names() and "b" not in names()


def test_values_zoom_outlines_and_saving(tab):
    choose(tab, left="all_focus", right="redness")
    red, green, blue = disc(0)[0][20, 33]
    tab.mouse.move(*point_at(tab, "left", 33, 20))
    expect(tab.locator(".left .readout")).to_have_text(f"x 33, y 20: {red}, {green}, {blue}")
    expect(tab.locator(".right .readout")).to_have_text(f"x 33, y 20: {red}")
    tab.mouse.wheel(0, -240)  # twice as large, about the pointer
    tab.mouse.move(*point_at(tab, "right", 53, 40))
    expect(tab.locator(".right .readout")).to_have_text(f"x 43, y 30: {disc(0)[0][30, 43, 0]}")
    tab.get_by_role("button", name="Fit").click()

    def drawn():
        return np.argwhere((pixels_of(canvas) == (0, 255, 255)).all(axis=2))

    canvas = tab.locator(".left canvas")
    tab.get_by_label("true mask", exact=True).check()
    wait_until(lambda: len(drawn()) > 100)
    y, x = np.argwhere(disc(0)[2]).mean(axis=0)
    corner = np.array([canvas.bounding_box()[axis] for axis in "xy"])
    assert np.allclose(drawn().mean(axis=0)[::-1], point_at(tab, "left", x, y) - corner, atol=3)

    with tab.expect_download() as download:
        tab.locator(".left").get_by_role("button", name="Save").click()
    assert np.array_equal(load(download.value.path()), disc(0)[0])


def test_clicks_on_a_cut_out_are_settings_of_that_scene(tab):
    choose(tab, right="cutout")
    y, x = np.argwhere(disc(0)[2]).mean(axis=0).astype(int)
    tab.mouse.click(*point_at(tab, "right", x, y))
    expect(tab.locator("code.options")).to_contain_text(f"'choice.points=[[{x},{y}]]'")
    choose(tab, scene="b")
    expect(tab.locator("code.options")).not_to_contain_text("choice")


def test_sliders_and_a_click_on_a_light_field_fit_a_small_screen(tab):
    choose(tab, scene="field", right="view_grid")
    tab.mouse.move(*point_at(tab, "left", 20, 50, (64, 64)))
    slider(tab, "left", "s").press("End")
    slider(tab, "left", "t").press("Home")
    for side in ("left", "right"):
        expected = "x 20, y 50: {}, {}, {}".format(*FIELD.views[2, 0, 50, 20])
        expect(tab.locator(f".{side} .readout")).to_have_text(expected)

    y, x = np.argwhere(FIELD.mask).mean(axis=0).astype(int)
    tab.mouse.click(*point_at(tab, "left", x, y, (64, 64)))
    expect(caption := tab.locator(".point figcaption")).to_contain_text(f"x {x}, y {y}")
    found = re.search(r"is (\S+) px", caption.text_content())[1]
    assert float(found) == pytest.approx(FIELD.disparity[y, x], abs=0.1)
    for part in (".point canvas", ".cut canvas >> nth=1", "text=aperture: 100%"):
        expect(tab.locator(part)).to_be_in_viewport(ratio=1)
    cut = pixels_of(tab.locator(".cut canvas").first)
    cut = cv2.resize(cut, (64, 3), interpolation=cv2.INTER_NEAREST_EXACT)
    assert np.mean(cut == FIELD.views[1, :, y]) > 0.9

    tab.set_viewport_size({"width": 375, "height": 700})
    left, right = (tab.locator(f".{side} canvas").bounding_box() for side in ("left", "right"))
    assert left["width"] > 300 and right["y"] > left["y"] + left["height"]
    assert tab.evaluate("document.documentElement.scrollWidth") <= 375


def test_names_and_errors_stay_text(tab):
    own = tab.locator("section[aria-label=right] optgroup[label='Your own nodes'] option")
    assert "redness — The red <b>channel</b>." in own.all_text_contents()
    choose(tab, scene=HOSTILE, right="faulty")
    expect(tab.locator(".right .error")).to_have_text(
        "faulty: ValueError: <img src=x onerror=alert(1)>"
    )
    expect(tab.locator(".right .code")).to_contain_text("mine.py, line 13: raise")
    expect(tab.locator(".left h2")).to_contain_text(HOSTILE)


def test_only_this_user_reaches_the_data(server, folder):
    process, url = server
    address = urlsplit(url)

    def status_of(path, **headers):
        upgrade = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
        with closing(HTTPConnection(address.netloc)) as connection:
            connection.request("GET", path, headers=upgrade | {"Sec-WebSocket-Key": "a"} | headers)
            return connection.getresponse().status

    connections = psutil.Process(process.pid).net_connections()
    assert [c.laddr.ip for c in connections if c.status == "LISTEN"] == ["127.0.0.1"]
    assert status_of(f"/socket?{address.query}") == 101
    assert status_of("/socket") == status_of(f"/socket?token={'0' * 32}") == 403
    assert status_of(f"/socket?{address.query}", Origin="http://elsewhere.invalid") == 403
    assert status_of(f"/socket?{address.query}", Host="elsewhere.invalid") == 404

    wait_until(lambda: (folder / "opened").exists() and (folder / "opened").read_text())
    command_line = (folder / "opened").read_text().strip()
    redirect = Path(url2pathname(urlsplit(command_line).path))
    assert address.query not in command_line and url in redirect.read_text()
    assert stat.S_IMODE(redirect.parent.stat().st_mode) == 0o700


def test_a_page_whose_server_does_not_answer_is_dimmed(tab, server):
    """This stops the server, so it is the last test that uses it."""
    process, _ = server
    process.send_signal(signal.SIGSTOP)
    try:
        tab.get_by_label("Scene", exact=True).select_option("b")
        for part in ("figure.left", "figure.right", "section[aria-label=right] .scores"):
            expect(tab.locator(part)).to_have_css("opacity", "0.3")
        expect(tab.locator(".right h2")).to_contain_text("a: saliency")
    finally:
        process.send_signal(signal.SIGCONT)
    expect(settled(tab).locator(".right h2")).to_contain_text("b: saliency")
    process.send_signal(signal.SIGINT)
    expect(tab.get_by_role("status").first).to_contain_text("The explorer has stopped")
    expect(tab.locator("figure.right")).to_have_css("opacity", "0.3")
    assert process.wait(60) == 0


def test_in_a_jupyter_server(browser, tmp_path):
    pytest.importorskip("jupyterlab")
    pytest.importorskip("anywidget", reason="the extra `explore` is not installed")
    code = """import lfgraph
scene = lfgraph.demo_scene(side=48, grid=3)
other = lfgraph.explore(scene)
lfgraph.explore(scene, "ft")"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "a.ipynb")
    port, token = free_port(), secrets.token_hex()
    folders = {f"JUPYTER_{k}_DIR": str(tmp_path / k) for k in ("CONFIG", "DATA", "RUNTIME")}
    options = [f"--port={port}", "--ip=127.0.0.1", "--no-browser", "--allow-root"]
    options += [
        "--log-level=ERROR",
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
    ]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    env = os.environ | folders | {"JUPYTER_TOKEN": token}
    url = f"http://127.0.0.1:{port}/"

    @contextmanager
    def loaded():
        with watched(browser.new_page(viewport={"width": 1400, "height": 1000}), url) as page:
            page.set_default_timeout(90_000)
            page.goto(f"{url}doc/tree/a.ipynb?token={token}")
            yield page

    with started(sys.executable, "-m", "jupyterlab", *options, cwd=tmp_path, env=env):
        wait_until(lambda: is_listening(port))
        with loaded() as page:
            expect(page.locator("#jp-main-statusbar")).to_contain_text("(ipykernel) | Idle")
            page.locator(".jp-Cell .cm-content").first.click()
            page.keyboard.press("Control+Enter")
            expect(page.locator(".right canvas")).to_have_attribute("aria-label", "saliency")
            slider(page, "left", "s").press("End")
            enter(page, "view_indices", "span", "2")
            page.locator(".jp-Cell .cm-content").first.click()
            page.keyboard.press("Control+s")
            wait_until(lambda: "widget-view" in (tmp_path / "a.ipynb").read_text())
            assert (tmp_path / "a.ipynb").stat().st_size < 10_000
        with loaded() as page:
            expect(page.locator("code.python")).to_contain_text("span=2")
            expect(page.get_by_text("s: 2", exact=True)).to_be_visible()
            page.locator(".left canvas").click()
            expect(page.locator(".cut canvas").first).to_be_visible()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
