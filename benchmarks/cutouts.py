"""What a cut-out costs. As a command, how good it is, also beside ONNX models that you name:

python benchmarks/cutouts.py DATA [outlines] [mattes] [clicks] [--peer NAME=FILE.onnx]...

DATA holds davis/ and ecssd/ with images/ and masks/, matting/ with images/ and alpha/, and rgbd/.
A peer takes one square RGB picture and gives a map, as the models of rembg do. For the section of
run.py, LFGRAPH_ISNET names IS-Net's file.
"""

import argparse
import os
import subprocess
import sys
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage import data
from tabulate import tabulate
from workloads import hfut_parts, one_core, timed, unit

import lfgraph
from lfgraph.evaluate.scores import score
from lfgraph.graphs import semantic, with_choice
from lfgraph.image.color import ADOBE_RGB, profile_of
from lfgraph.image.scaling import binary_mask, norm, resize, resize_mask
from lfgraph.network.inference import standardized
from lfgraph.nodes.products.alpha import alpha
from lfgraph.nodes.products.cutout import cutout
from lfgraph.nodes.products.cutout import mask as mask_of

DOUBTFUL = ("GT13", "GT21", "GT25")  # which object is meant is open in these
PEAK = """
import sys, lfgraph
{}
print(*(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""
DETECT = "lfgraph.detect(sys.argv[1])"
MAP = "lfgraph.graphs.semantic().compute(lfgraph.open_scene(sys.argv[1]))"


def photograph(width, height):
    """The astronaut, who has hair and fills half of the picture."""
    return cv2.resize(data.astronaut()[:384], (width, height), interpolation=cv2.INTER_CUBIC)


def peak_megabytes(call, file):
    return int(subprocess.check_output([sys.executable, "-c", PEAK.format(call), file])) / 1024


def section(scratch):
    """Yields (what, measured, target)."""
    one = unit(*hfut_parts()["views"][3, 3:5])
    small, phone, huge = (scratch / f"{name}.jpg" for name in ("small", "phone", "huge"))
    Image.fromarray(photograph(4032, 3024)).save(phone, icc_profile=profile_of(ADOBE_RGB, 2.2))
    Image.fromarray(photograph(8064, 6048)).save(huge)
    # An object that leaves room around it takes all of the closer look's crops.
    Image.fromarray(np.pad(photograph(300, 400), ((40, 40), (277, 277), (0, 0)))).save(small)
    with one_core():
        warm, large = (timed(partial(lfgraph.detect, file)) for file in (small, phone))
        yield "a warm detect with its cut-out, 854x480", f"{warm / one:.2f} units", None
        if file := os.environ.get("LFGRAPH_ISNET"):
            theirs = timed(partial(peer(file), np.asarray(Image.open(small))))
            yield "the same against IS-Net's map", f"{warm / theirs:.2f}", "0.5 or less"
    yield "the same of 12 megapixels with a profile", f"{large / one:.2f} units", "5 or less"
    yield "its peak memory", f"{peak_megabytes(DETECT, phone):.0f} MB", "1024 MB or less"
    yield "the map alone of 48 megapixels", f"{peak_megabytes(MAP, huge):.0f} MB", "1024 MB or less"
    yield "detect on 48 megapixels", f"{peak_megabytes(DETECT, huge):.0f} MB", None


def ours(saliency, mask, picture):
    return cutout(alpha(saliency, mask, picture), picture)[..., 3] / 255


def pymatting_closed_form(saliency, mask, picture):
    """With its defaults, on the band that `alpha` takes as unknown, and with the colours too."""
    import pymatting

    from lfgraph.nodes._filters.matting_prior import REACH, unknown_band

    log_odds = np.log(np.maximum(saliency, 1e-6) / np.maximum(1 - saliency, 1e-6))
    band = unknown_band(
        log_odds, *np.multiply([alpha.node.parameters["margin"], REACH], max(mask.shape))
    )
    found = pymatting.estimate_alpha_cf(picture / 255, np.where(band, 0.5, log_odds > 0))
    pymatting.estimate_foreground_ml(picture / 255, found)
    return found


def mattes(folder):
    """The mean absolute error of alpha, over all pixels and where the truth is in (0.05, 0.95)."""
    methods = {"the mask": lambda _, mask, __: mask, "the map": lambda saliency, *_: saliency}
    if find_spec("pymatting"):
        methods["PyMatting's closed form, on the same band"] = pymatting_closed_form
    methods["`cutout`"] = ours
    rows = {name: [] for name in methods}
    for file in sorted((folder / "images").iterdir()):
        if file.stem in DOUBTFUL:
            continue
        truth = np.asarray(Image.open(folder / "alpha" / file.name).convert("L")) / 255
        inputs = semantic().compute(lfgraph.open_scene(file), "saliency", "mask", "picture")
        for name, method in methods.items():
            if not rows[name]:
                method(*inputs)  # to load its compiled code
            start = time.process_time()
            error = np.abs(method(*inputs) - truth)
            seconds = time.process_time() - start
            rows[name].append((error.mean(), error[np.abs(truth - 0.5) < 0.45].mean(), seconds))
    table = [(name, *np.mean(values, axis=0)) for name, values in rows.items()]
    headers = ("alpha from", "all pixels", "partly transparent", "seconds")
    return tabulate(table, headers, "github", floatfmt=("", ".4f", ".3f", ".2f"))


def peer(file):
    """An ONNX model as a function from a picture to a map, on one core."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    (given,) = session.get_inputs()
    side = given.shape[-1]

    def saliency(picture):
        square = resize(picture, (side, side))[None]
        # IS-Net, at 1024 pixels, centres its colours. U²-Net standardises them as ImageNet's.
        centred = (square.transpose(0, 3, 1, 2) - np.float32(128)) / 256
        found = session.run(None, {given.name: centred if side == 1024 else standardized(square)})
        return resize(norm(found[0][0, 0]), picture.shape[:2])

    return saliency


