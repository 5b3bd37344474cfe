"""The cost of disparity and of refocusing, and the errors of disparity and distance.

python benchmarks/depth.py DATA    prints the table of errors; DATA has the sets of docs/results.md
"""

import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from workloads import SIDE, one_core, timed, unit

import lfgraph
from lfgraph.evaluate.disparity_scores import disparity_scores
from lfgraph.evaluate.tables import as_text
from lfgraph.graphs import scene_graph
from lfgraph.nodes.measurement.distance import xyz
from lfgraph.nodes.products.surfaces import measured, surfaces
from lfgraph.nodes.refocus import lens_blur
from lfgraph.scenes.layers import family_layers
from lfgraph.scenes.motorcycle import motorcycle_pair
from lfgraph.scenes.rendering import render, rendered

#: Metres from disparity, by each data set's own formula and the numbers of its camera file.
FORMULAS = {
    "views/antinous": None,
    "hci/pens": lambda disparity: 1 / (1000 * 35 * disparity / (42 * 100 * 512) + 1 / 7.9),
    "stereo/motorcycle": lambda disparity: 193.001 * 999.421 / (disparity + 32.778) / 1000,
}


def section(scratch):
    def seconds(scene, repeats=3):
        with one_core():
            return timed(partial(scene_graph().compute, scene, "full_disparity"), repeats)

    one = unit(*render(side=SIDE, grid=3).views[1, :2])
    small, large = (
        seconds(_as_files(scratch, side), repeats) for side, repeats in ((512, 3), (1024, 1))
    )
    yield (
        "disparity of 9x9 views of 512x512, from PNG files",
        f"{small / one:.2f} units",
        "3 or less",
    )
    yield "four times the pixels", f"{large / small:.1f}x", "4x or less"
    pair = motorcycle_pair()
    yield "disparity of a pair of 741x500", f"{seconds(pair) / one:.2f} units", ""
    picture, depth = (
        cv2.resize(array, (4000, 3000))
        for array in scene_graph().compute(pair, "all_focus", "depth")
    )
    with one_core():
        blur = timed(partial(lens_blur, picture, depth, 0.8), 1)
    yield "synthetic aperture at 12 megapixels", f"{blur / one:.2f} units", ""
    places = xyz(3 - 2 * depth, (4000, 4000, 2000, 1500))
    objects = np.int32(depth > np.quantile(depth, 0.7))
    with one_core():
        box = timed(lambda: measured(objects == 1, surfaces(objects, places) == 1, places), 1)
    yield "an object's surface and size at 12 megapixels", f"{box / one:.2f} units", ""


def _as_files(scratch, side):
    """At 512 px its disparities span 6 px, as antinous does, which takes the most planes."""
    (folder := scratch / str(side)).mkdir()
    layers = family_layers("plain", side, 0)
    views = rendered([layer._replace(disparity=2.4 * layer.disparity) for layer in layers], 9).views
    for s, t in np.ndindex(9, 9):
        cv2.imwrite(str(folder / f"{s}_{t}.png"), views[s, t])
    return lfgraph.open_scene(folder)


def errors(data):
    for name, formula in FORMULAS.items():
        scene = lfgraph.open_scene(data / name)
        truth = scene["true_disparity"].values
        coarse = scene_graph().compute(scene, "coarse_disparity", size=max(scene.input_shape))
        bound = scene_graph().bind(scene, cache=True)
        full = bound["full_disparity"].values
        for estimate, disparity in (("coarse_disparity", coarse), ("full_disparity", full)):
            row = {"scene": name, "output": estimate, **disparity_scores(disparity, truth)}
            if scene.is_stereo:
                visible = (
                    cv2.imread(str(data / name / "mask0nocc.png"), cv2.IMREAD_GRAYSCALE) == 255
                )
                row["over 2 px, of visible pixels"] = 100 * np.mean(
                    abs(disparity - truth)[visible] > 2
                )
            if formula and disparity is full:
                known = np.isfinite(truth)
                row["median error of distance, %"] = 100 * np.median(
                    abs(bound["distance"].values[known] / formula(truth[known]) - 1)
                )
            yield row


if __name__ == "__main__":
    print(as_text(pd.DataFrame(errors(Path(sys.argv[1])))))
