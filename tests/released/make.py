"""Write what a release stores, with that release installed, into an empty folder.

Each zip beside this file holds one release's output, with the absolute paths in its JSON files
shortened. 0.1.0.zip is from commit 9769674.
"""

from pathlib import Path

import numpy as np

import lfgraph
from lfgraph.scenes.rendering import render

views, mask, disparity = render(side=32, grid=3)
parts = {"views": views, "focal_stack": views[1].astype(np.uint16) * 257}
parts |= {"all_focus": views[1, 1], "depth": disparity, "mask": mask}
lfgraph.ingest(lfgraph.scene_from_arrays(**parts, name="rendered"), "stores")

Path("broken.png").touch()
inputs, kept = ["stores/rendered.zarr", "broken.png"], ["depth", "contrast"]
lfgraph.run_dataset("multicue", inputs, "run", keep=kept, write=["mask", "cutout"])
results = {f"run_{name}": a.values for name, a in lfgraph.open_run("run")["rendered"].items()}
np.savez_compressed("values.npz", **parts, **results)

scenes = [lfgraph.demo_scene(side=48, grid=3, seed=seed) for seed in (1, 2)]
lfgraph.tune("multicue", scenes, "tuned", trials=3, svm="linear")
