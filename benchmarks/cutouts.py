"""What a cut-out costs. As a command, how near its alpha is to true mattes:

python benchmarks/cutouts.py DATA      # DATA/matting holds images/ and alpha/
"""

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
from lfgraph.graphs import semantic
from lfgraph.image.color import ADOBE_RGB, profile_of
from lfgraph.nodes.products.alpha import alpha
from lfgraph.nodes.products.cutout import cutout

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
    Image.fromarray(photograph(640, 480)).save(small)
    Image.fromarray(photograph(4032, 3024)).save(phone, icc_profile=profile_of(ADOBE_RGB, 2.2))
    Image.fromarray(photograph(8064, 6048)).save(huge)
    for what, file, target in (("640x480", small, 1.2), ("12 megapixels with a profile", phone, 5)):
        with one_core():
            cost = timed(partial(lfgraph.detect, file)) / one
        yield f"a warm detect with its cut-out, {what}", f"{cost:.2f} units", f"{target} or less"
    yield "its peak memory", f"{peak_megabytes(DETECT, phone):.0f} MB", "1024 MB or less"
    yield "the map alone of 48 megapixels", f"{peak_megabytes(MAP, huge):.0f} MB", "1024 MB or less"
    yield "detect on 48 megapixels", f"{peak_megabytes(DETECT, huge):.0f} MB", None


def ours(saliency, mask, picture):
    return cutout(alpha(saliency, mask, picture), picture)[..., 3] / 255


def pymatting_closed_form(saliency, mask, picture):
    """With its defaults, on the band that `alpha` takes as unknown, and with the colours too."""
    import pymatting

    from lfgraph.nodes._filters.matting_prior import unknown_band

    log_odds = np.log(np.maximum(saliency, 1e-6) / np.maximum(1 - saliency, 1e-6))
    band = unknown_band(log_odds, alpha.node.parameters["margin"] * max(mask.shape))
    found = pymatting.estimate_alpha_cf(picture / 255, np.where(band, 0.5, log_odds > 0))
    pymatting.estimate_foreground_ml(picture / 255, found)
    return found


def accuracy(folder):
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


if __name__ == "__main__":
    print(accuracy(Path(sys.argv[1]) / "matting"))
