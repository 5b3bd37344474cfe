"""Benchmarks of the explorer's server. Each row is (what, measured, target)."""

import itertools
import queue
import time
from statistics import median

import cv2
from workloads import hfut_parts, one_core, small_scenes, unit

import lfgraph
from lfgraph.report.explorer.pictures import encoded
from lfgraph.scenes.rendering import render

SIDE, GRID = 512, 9


def section(scratch, count=10_000):
    one = unit(*hfut_parts()["views"][3, 3:5])
    yield from one_scene(scratch, one)
    folder = small_scenes(scratch / "many", count)
    lfgraph.run_dataset("ft", folder, scratch / "run", size=32, progress=False)
    yield from many_scenes(folder, scratch / "run", count, one)


def one_scene(scratch, one):
    """From an address to the text of the messages, on views that lie in PNG files."""
    views = render(side=SIDE, grid=GRID).views
    (scratch / "field").mkdir()
    for s, t in itertools.product(range(GRID), repeat=2):
        cv2.imwrite(str(scratch / f"field/{s}_{t}.png"), views[s, t, ..., ::-1])
    page, what = Page(scratch / "field", size=SIDE), f"{GRID}x{GRID} views of {SIDE}x{SIDE}"

    with one_core():
        yield f"{what}: the first page, with its map", f"{page.go({}) / one:.2f} units", ""
        seconds = page.go({"right.output": "full_disparity"})
        yield (
            f"{what}: full_disparity, which the first click needs",
            f"{seconds / one:.2f} units",
            "",
        )
        for left, right, dim, count in (
            ("input views", "saliency", "t", GRID),
            ("view_grid", "view_saliency", "t", 7),
            ("focal_stack", "sharpness", "focus", 12),
        ):
            shown = {"left.output": left, "right.output": right}
            each = [{f"left.at.{dim}": at, f"right.at.{dim}": at} for at in map(str, range(count))]
            _, *steps = (page.go(shown | positions) for positions in each)
            step = f"a step along {dim}, with {left} beside {right}"
            yield f"{what}: {step}", f"{median(steps) / one:.3f} units", "0.1 or less"
        first, *clicks = (page.go({"tab": "point", "point": f"0.{at},0.5"}) for at in range(1, 10))
        yield (
            f"{what}: the first refocus, given disparity",
            f"{first / one:.3f} units",
            "0.2 or less",
        )
        yield f"{what}: a later refocus", f"{median(clicks) / one:.3f} units", "0.2 or less"


def many_scenes(folder, run, count, one):
    for what, data, target in (("scenes", folder, ""), ("scenes of a run", run, "5 or less")):
        start = time.process_time()
        (page := Page(data)).go({})
        seconds = time.process_time() - start
        yield f"opening {count:,} {what}: the first map", f"{seconds / one:.1f} units", target
        if data == run:
            page.wait_for(lambda message: message["kind"] == "rows")
            seconds = time.process_time() - start
            yield f"opening {count:,} {what}: and the table", f"{seconds / one:.1f} units", target
        page.explorer.close()


class Page:
    """Talks to an explorer as its page does."""

    def __init__(self, data, size=None):
        self.explorer, self._inbox = lfgraph.explore(data, size=size), queue.Queue()
        self._session, self._held = self.explorer.start_session(self._inbox.put), {}

    def go(self, address):
        """The seconds of CPU time until every part of a state has been sent."""
        start = time.process_time()
        self._session.receive({"kind": "state", "number": 0, "address": address})
        keys = self.wait_for(lambda message: message["kind"] == "keys")["keys"]
        del keys["table"]
        while not keys.items() <= self._held.items():
            message = self.wait_for(lambda message: message["kind"] == "part")
            assert "error" not in message["frame"], message
            self._held[message["part"]] = message["key"]
        return time.process_time() - start

    def wait_for(self, is_wanted):
        while True:
            encoded(message := self._inbox.get())
            if is_wanted(message):
                return message
