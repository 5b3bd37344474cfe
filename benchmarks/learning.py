"""Benchmarks of training. `section` times an epoch; run as a script, it gives the accuracies.

python benchmarks/learning.py DATA
"""

import sys
import tempfile
import time
import zlib
from pathlib import Path

import cv2
import numpy as np

import lfgraph
from lfgraph.image.scaling import binary_mask, resize


def section(scratch):
    import torch

    from lfgraph.network.loop import mask_loss

    nn = torch.nn
    torch.set_num_threads(1)
    scenes = [lfgraph.demo_scene(side=128, grid=3, seed=seed) for seed in range(40)]
    cache = lfgraph.Cache(scratch / "cache")
    items = lfgraph.torch_dataset(
        scenes, ["focal_stack", "mask"], shape=(128, 128), graph=lfgraph.graphs.scene_graph()
    )
    stacks, masks = (torch.stack([item[k] for item in items]) for k in ("focal_stack", "mask"))

    def plain(make, epochs):
        module = make()
        optimizer = torch.optim.AdamW(module.parameters())
        for _ in range(epochs):
            for batch in torch.randperm(len(stacks)).split(8):
                optimizer.zero_grad()
                mask_loss(module(stacks[batch]), masks[batch]).backward()
                optimizer.step()

    def ours(make, epochs, validation):
        net = lfgraph.learned(make, inputs=["focal_stack"], shape=(128, 128))
        graph = lfgraph.graphs.scene_graph().add(net)
        options = {"epochs": epochs, "validation": validation, "cache": cache, "progress": False}
        lfgraph.train(scenes, scratch / "weights", graph=graph, force=True, **options)

    def epoch(train, *arguments):
        """The CPU time of one more epoch, which leaves out reading the cache."""
        seconds = []
        for epochs in (1, 1, 9):
            start = time.process_time()
            train(arguments[0], epochs, *arguments[1:])
            seconds.append(time.process_time() - start)
        return (seconds[2] - seconds[1]) / 8

    def network(*widths):
        pairs = zip((36, *widths), (*widths, 1), strict=True)
        layers = [own for a, b in pairs for own in (nn.Conv2d(a, b, 3, padding=1), nn.ReLU())]
        return nn.Sequential(nn.Flatten(1, 2), *layers[:-1])

    for label, make in (("one layer", network), ("three layers", lambda: network(16, 16))):
        base = epoch(plain, make)
        for validation in (0.1, 0):
            what = f"an epoch of {label} on 40 stacks, validation {validation}, over a plain loop"
            yield what, f"{epoch(ours, make, validation) / base:.2f} times", "1.2 or less"


def mask_file(scene):
    return scene.frames["mask"]


@lfgraph.node(pure=True, files={"frames": mask_file})
def true_mask(frames, shape):
    return resize(binary_mask(*frames).astype(np.float32), shape)


@lfgraph.node(pure=True)
def smooth_noise(all_focus):
    coarse = np.random.default_rng(zlib.crc32(all_focus.tobytes())).random((8, 8), np.float32)
    return cv2.resize(coarse, all_focus.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def accuracies(data, scratch):
    """The fusion on NLPR: cross-validated with three cues, as shipped, and tuned on 24 others."""
    graph, scenes = lfgraph.graphs.semantic().add(true_mask, smooth_noise), data / "nlpr_test"
    common = {"cache": lfgraph.Cache(scratch / "cache"), "progress": False}
    runs = {}
    for name in ("no cue", "smooth_noise", "true_mask"):
        cues = [name] if name in graph else []
        runs[name] = lfgraph.cross_validate(
            graph, scenes, scratch / name, part="fusion", cues=cues, **common
        )
    weights = scratch / "rgbd.safetensors"
    lfgraph.train(data / "rgbd", weights, part="fusion", force=True, **common)
    for name, path in (("shipped", None), ("tuned on rgbd", weights)):
        runs[name] = scratch / name
        lfgraph.run_dataset(graph.set("fused_map", weights=path), scenes, runs[name], **common)
    summary = lfgraph.summarize(lfgraph.score_maps(runs))
    print(summary["s_measure"].to_pandas().round(4).to_markdown())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        accuracies(Path(sys.argv[1]), Path(folder))
