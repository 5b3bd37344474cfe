"""The explorer: the command in a real browser, and `explore` in a real Jupyter server."""

import os
import re
import secrets
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import cv2
import nbformat
import numpy as np
import psutil
import pytest
from browsers import HOSTILE, chromium, pixels_of, watched
from playwright.sync_api import expect
from scenes import (
    COMMAND,
    disc,
    focal_slices,
    free_port,
    save,
    texture,
    wait_until,
    write_rgbd_set,
    write_views,
)

from lfgraph.scenes.rendering import render

pytest.importorskip("panel", reason="the extra `explore` is not installed")
expect.set_options(timeout=90_000)

GRAPH = """
import pathlib, time
import lfgraph
from lfgraph.nodes.object_location import enlarged

HERE = pathlib.Path(__file__).parent

def ran(name):
    with open(HERE / "ran.txt", "a") as log:
        print(name, file=log)

@lfgraph.node(pure=True)
def redness(all_focus):
    '''The red <b>channel</b>.'''
    ran("redness")
    return all_focus[..., 0]

@lfgraph.node(pure=True)
def scaled(redness, *, gain: float = 1.0):
    ran(f"scaled*{gain}")
    return gain * redness

@lfgraph.node(pure=True)
def slow(all_focus):
    while not (HERE / "go").exists():
        time.sleep(0.02)
    return all_focus[..., 1]

@lfgraph.node(pure=True)
def faulty(all_focus):
    raise ValueError("<img src=x onerror=alert(1)>")

@lfgraph.node(pure=True)
def cut(redness, *, level: float = 150.0):
    ran("cut")
    return redness > level

def graph():
    mine = lfgraph.graphs.multicue().add(redness, scaled, slow, faulty, cut)
    return mine.replace("saliency", lfgraph.wire(enlarged, values="cut"))
"""
FIELD = render(side=96, grid=5)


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
    write_rgbd_set(root / "rgbd", 3, ["a", HOSTILE, "broken"])
    (root / "rgbd/RGB/broken.png").write_bytes((root / "rgbd/RGB/a.png").read_bytes()[:200])
    write_views(root / "field", FIELD.views)
    for index, picture in enumerate(focal_slices(texture(0, blur=0.7))):
        save(root / f"stack/slice_{index}.png", picture)
    (root / "mine.py").write_text(GRAPH)
    return root


@pytest.fixture(scope="module")
def server(folder):
    inputs = [folder / name for name in ("rgbd", "field", "stack")]
    options = ["--graph", f"{folder}/mine.py:graph", "--sweep", "scaled.gain=1,2,3", "--no-browser"]
    with started(*COMMAND, "explore", *inputs, *options) as process:
        yield process, re.search(r"http\S+", process.stdout.readline())[0]
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


@pytest.fixture(scope="module")
def tab(browser, server):
    page = browser.new_page(viewport={"width": 1300, "height": 1000})
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    with watched(page, server[1]):
        page.goto(server[1])
        expect(page.locator(".right canvas")).to_be_visible()
        yield page


def choose(page, scene, left, right):
    page.get_by_label("Scene", exact=True).select_option(label=scene)
    for side, name in (("left", left), ("right", right)):
        menu = page.get_by_label(f"Output on the {side}")
        option = menu.locator("option", has_text=re.compile(f"^{name}( —|$)"))
        menu.select_option(label=option.text_content())
        if name not in ("slow", "faulty"):
            expect(page.locator(f".{side} canvas")).to_have_attribute("aria-label", name)
    if not {left, right} & {"slow", "faulty"}:  # the layout moves until every part has arrived
        expect(page.locator(".explorer")).to_have_attribute("aria-busy", "false")


def point_at(page, side, x, y, shape=(64, 80)):
    """The screen's position of a pixel, at no zoom."""
    (canvas := page.locator(f".{side} canvas")).scroll_into_view_if_needed()
    box = canvas.bounding_box()
    scale = min(box["width"] / shape[1], box["height"] / shape[0])
    return (
        box["x"] + box["width"] / 2 + (x + 0.5 - shape[1] / 2) * scale,
        box["y"] + box["height"] / 2 + (y + 0.5 - shape[0] / 2) * scale,
    )


