"""Print the tables of docs/results.md that no command gives.

python benchmarks/accuracy.py DATA [SECTION]... [SET]...

The sections are light_fields, stacks, polarity, fusion, views, confidence and precision.
Naming rgbd or nlpr_test limits the rendered light fields to that set.
"""

import logging
import sys
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import rendered
from scipy.stats import bootstrap
from sklearn.metrics import roc_auc_score

import lfgraph
from lfgraph import wire
from lfgraph.evaluate.scores import score
from lfgraph.evaluate.tables import as_text
from lfgraph.graphs import multicue, semantic
from lfgraph.nodes.semantic.outline import guided_map
from lfgraph.scenes import rendering
from lfgraph.scenes.layers import family_layers

SEEDS = range(8)
FAMILIES = ("plain", "camouflaged", "poster")


def s_of(graph, scene, mask=None, cache=True):
    truth = next(iter(scene.frames["mask"])) if mask is None else mask
    return score(graph.compute(scene, cache=cache), truth)["s_measure"]


def family(name):
    return [lfgraph.demo_scene(family=name, seed=seed) for seed in SEEDS]


def without_depth():
    def flat(shape):
        return np.zeros(shape)

    return semantic().replace("depth", flat)


def fusion(data):
    """All columns end in the guided filter, without the closer look."""
    graphs = {
        "without the fusion": semantic().replace(
            "saliency", wire(guided_map, fused_map="semantic_map")
        ),
        "with the fusion, but no depth": without_depth().set("saliency", crops=0),
        "with the fusion": semantic().set("saliency", crops=0),
    }
    sets = {
        name: lfgraph.open_dataset(data / name).values() for name in ("rgbd", "nlpr_test", "ecssd")
    }
    for name, scenes in (sets | {name: family(name) for name in FAMILIES}).items():
        each = [{k: s_of(g, scene) for k, g in graphs.items()} for scene in scenes]
        yield {"S of semantic": name} | pd.DataFrame(each).mean().to_dict()


def light_fields(data, sets):
    """Each graph's S for each thing that it is given, and its gain over the picture alone."""
    for name in sets:
        files = list(rendered.files(data, name))
        for make in (semantic, multicue):
            graph = make()
            each = pd.DataFrame(
                {given: s_of(graph, rendered.scene_of(file, given)) for given in rendered.GIVEN}
                for file in files
            )
            row = {"set": name, "graph": make.__name__}
            yield row | each.mean().to_dict()
            gains = each.drop(columns="picture").sub(each["picture"], axis=0)
            yield row | {"graph": "its gain", "picture": ""} | gains.apply(with_interval).to_dict()


def with_interval(gains):
    low, high = bootstrap([gains.to_numpy()], np.mean, random_state=0).confidence_interval
    return f"{gains.mean():+.3f} [{low:+.3f}, {high:+.3f}]"


def stacks(data):
    """The two real focal stacks that have masks."""
    illum = lfgraph.open_scene(data / "stacks/illum", folders={"mask": data / "stacks/illum_masks"})
    graphs = {"semantic": semantic(), "without depth": without_depth(), "multicue": multicue()}
    for name, scene in {"lfsd": lfgraph.open_scene(data / "stacks/lfsd"), "illum": illum}.items():
        yield {"S": f"stacks/{name}"} | {k: s_of(graph, scene) for k, graph in graphs.items()}


def polarity(data, sets):
    """How many lone scenes have their depth upside down in `semantic`."""
    graph = semantic()
    for name in sets:
        counts = dict.fromkeys(("stack", "stack alone", "hard stack", "views"), 0)
        for file in rendered.files(data, name):
            truth = np.load(file)["depth"]
            for given in counts:
                depth = graph.compute(rendered.scene_of(file, given), "depth", cache=True)
                counts[given] += int(np.mean(np.asarray(depth) * (truth - truth.mean())) < 0)
        yield {"upside down": name} | counts


def views(data):
    rows = []
    for seed in SEEDS:
        layers = family_layers("occluded", 328, seed)
        light_field, mask, disparity = rendering.rendered(layers, 7)
        found = lfgraph.detect(light_field)
        maps, overlaps = found["view_saliency"].values > 0.5, []
        for s, t in ((3, 3), (0, 0), (0, 6), (6, 0), (6, 6)):
            truth = rendering.mask_of_view(layers, s - 3, t - 3)
            overlaps.append(np.sum(maps[s, t] & truth) / np.sum(maps[s, t] | truth))
        error = abs(float(found["focus_disparity"]) - np.median(disparity[mask]))
        rows.append([overlaps[0], overlaps[0] - min(overlaps[1:]), error])
    names = ("IoU of the centre", "IoU lost in the worst corner", "error of focus, px a step")
    for name, values in zip(names, np.transpose(rows), strict=True):
        yield {"occluded": name, "mean": values.mean(), "least": values.min(), "most": values.max()}


def confidence(data):
    scenes = lfgraph.open_dataset([data / "rgbd", data / "nlpr_test"]).values()
    for make in (semantic, multicue):
        graph = make()
        each = [(s_of(graph, s) < 0.8, graph.compute(s, "confidence", cache=True)) for s in scenes]
        is_bad, sure = (np.array(column) for column in zip(*each, strict=True))
        yield {
            "graph": make.__name__,
            "maps with S under 0.8": f"{is_bad.sum()} of {len(each)}",
            "AUC": roc_auc_score(is_bad, -sure),
            "confidence under 0.5": np.sum(sure < 0.5),
            "both": np.sum(is_bad & (sure < 0.5)),
        }


def precision(data):
    """float32 runs in torch, so it needs the extra `semantic`."""
    from lfgraph.network import inference

    graph = semantic()
    sets = {name: lfgraph.open_dataset(data / name) for name in ("rgbd", "nlpr_test", "ecssd")}
    for is_exported in (True, False):
        inference._load_backbone.cache_clear()
        inference._load_head.cache_clear()
        with mock.patch.object(inference, "_is_exported", return_value=is_exported):
            yield {"S of semantic": "8 bits" if is_exported else "float32"} | {
                name: f"{np.mean([s_of(graph, s, cache=False) for s in own.values()]):.4f}"
                for name, own in sets.items()
            }


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    tables = (light_fields, stacks, polarity, fusion, views, confidence, precision)
    sections = {table.__name__: table for table in tables}
    sets = [name for name in rendered.SETS if name in sys.argv] or rendered.SETS
    sections |= {table.__name__: partial(table, sets=sets) for table in (light_fields, polarity)}
    for section in [name for name in sys.argv[2:] if name not in rendered.SETS] or sections:
        print(as_text(pd.DataFrame(sections[section](Path(sys.argv[1])))), end="\n\n", flush=True)
