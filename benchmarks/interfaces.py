"""Every command, cold, and every public function, warm, on a small input and on a large one."""

import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from one_scene import ratio
from workloads import hfut_parts, one_core, timed, unit

import lfgraph
from lfgraph.scenes.rendering import render


class Sizes(NamedTuple):
    photo: tuple[int, int]  # the width and height of a photograph, a slice and a mask
    side: int  # of a view
    grid: int
    scenes: int


SIZES = {"small": Sizes((600, 400), 200, 5, 6), "large": Sizes((4200, 2800), 720, 11, 30)}
#: Each runs in the inputs' folder, after those before it.
COMMANDS = """
graph multicue
demo --out demo
info stack
info views
info set
ingest views --out stores
ingest set --out set_stores
detect photo.jpg --out photo_out
detect stack --out stack_out
detect views --out views_out --write disparity,refocused,views
detect photo.jpg --out one.png
detect photo.jpg --out clicked.png --exclude 300,200
detect set --out clouds --intrinsics 500,500,220,220 --unit 0.01 --write cloud
run views --out views_run
run set --out multicue
run set --out ft --graph ft
status multicue
show photo.jpg --out photo.png
show views --out views.png
eval multicue ft
eval photo_maps --masks photo_masks
report multicue ft --out report
figure multicue ft --gains 2 --out grid.pdf
vote set/GT multicue/maps ft/maps --out voted
locations set/GT --out locations.png
tune set --out tuned
ablate set --out ablation --study leave-out
compare views_set --paper zhang2017 --out paper
train set --part fusion --epochs 1 --out fusion.safetensors
crossval set --part fusion --folds 2 --epochs 1 --out folds
""".strip().splitlines()


def write(file, pixels):
    file.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(file), pixels)


