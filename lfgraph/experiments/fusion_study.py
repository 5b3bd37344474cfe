"""The second pass of a study: fitted fusions, scored on the scenes that they were not fitted to."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lfgraph.core.cache import CacheLike
from lfgraph.core.graph import Graph
from lfgraph.engine.cluster import Cluster
from lfgraph.engine.runner import run_job
from lfgraph.evaluate.compare import as_dataset
from lfgraph.evaluate.summary import bootstrap_weights, summarize
from lfgraph.experiments.fitting import Fitter
from lfgraph.experiments.study import Study, Variant, finished_records, read_arrays
from lfgraph.files.place import Place
from lfgraph.scenes.dataset import DataSet

SHOWN = ("precision", "recall", "f", "ap", "mae", "s_measure", "max_f")
DIFFERENCE = ("s_measure_difference", "s_measure_difference_low", "s_measure_difference_high")
SceneScores = dict[str, dict[str, Any]]  # variant -> scene -> its scores


def variant_scores(folder: Place, records: Mapping[str, Any]) -> SceneScores:
    scores: SceneScores = {}
    for scene, record in records.items():
        arrays = read_arrays(folder, scene)
        for variant in record["variants"]:
            stored = arrays[f"scores {variant}"]
            scores.setdefault(variant, {})[scene] = {k: stored[k] for k in stored.dtype.names}
    return scores


def overall(by_scene: Mapping[str, Any], scenes: Iterable[str] | None = None) -> dict[str, Any]:
    """One variant's scores on a set of scenes, with their number."""
    chosen = {name: [by_scene[name]] for name in scenes or by_scene if name in by_scene}
    if not chosen:
        return {"scenes": 0}
    summary = summarize(as_dataset([""], chosen), resamples=1)
    return {"scenes": len(chosen), **{name: summary[name].values[0, 0].item() for name in SHOWN}}


def difference(
    by_scene: Sequence[Mapping[str, Any]], full: Mapping[str, Any], seed: int
) -> dict[str, float]:
    """How a variant's S-measure differs from the full graph's, with a paired 95% interval.

    `by_scene` has the variant's scores in each repeat. A scene counts once, with its mean.
    """
    names = [name for name in full if any(name in repeat for repeat in by_scene)]
    if not names:
        return {}
    own = [np.mean([r[name]["s_measure"] for r in by_scene if name in r]) for name in names]
    gains = np.subtract(own, [full[name]["s_measure"] for name in names])
    value, *draws = bootstrap_weights(len(names), 1000, seed) @ gains
    return dict(zip(DIFFERENCE, [value, *np.quantile(draws, [0.025, 0.975])], strict=True))


def averaged(rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The mean over the repeats of a split."""
    common = (name for name in rows[0] if all(name in row for row in rows))
    means = {name: float(np.mean([row[name] for row in rows])) for name in common}
    return means | {"scenes": round(means["scenes"])}


def second_pass(
    fitter: Fitter,
    graphs: Mapping[str, Graph],
    scenes: DataSet,
    size: int,
    cluster: Cluster,
    cache: CacheLike,
    force: bool,
    progress: bool,
) -> tuple[SceneScores, dict[str, str]]:
    """Score graphs with fitted fusions, and return their scores and the failed scenes."""
    scenes, folder = scenes.select(fitter.records), fitter.folder / "fitted"
    variants = {name: Variant(graph) for name, graph in graphs.items()}
    job = Study.of({"job": "fitted fusion"}, fitter.graph, size, variants)
    where = replace(cluster, shard=(0, 1))
    summary = run_job(job, scenes, folder, where, cache=cache, force=force, progress=progress)
    return variant_scores(folder, finished_records(folder, summary, scenes)), summary.failed
