"""Choose the semantic graph's two depth settings with one benchmark left out at a time.

python benchmarks/depth_settings.py RGBD    # a folder with one sub-folder for each benchmark
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import lfgraph
from lfgraph.evaluate.scores import score
from lfgraph.evaluate.tables import as_text
from lfgraph.graphs import semantic
from lfgraph.nodes.semantic.depth_refinement import depth_refined
from lfgraph.nodes.semantic.outline import crisp

# `behind` stops at 4, since more would erase a confident second object. The first is no depth.
SETTINGS = list(product((0, 2, 4), (0, 0.3, 1)))


def scores_by_setting(scene):
    """S and MAE for each of the settings."""
    names = ["semantic_map", "depth", "depth_trust", "picture"]
    result = semantic().bind(scene)[names].compute()
    found, depth, trust, picture = (result[name].values for name in names)
    scores = []
    for behind, weight in SETTINGS:
        refined = depth_refined(found, depth, trust, behind=behind).astype(np.float32)
        saliency = crisp(refined, picture, depth, trust, depth_weight=weight)
        scored = score(saliency, scene["mask"].values)
        scores.append((scored["s_measure"], scored["mae"]))
    return scores


def best(scores):
    s, mae = np.mean(scores, axis=0).T
    return np.argmax(s - mae)


def main(root):
    sets = {
        folder.name: np.array([scores_by_setting(s) for s in lfgraph.open_dataset(folder).values()])
        for folder in sorted(Path(root).iterdir())
    }
    rows, left_out = [], []
    for name, own in sets.items():
        chosen = best(np.concatenate([other for other in sets.values() if other is not own]))
        left_out.append(own[:, [0, chosen]])
        rows.append([name, len(own), *SETTINGS[chosen], *left_out[-1].mean(axis=0).ravel()])
    pooled, everything = np.concatenate(left_out), np.concatenate(list(sets.values()))
    rows.append(["all, each left out", len(pooled), None, None, *pooled.mean(axis=0).ravel()])
    columns = ["left out", "scenes", "behind", "depth_weight"]
    print(
        as_text(pd.DataFrame(rows, columns=[*columns, "S, no depth", "MAE, no depth", "S", "MAE"]))
    )
    print("chosen on all scenes:", SETTINGS[best(everything)])


if __name__ == "__main__":
    main(sys.argv[1])
