"""Benchmarks of the explorer's server. Each row is (what, measured, target)."""

import itertools
import time
from statistics import median

import cv2
from bokeh.core.json_encoder import serialize_json
from bokeh.core.serialization import Serializer
from workloads import hfut_parts, one_core, small_scenes, unit

import lfgraph
from lfgraph.report.explorer.parts import Choice
from lfgraph.report.explorer.session import Session
from lfgraph.report.explorer.source import source_of
from lfgraph.scenes.rendering import render

SIDE, GRID = 512, 9


def section(scratch):
    """From a choice to the bytes of the messages, on views that lie in PNG files."""
    views = render(side=SIDE, grid=GRID).views
    (scratch / "field").mkdir()
    for s, t in itertools.product(range(GRID), repeat=2):
        cv2.imwrite(str(scratch / f"field/{s}_{t}.png"), views[s, t, ..., ::-1])
    one = unit(*hfut_parts()["views"][3, 3:5])
    answer = _server(scratch / "field", size=SIDE)
    what = f"{GRID}x{GRID} views of {SIDE}x{SIDE}"

    with one_core():
        yield f"{what}: the first page, with its map", f"{answer('field') / one:.2f} units", ""
        for left, right, dim, count in (
            ("input views", "saliency", "t", GRID),
            ("view_grid", "view_saliency", "t", GRID),
            ("focal_stack", "sharpness", "focus", 12),
        ):
            outputs = {"left": left, "right": right}
            each = [{side: {dim: at} for side in outputs} for at in range(count)]
            _, *steps = (answer("field", outputs, positions) for positions in each)
            step = f"a step along {dim}, with {left} beside {right}"
            yield f"{what}: {step}", f"{median(steps) / one:.3f} units", "0.1 or less"
        answer("field")
        first, *clicks = (answer("field", point=(at / 10, 0.5)) for at in range(1, 10))
        yield f"{what}: the first refocus", f"{first / one:.3f} units", "0.2 or less"
        yield f"{what}: a later refocus", f"{median(clicks) / one:.3f} units", "0.2 or less"

    folder, steps = small_scenes(scratch / "10000", 10_000), []
    start = time.process_time()
    _server(folder, on_progress=lambda progress: steps.append(progress["text"]))("0")
    seconds = time.process_time() - start
    yield "opening 10,000 scenes: scenes computed", str(steps.count("Computing all_focus…")), "1"
    yield "opening 10,000 scenes: time to the first map", f"{seconds / one:.1f} units", ""


def _server(data, size=None, on_progress=lambda progress: None):
    """A function that answers a choice as the server does, and gives its seconds of CPU time."""
    session = Session(source_of(data, None, size, {}), lfgraph.Cache(), on_progress)

    def answer(*choice, **more):
        start = time.process_time()
        for _, frame in session.updates(Choice(*choice, **more)):
            assert "error" not in frame, frame
            serialize_json(Serializer().serialize(frame))
        return time.process_time() - start

    return answer