def see_through(opacity, truth):
    """The percentage with alpha under 0.9, of the pixels more than 3 px inside both masks."""
    inside = cv2.erode(np.uint8((opacity > 0.5) & truth), np.ones((7, 7), np.uint8)) > 0
    return 100 * np.mean(opacity[inside] < 0.9) if inside.any() else 0


def outlines(folder, peers):
    """The scores of our map and alpha and of each peer's map, and the CPU time of each."""
    rows = {}

    def measure(name, method, truth):
        if name not in rows:
            method()  # to load it
        start = time.process_time()
        found = method()
        seconds, scores = time.process_time() - start, score(found, truth)
        row = scores["s_measure"], scores["boundary_iou"], see_through(found, truth), seconds
        rows.setdefault(name, []).append(row)
        return found

    graph = semantic()
    for file in sorted((folder / "images").iterdir()):
        picture = np.asarray(Image.open(file).convert("RGB"))
        truth = binary_mask(np.asarray(Image.open(folder / f"masks/{file.stem}.png").convert("L")))
        saliency = measure("our map", partial(graph.compute, picture), truth)
        chosen = mask_of(saliency, truth.shape) > 0
        measure("our alpha, from that map", partial(ours, saliency, chosen, picture), truth)
        for name, model in peers.items():
            measure(name, partial(model, picture), truth)
    table = [(name, *np.mean(values, axis=0)) for name, values in rows.items()]
    headers = (folder.name, "S", "boundary IoU", "see-through, %", "seconds")
    return tabulate(table, headers, "github", floatfmt=("", ".3f", ".3f", ".2f", ".2f"))


def next_click(mask, truth):
    """The parameter that gets the next click, and the middle of the largest error."""
    errors = {"points": truth & ~mask, "exclude": mask & ~truth}
    peaks = {
        kind: cv2.minMaxLoc(cv2.distanceTransform(np.pad(error, 1).view(np.uint8), cv2.DIST_L2, 5))
        for kind, error in errors.items()
    }
    kind = max(peaks, key=lambda kind: peaks[kind][1])
    return kind, tuple(np.subtract(peaks[kind][3], 1))


def clicks(folder, count=3):
    """The mask's IoU after each simulated click."""
    rows = []
    for scene in lfgraph.open_dataset(folder).values():
        truth = resize_mask(binary_mask(*scene.frames["mask"]), scene.input_shape)
        given, ious = {}, []
        for _ in range(count + 1):
            mask = with_choice(semantic(), **given).compute(scene, "mask", cache=True)
            ious.append(np.sum(mask & truth) / np.sum(mask | truth))
            kind, point = next_click(mask, truth)
            given[kind] = [*given.get(kind, ()), point]
        rows.append(ious)
    table = [
        ("mean IoU", *np.mean(rows, 0)),
        ("share with 0.9", *np.mean(np.array(rows) >= 0.9, 0)),
    ]
    return tabulate(table, ("clicks", *map(str, range(count + 1))), "github", floatfmt=".3f")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", default=["outlines", "mattes", "clicks"])
    parser.add_argument("--peer", action="append", default=[])
    parser.add_argument("--sets", default="davis,ecssd", help="for the table of outlines")
    asked = parser.parse_args()
    cv2.setNumThreads(1)
    if "outlines" in asked.tables:
        named = {name: peer(file) for name, file in (one.split("=", 1) for one in asked.peer)}
        for name in asked.sets.split(","):
            print(outlines(asked.data / name, named), end="\n\n", flush=True)
    if "mattes" in asked.tables:
        print(mattes(asked.data / "matting"), end="\n\n", flush=True)
    if "clicks" in asked.tables:
        print(clicks(asked.data / "rgbd"))