def write_inputs(folder, sizes):
    views, mask, _ = render(side=sizes.side, grid=sizes.grid, seed=101)
    for s, t in np.ndindex(sizes.grid, sizes.grid):
        write(folder / f"views/{s}_{t}.png", views[s, t])
    lfgraph.save_scene(
        lfgraph.scene_from_arrays(views=views, mask=mask), folder / "views_set/a.zarr"
    )

    photo = cv2.resize(views[0, 0], sizes.photo, interpolation=cv2.INTER_CUBIC)
    write(folder / "photo.jpg", photo)
    for index, picture in enumerate(hfut_parts(600, 10, 102)["focal_stack"]):
        write(folder / f"stack/{index}.jpg", cv2.resize(picture, sizes.photo))
    for index in range(4):
        write(folder / f"photo_maps/{index}.png", photo[..., index % 3])
        write(folder / f"photo_masks/{index}.png", cv2.resize(mask * np.uint8(255), sizes.photo))

    for index in range(sizes.scenes):
        views, mask, disparity = render(side=440, grid=1, seed=200 + index)
        depth = cv2.normalize(disparity, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        for role, pixels in {
            "RGB": views[0, 0],
            "depth": depth,
            "GT": mask * np.uint8(255),
        }.items():
            write(folder / f"set/{role}/{index}.png", pixels)
    return folder


def cold(folder, command):
    start, words = time.perf_counter(), [sys.executable, "-m", "lfgraph", *command.split()]
    subprocess.run(words, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def one_layer():
    from torch import nn

    return nn.Conv2d(3, 1, 3, padding=1)


def network():
    return lfgraph.graphs.scene_graph().add(lfgraph.learned(one_layer, inputs=["all_focus"]))


def functions(folder):
    """The public functions that no command above stands for, each with what it needs made."""
    graph, names = lfgraph.graphs.multicue(), (str(folder / f"new{number}") for number in count())
    photo, views = (lfgraph.open_scene(folder / name) for name in ("photo.jpg", "views"))
    scenes, pixels = lfgraph.open_dataset(folder / "set"), views.light_field.values[:, :, 0]
    bound, found = graph.bind(views)[["saliency", "depth"]].compute(), lfgraph.detect(photo)
    scores, run = lfgraph.score_maps(folder / "ft"), folder / "multicue"
    measured = lfgraph.detect(views)["disparity"].compute()
    masks, nearness = [found["mask"].values] * 3, bound["depth"].values
    return {
        "open_scene(views)": lambda: lfgraph.open_scene(folder / "views"),
        "open_dataset(set), and each scene": lambda: [
            *lfgraph.open_dataset(folder / "set").values()
        ],
        "scene_from_arrays(views)": lambda: lfgraph.scene_from_arrays(views=pixels),
        "save_scene(views)": lambda: lfgraph.save_scene(views, f"{next(names)}.zarr"),
        "demo_scene": lambda: lfgraph.demo_scene(side=pixels.shape[2], grid=len(pixels)),
        "render_light_field, of a view": lambda: lfgraph.render_light_field(pixels[0, 0], nearness),
        "save_picture(the photo's cut-out)": lambda: lfgraph.save_picture(
            found["cutout"], f"{next(names)}.png"
        ),
        "detect(photo)": lambda: lfgraph.detect(photo),
        "detect(views)": lambda: lfgraph.detect(views),
        "graph.set, wire and add_cue": lambda: graph.set("regions", region_size=200).add_cue(
            lfgraph.wire(lambda lab: lab[..., 1], "redness"), 0.2
        ),
        "graph.draw": graph.draw,
        "graph.compute(views)": lambda: graph.compute(views),
        "graph.bind(views)": lambda: graph.bind(views),
        "graph.bind(set)": lambda: graph.bind(scenes),
        "regrid": lambda: lfgraph.regrid(bound),
        "refocus(views), one plane": lambda: (
            lfgraph.refocus(views, disparity=0.5).mean(("s", "t")).compute()
        ),
        "show(the photo's map)": lambda: lfgraph.show(found["saliency"], out=f"{next(names)}.png"),
        "open_run, and its mean map": lambda: (
            lfgraph.open_run(run).to_dataset()["saliency"].mean("scene").compute()
        ),
        "Run.to_dataframe": lambda: lfgraph.open_run(run).to_dataframe(),
        "score_table": lambda: lfgraph.score_table(scores),
        "learned, and train(set) for an epoch": lambda: lfgraph.train(
            scenes, f"{next(names)}.safetensors", graph=network(), epochs=1
        ),
        "score(run)": lambda: lfgraph.score(lfgraph.open_run(run).to_dataset()).compute(),
        "score(disparity)": lambda: lfgraph.score(measured, measured.rename("true_disparity")),
        "summarize": lambda: lfgraph.summarize(scores),
        "majority_vote(3 masks of the photo)": lambda: lfgraph.majority_vote(masks),
        "torch_dataset(set), every item": lambda: [*lfgraph.torch_dataset(scenes, ["lab", "mask"])],
    }


def section(scratch):
    one = unit(*hfut_parts()["views"][3, 3:5])
    folders = [write_inputs(scratch / name, sizes) for name, sizes in SIZES.items()]
    for command in COMMANDS:
        seconds = [cold(folder, command) for folder in folders]
        yield f"`{without_output(command)}`", in_units(seconds, one), None
    calls = [functions(folder) for folder in folders]
    for name in calls[0]:
        yield name, in_units([timed(own[name], 1) for own in calls], one), None
    yield from against_decoding(folders[-1])


def without_output(command):
    words = command.split()
    at = words.index("--out") if "--out" in words else len(words)
    return command if command.startswith("detect") else " ".join([*words[:at], *words[at + 2 :]])


def in_units(seconds, one):
    return " and ".join(
        f"{own / one:.2g}" if own < 10 * one else f"{own / one:.0f}" for own in seconds
    )


def against_decoding(folder: Path):
    """Two jobs that need little beyond reading their files once."""
    maps, masks, stack = folder / "photo_maps", folder / "photo_masks", folder / "stack"

    def decoding(*folders):
        return timed(
            lambda: [cv2.imread(str(f), -1).shape for own in folders for f in own.iterdir()], 1
        )

    def opening():
        for file in stack.iterdir():  # or its thumbnails would be cached
            file.touch()
        lfgraph.open_scene(stack)

    with one_core():
        scoring = ratio(
            lambda: timed(lambda: lfgraph.score_maps(maps, masks), 1),
            lambda: decoding(maps, masks),
            3,
        )
        recognising = ratio(lambda: timed(opening, 1), lambda: decoding(stack), 3)
    yield "scoring large maps, against decoding them and their masks", f"{scoring:.1f}", "4 or less"
    yield "recognising a large stack, against decoding it", f"{recognising:.1f}", "2 or less"
