"""Real RGB-D scenes, rendered as light fields by `lfgraph.render_light_field`.

python benchmarks/rendered.py DATA [SET]...    renders them ahead of time

The renderings are kept in the folder that LFGRAPH_RENDERED names, or else in a temporary one.
No scene tells the order of its slices or views, as none does that is opened alone.
"""

import os
import sys
import tempfile
import zlib
from pathlib import Path

import cv2
import numpy as np

import lfgraph
from lfgraph.image.scaling import binary_mask, eight_bit, resample

SETS = ("rgbd", "nlpr_test")
#: What a graph is given: the arguments of `scene_from_arrays`, and the array for each.
GIVEN = {
    "picture": {"all_focus": "picture"},
    "true depth": {"all_focus": "picture", "depth": "depth"},
    "stack": {"all_focus": "picture", "focal_stack": "stack"},
    "stack alone": {"focal_stack": "stack"},
    "hard stack": {"all_focus": "picture", "focal_stack": "hard_stack"},
    "pair": {"left": "left", "right": "right"},
    "views": {"views": "views"},
}
FOLDER = Path(os.environ.get("LFGRAPH_RENDERED") or Path(tempfile.gettempdir(), "lfgraph-rendered"))


def rendered(scene):
    """The arrays of one scene at the working size. Its name seeds the settings."""
    seed = zlib.crc32(scene.name.encode())
    random = np.random.default_rng(seed)
    depth = np.asarray(lfgraph.graphs.semantic().compute(scene, "depth"))
    (picture,) = eight_bit(scene.frames["all_focus"], depth.shape)
    mask = resample(binary_mask(*scene.frames["mask"]), depth.shape)

    def render(role, grid, slices, **settings):
        made = lfgraph.render_light_field(picture, depth, grid, slices, seed=seed, **settings)
        return np.squeeze(made[role].values)

    def pixels(low, high):  # at a long side of 400
        return random.uniform(low, high) / 400

    stack = render("focal_stack", None, 9, blur=pixels(3, 7))
    views = render("views", (5, 5), 0, parallax=pixels(1, 2.5))
    left, right = render("views", (1, 2), 0, parallax=pixels(8, 24))
    hard = render("focal_stack", None, int(random.integers(3, 6)), blur=pixels(1.5, 3), noise=2)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(70, 86))]
    hard = [cv2.imdecode(cv2.imencode(".jpg", one[..., ::-1], quality)[1], 1) for one in hard]
    return {
        "picture": picture,
        "depth": depth,
        "mask": mask,
        "stack": stack[:: random.choice([1, -1])],
        "hard_stack": np.array(hard)[:: random.choice([1, -1]), ..., ::-1],
        "left": left,
        "right": right,
        "views": views,
    }


def files(data, name):
    """The file of each scene of a set, which is rendered if it is not there yet."""
    scenes = lfgraph.open_dataset(Path(data) / name)
    (FOLDER / name).mkdir(parents=True, exist_ok=True)
    for scene in scenes:
        file = FOLDER / name / f"{scene.replace('/', '-')}.npz"
        if not file.exists():
            unfinished = file.with_suffix(f".{os.getpid()}")
            with unfinished.open("wb") as stream:
                np.savez(stream, **rendered(scenes[scene]))
            unfinished.replace(file)
        yield file


def scene_of(file, given):
    """A rendered scene with its mask, and with the parts that `GIVEN[given]` names."""
    with np.load(file) as arrays:
        parts = {role: arrays[array] for role, array in GIVEN[given].items()}
        return lfgraph.scene_from_arrays(**parts, mask=arrays["mask"], name=file.stem)


if __name__ == "__main__":
    for name in sys.argv[2:] or SETS:
        print(name, len(list(files(sys.argv[1], name))), "scenes in", FOLDER / name)