def step(scope, label, key="ArrowRight"):
    row = scope.locator(".bk-Row", has=scope.page.get_by_text(re.compile(f"^{label}:")))
    row.get_by_role("slider").press(key)


def ran(folder):
    """The user's nodes that have run since the last call."""
    names = (folder / "ran.txt").read_text().split()
    (folder / "ran.txt").write_text("")
    return names


def test_outputs_are_listed_by_stage_and_computed_on_demand_with_progress(tab, folder):
    menu = tab.get_by_label("Output on the right")
    own = menu.locator("optgroup[label='Your own nodes'] option").all_text_contents()
    assert "redness — The red <b>channel</b>." in own
    assert menu.locator("optgroup").nth(1).get_attribute("label") == "Your own nodes"
    assert (
        menu.locator("optgroup[label=Regions] option").first.text_content().startswith("regions —")
    )
    assert ran(folder) == ["redness", "cut"]  # of one scene, and only for the map
    choose(tab, "a", "all_focus", "slow")
    expect(tab.get_by_role("status").first).to_have_text("Computing slow…")
    expect(tab.locator("progress")).to_be_visible()
    (folder / "go").touch()
    expect(tab.locator(".right canvas")).to_have_attribute("aria-label", "slow")
    expect(tab.locator("progress")).to_be_hidden()


def test_the_pointer_shows_the_values_of_both_outputs_under_one_zoom(tab):
    choose(tab, "a", "all_focus", "redness")
    red, green, blue = disc(0)[0][20, 33]
    tab.mouse.move(*point_at(tab, "left", 33, 20))
    expect(tab.locator(".left .readout")).to_have_text(f"x 33, y 20: {red}, {green}, {blue}")
    expect(tab.locator(".right .readout")).to_have_text(f"x 33, y 20: {red}")
    tab.mouse.wheel(0, -240)  # twice as large, about the pointer
    tab.mouse.move(*point_at(tab, "right", 53, 40))
    expect(tab.locator(".right .readout")).to_have_text(f"x 43, y 30: {disc(0)[0][30, 43, 0]}")
    tab.get_by_role("button", name="Fit").click()


@pytest.mark.parametrize(
    ("kind", "color"),
    [("true mask", (0, 255, 255)), ("map", (255, 128, 0)), ("regions", (255, 255, 255))],
)
def test_an_overlay_lies_over_the_picture(tab, kind, color):
    def drawn():
        return np.argwhere(np.abs(pixels_of(canvas).astype(int) - color).sum(axis=2) < 150)

    choose(tab, "a", "all_focus", "redness")
    canvas = tab.locator(".left canvas")
    wait_until(lambda: len(drawn()) < 50)
    tab.get_by_label(kind, exact=True).check()
    wait_until(lambda: len(drawn()) > 200)
    if kind != "regions":
        centre = np.argwhere(disc(0)[2]).mean(axis=0) + 0.5
        assert np.allclose(
            drawn().mean(axis=0) / pixels_of(canvas).shape[:2], centre / (64, 80), atol=0.02
        )
    tab.get_by_label(kind, exact=True).uncheck()


def test_sliders_for_a_sweep_the_cues_and_the_scenes(tab, folder):
    choose(tab, "a", "contrast", "scaled")
    left, right = (tab.get_by_role("region", name=side) for side in ("left", "right"))
    tab.mouse.move(*point_at(tab, "right", 5, 5))
    step(right, "gain")
    expect(right.locator(".readout")).to_have_text(f"x 5, y 5: {2 * int(disc(0)[0][5, 5, 0])}")
    assert [name for name in ran(folder) if "*" in name] == ["scaled*1", "scaled*2"]
    step(left, "cue")
    expect(left.get_by_text("cue: depth")).to_be_visible()
    step(tab.locator("header"), "scene", "End")
    expect(tab.get_by_label("Scene", exact=True)).to_have_value("stack")


