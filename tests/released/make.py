"""Write what a release stores, with that release installed, into an empty folder.

Each zip beside this file holds one release's output, with the absolute paths in its JSON files
shortened, and of `tuned` only the parameter and SVM files.
0.1.0.zip is from commit 9769674, 0.2.0.zip from 7247f97, and 0.3.0.zip from c181b10. The first two
have no sweep and no fusion.
"""

from pathlib import Path

import numpy as np

import lfgraph

scene = lfgraph.demo_scene(side=32, grid=3)
views, mask = scene["views"].values[:, :, 0], scene["mask"].values.squeeze()
disparity = lfgraph.graphs.multicue().compute(scene, "disparity")
parts = {"views": views, "focal_stack": views[1].astype(np.uint16) * 257}
parts |= {"all_focus": views[1, 1], "depth": disparity, "mask": mask}
lfgraph.ingest(lfgraph.scene_from_arrays(**parts, name="rendered"), "stores")

Path("broken.png").touch()
inputs, kept = ["stores/rendered.zarr", "broken.png"], ["depth", "contrast"]
lfgraph.run_dataset("multicue", inputs, "run", keep=kept, write=["mask", "cutout"])
results = {f"run_{name}": a.values for name, a in lfgraph.open_run("run")["rendered"].items()}

sweep = {"regions.region_size": [30, 60]}
lfgraph.run_dataset("multicue", "stores", "sweep", sweep=sweep, keep=["regions"])
results |= {f"sweep_{name}": a.values for name, a in lfgraph.open_run("sweep")["rendered"].items()}

scenes = [lfgraph.demo_scene(side=48, grid=3, seed=seed) for seed in (1, 2)]
lfgraph.train(scenes, "fusion.safetensors", part="fusion", epochs=3, validation=0)
tuned = lfgraph.graphs.semantic().set("fused_map", weights="fusion.safetensors")
for name in ("semantic_map", "fused_map"):
    results[name] = tuned.compute(lfgraph.open_scene("stores"), name)
np.savez_compressed("values.npz", **parts, **results)

lfgraph.tune("multicue", scenes, "tuned", trials=3, svm="linear")
lfgraph.graphs.color_model("ft").compute(lfgraph.open_scene("stores"), cache="cache")
