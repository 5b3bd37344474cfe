"""The two papers' rivals. `section` times them, and this command prints their accuracy:

python benchmarks/rivals.py DATA [ecssd] [stacks]
"""

import logging
import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from skimage.data import astronaut
from sklearn.metrics import roc_auc_score
from workloads import hfut_parts, one_core, timed, unit

import lfgraph
from lfgraph.evaluate.scores import score
from lfgraph.evaluate.tables import as_text
from lfgraph.image.scaling import binary_mask, eight_bit_map, resize
from lfgraph.recipes.recipe import GRAPHS

#: On all of ECSSD, in the published order (Wang et al. 2017, the DRFI paper, Table 4).
PUBLISHED_AUC = {"hs": 0.837, "cb": 0.824, "pca": 0.817, "lr": 0.815}


def section(scratch):
    parts = hfut_parts()
    one = unit(*parts["views"][3, 3:5])
    light_field = lfgraph.scene_from_arrays(**parts)
    photograph = lfgraph.scene_from_arrays(all_focus=resize(astronaut()[:384], (300, 400)))
    for names, scene, what in (
        (("lfs", "wsc"), light_field, "the light field"),
        (PUBLISHED_AUC, photograph, "a photograph of 400x300"),
    ):
        for name in names:
            with one_core():
                cost = timed(partial(GRAPHS[name]().compute, scene)) / one
            yield f"{name} on {what}", f"{cost:.2f} units", "2 or less"


def auc(levels, mask):
    """The area under the ROC curve of an 8-bit map, from its histograms."""
    counts = np.concatenate([np.bincount(levels[part], minlength=256) for part in (~mask, mask)])
    return roc_auc_score(np.arange(512) >= 256, np.arange(512) % 256, sample_weight=counts)


def ecssd(data):
    rows = []
    for name, scene in lfgraph.open_dataset(data / "ecssd").items():
        mask = binary_mask(*scene.frames["mask"])
        (file,) = (data / "ecssd_published_maps/HS").glob(f"{name}.*")
        theirs = resize(cv2.imread(str(file), cv2.IMREAD_GRAYSCALE), mask.shape)
        maps = {model: eight_bit_map(GRAPHS[model]().compute(scene)) for model in PUBLISHED_AUC}
        for model, levels in (maps | {"hs, its authors' maps": theirs}).items():
            scores = score(levels, mask)
            row = {"model": model, "S": scores["s_measure"], "MAE": scores["mae"]}
            row |= {"adaptive F": scores["adaptive_f"], "AUC": auc(levels, mask)}
            row["published AUC"] = PUBLISHED_AUC.get(model)
            if model == "hs":
                row["r with the authors' maps"] = np.corrcoef(levels.flat, theirs.flat)[0, 1]
            rows.append(row)
    return pd.DataFrame(rows).groupby("model", sort=False).mean().reset_index()


def stacks(data):
    illum = lfgraph.open_scene(data / "stacks/illum", folders={"mask": data / "stacks/illum_masks"})
    rows = []
    for name, scene in (("lfsd", lfgraph.open_scene(data / "stacks/lfsd")), ("illum", illum)):
        mask, row = binary_mask(*scene.frames["mask"]), {"S": f"stacks/{name}"}
        for graph in ("zhang2017", "dilf", "wsc", "lfs"):
            row[graph] = score(GRAPHS[graph]().compute(scene, cache=True), mask)["s_measure"]
        rows.append(row)
    return pd.DataFrame(rows)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    sections = {function.__name__: function for function in (ecssd, stacks)}
    for chosen in sys.argv[2:] or sections:
        print(as_text(sections[chosen](Path(sys.argv[1]))), end="\n\n", flush=True)