def test_sliders_for_views_and_slices(tab):
    choose(tab, "field", "input views", "view_grid")
    left, right = (tab.get_by_role("region", name=side) for side in ("left", "right"))
    tab.mouse.move(*point_at(tab, "left", 20, 80, (96, 96)))
    step(left, "s")
    expect(right.get_by_text("s: 3", exact=True)).to_be_visible()
    step(left, "t", "Home")
    for side in (left, right):
        expect(side.locator(".readout")).to_have_text(
            "x 20, y 80: {}, {}, {}".format(*FIELD.views[3, 0, 80, 20])
        )
    choose(tab, "field", "views", "focal_stack")
    step(left, "view")
    expect(left.get_by_text(re.compile(r"view: 1 \(.*view_t=\d"))).to_be_visible()
    label = right.get_by_text(re.compile("^focus:"))
    middle = label.text_content()
    step(right, "focus", "End")
    expect(label).not_to_have_text(middle)
    near = float(label.text_content().split()[1])
    assert near == pytest.approx(np.quantile(FIELD.disparity, 0.99), abs=0.1)


def test_a_click_refocuses_and_shows_the_epipolar_images(tab):
    def focused(x, y):
        before = tab.locator(".focus figcaption").text_content()
        tab.mouse.click(*point_at(tab, "left", x, y, (96, 96)))
        expect(tab.locator(".focus figcaption")).not_to_have_text(before)
        plane = re.search(r"disparity of (\S+)", tab.locator(".focus figcaption").text_content())
        assert float(plane[1]) == pytest.approx(FIELD.disparity[y, x], abs=0.1)
        grey = pixels_of(tab.locator(".focus canvas"))[..., 1]
        top = grey[8 : len(grey) // 6, grey.shape[1] // 3 : -grey.shape[1] // 3]
        return cv2.Laplacian(top, cv2.CV_32F).var()

    choose(tab, "field", "all_focus", "depth")
    y, x = np.argwhere(FIELD.mask).mean(axis=0).astype(int)
    assert focused(10, 8) > 1.3 * focused(x, y)  # the wall behind is sharp, and then blurred
    expect(tab.locator(".cut figcaption")).to_have_text(
        [re.compile(f"row {y}: 5"), re.compile(f"column {x}: 5")]
    )
    cut = cv2.resize(
        pixels_of(tab.locator(".cut canvas").first), (96, 5), interpolation=cv2.INTER_NEAREST_EXACT
    )
    assert np.mean(cut == FIELD.views[2, :, y]) > 0.95

    choose(tab, "stack", "input focal_stack", "depth")
    for x, sharpest in ((8, 0), (56, 3)):
        tab.mouse.click(*point_at(tab, "left", x, 24, (48, 64)))
        expect(tab.locator(".focus figcaption")).to_contain_text(f"Slice {sharpest}")
    choose(tab, "a", "input all_focus", "depth")
    tab.locator(".left canvas").click()
    expect(tab.locator(".focus figcaption")).to_contain_text("A simulated lens")


def test_a_setting_runs_what_follows_it_and_is_scored_and_copied(tab, folder):
    def enter(node, parameter, value):
        tab.get_by_label("Parameters of").select_option(node)
        tab.get_by_label(parameter, exact=True).fill(value)
        tab.keyboard.press("Enter")

    choose(tab, "a", "all_focus", "saliency")
    mae = tab.locator(".scores tr", has_text="MAE").locator("td")
    expect(mae).to_have_text(["MAE", "0.000"])
    ran(folder)
    enter("cut", "level", "300")
    lost = disc(0)[2].mean()
    expect(mae).to_have_text(["MAE", f"{lost:.3f}", f"+{lost:.3f}"])
    assert ran(folder) == ["cut"]
    enter("weights", "depth", "-1")
    expect(tab.get_by_text("weights.depth takes")).to_be_visible()
    enter("weights", "depth", "0.25")
    expect(tab.locator(".python code")).to_contain_text("0.25")
    copied = {}
    for kind in ("Python", "options"):
        tab.get_by_role("button", name=f"Copy as {kind}").click()
        copied[kind] = tab.evaluate("navigator.clipboard.readText()")
    assert copied["Python"] == 'graph = graph.set("cut", level=300).set("weights", depth=0.25)'
    assert (
        shlex.split(copied["options"])[2:] == "--set cut.level=300 --set weights.depth=0.25".split()
    )
    tab.get_by_role("button", name="Reset all").click()
    expect(mae).to_have_text(["MAE", "0.000"])


def test_a_failure_is_shown_as_text_and_the_rest_goes_on(tab):
    choose(tab, "a", "all_focus", "faulty")
    expect(tab.locator(".right .error")).to_have_text("ValueError: <img src=x onerror=alert(1)>")
    tab.get_by_label("Scene", exact=True).select_option("broken")
    expect(tab.locator(".left .error")).to_contain_text("truncated")
    choose(tab, HOSTILE, "all_focus", "depth")
    expect(tab.locator(".error")).to_have_count(0)


def test_a_narrow_window_needs_no_scrolling_sideways(tab):
    tab.set_viewport_size({"width": 375, "height": 700})
    tab.wait_for_function("document.documentElement.scrollWidth <= 375")
    left, right = (tab.locator(f".{side} canvas").bounding_box() for side in ("left", "right"))
    assert left["width"] > 300 and right["y"] > left["y"] + left["height"]
    tab.set_viewport_size({"width": 1300, "height": 1000})


def status_of(url, path, headers=None):
    with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request("GET", path, headers=headers or {})
        return connection.getresponse().status


def test_the_server_listens_on_loopback_and_refuses_other_origins(server):
    process, url = server
    listening = [
        c.laddr for c in psutil.Process(process.pid).net_connections() if c.status == "LISTEN"
    ]
    assert [address.ip for address in listening] == ["127.0.0.1"]
    headers = {
        "Origin": "http://elsewhere.invalid",
        "Upgrade": "websocket",
        "Connection": "Upgrade",
    }
    assert status_of(url, f"{urlsplit(url).path}ws", headers) == 403


def test_only_the_printed_address_is_served(server):
    url = server[1]
    assert status_of(url, urlsplit(url).path) == 200
    for path in ("/", "/ws", "/autoload.js", f"/{'0' * 32}/"):
        assert status_of(url, path) == 404


def test_in_a_jupyter_server(browser, tmp_path):
    pytest.importorskip("jupyterlab")
    code = """import lfgraph
scene = lfgraph.demo_scene(side=48, grid=3)
lfgraph.show(scene["mask"])
lfgraph.explore(scene, "ft")"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "a.ipynb")
    port, token = free_port(), secrets.token_hex()
    folders = {f"JUPYTER_{k}_DIR": str(tmp_path / k) for k in ("CONFIG", "DATA", "RUNTIME")}
    options = [
        f"--port={port}",
        "--ip=127.0.0.1",
        "--no-browser",
        "--allow-root",
        "--log-level=ERROR",
    ]
    options += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    env = os.environ | folders | {"JUPYTER_TOKEN": token}
    url, page = (
        f"http://127.0.0.1:{port}/",
        browser.new_page(viewport={"width": 1400, "height": 1000}),
    )
    with (
        started(sys.executable, "-m", "jupyterlab", *options, cwd=tmp_path, env=env),
        watched(page, url),
    ):
        wait_until(lambda: is_listening(port))
        page.goto(f"{url}doc/tree/a.ipynb?token={token}")
        expect(page.locator("#jp-main-statusbar")).to_contain_text("(ipykernel) | Idle")
        page.locator(".jp-Cell .cm-content").first.click()
        page.keyboard.press("Control+Enter")
        expect(page.locator(".right canvas")).to_have_attribute("aria-label", "saliency")
        left = page.get_by_role("region", name="left")
        step(left, "s")
        expect(left.get_by_text("s: 2", exact=True)).to_be_visible()
        page.get_by_label("Parameters of").select_option("view_indices")
        page.get_by_label("span").fill("2")
        page.keyboard.press("Enter")
        expect(page.locator(".python code")).to_contain_text("span=2")
        page.locator(".left canvas").click()
        expect(page.locator(".cut canvas").first).to_be_visible()
        expect(page.locator(".jp-RenderedImage img")).to_have_count(1)
    assert not list(tmp_path.glob("*.png"))


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
