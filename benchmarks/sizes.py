"""The errors of the sizes that `detect` measures, on rendered solids and on real scenes.

python benchmarks/sizes.py DATA [SEED]    prints the tables; DATA has the sets of docs/results.md
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import lfgraph
from lfgraph.evaluate.tables import as_text
from lfgraph.nodes.measurement.distance import distance_from_disparity, xyz
from lfgraph.nodes.products.surfaces import measured, surfaces

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
import solids

SIDE, COUNT = 400, 20


def random_solids(seed):
    """Boxes, cylinders and balls of 22 to 36 cm at 1 m, of which half stand on a floor."""
    random = np.random.default_rng(seed)
    for number in range(COUNT):
        long = random.uniform(0.22, 0.36)
        short = long * random.uniform(0.45, 0.8)
        box = ("box", (long, short, short * random.uniform(0.2, 0.8)))
        kinds = [box, box, ("cylinder", (short, long, short)), ("ellipsoid", (long,) * 3)]
        has_floor = number >= COUNT // 2
        angles = random.uniform((-45, 12, -40), (45, 35, 40)) * (1, 1, not has_floor)
        yield solids.Solid(*kinds[number % 4], tuple(angles), has_floor=has_floor)


def captures(solid, scratch):
    picture, metres, _ = solids.seen(solid, SIDE)
    depths = {
        "exact depth": metres,
        "depth with 1.5 mm of noise at 1 m": np.random.default_rng(0).normal(
            metres, 0.0015 * metres**2
        ),
        "depth at a quarter of the size": cv2.resize(
            metres, (SIDE // 4,) * 2, interpolation=cv2.INTER_AREA
        ),
    }
    stated = {"intrinsics": solids.intrinsics(SIDE), "unit": 0.001}
    for name, depth in depths.items():
        millimetres = np.uint16(np.rint(1000 * depth))
        yield name, lfgraph.scene_from_arrays(all_focus=picture, depth=millimetres, **stated)
    yield "7x7 views", solids.write_light_field(scratch, solid, SIDE, grid=7)


def of_solids(scratch, seed):
    """The worse error of the two larger sizes, in per cent, for each way of seeing the solids."""
    errors = {}
    for solid in random_solids(seed):
        for name, source in captures(solid, scratch):
            size = lfgraph.detect(source).attrs["objects"][0]["size"]
            ratios = np.divide(size, sorted(solid.size, reverse=True))[:2]
            errors.setdefault(name, []).append(100 * np.abs(ratios - 1).max())
    for name, own in errors.items():
        within = f"{np.sum(np.less(own, 5))} of {COUNT}"
        yield {
            "seen by": name,
            "median, %": np.median(own),
            "worst, %": max(own),
            "within 5%": within,
        }


def of_real_scenes(data):
    """Object 1 from the estimated disparity, and under the same mask from the true one."""
    for name in ("stereo/motorcycle", "hci/pens"):
        scene = lfgraph.open_scene(data / name)
        found, truth = lfgraph.detect(scene), scene["true_disparity"].values
        rig = scene.sources()["input_calibration"]
        metres = distance_from_disparity(np.where(np.isfinite(truth), truth, np.nan), rig)
        places = xyz(metres, scene.intrinsics)
        objects = found["objects"].values
        true = measured(objects == 1, surfaces(objects, places) == 1, places)
        sizes = {"measured, m": found.attrs["objects"][0]["size"], "true, m": true["size"]}
        yield {"scene": name} | {k: " x ".join(f"{v:.2f}" for v in own) for k, own in sizes.items()}


if __name__ == "__main__":
    seed = int(sys.argv[2]) if sys.argv[2:] else 7
    with tempfile.TemporaryDirectory() as scratch:
        print(as_text(pd.DataFrame(of_solids(Path(scratch), seed))))
    print(as_text(pd.DataFrame(of_real_scenes(Path(sys.argv[1])))))
