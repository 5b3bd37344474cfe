"""Random search for the cue weights, and fitting an SVM to replace the weighted sum."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from lfgraph.core.cache import CacheLike
from lfgraph.core.graph import Graph
from lfgraph.engine.cluster import Cluster, chosen_cluster
from lfgraph.engine.runner import caller_restored, run_job
from lfgraph.errors import InputError, unknown
from lfgraph.evaluate.tables import as_text
from lfgraph.experiments.fitting import EQUAL, GIVEN, Fitter, cache_before_fusion, draw_weights
from lfgraph.experiments.fusion_study import averaged, overall, second_pass
from lfgraph.experiments.labelled import labelled
from lfgraph.experiments.study import Study, finished_records
from lfgraph.files.own_files import write_own
from lfgraph.files.place import PathLike, Place
from lfgraph.io.search import Inputs
from lfgraph.recipes.recipe import Recipe, as_recipe
from lfgraph.results.folder import encoded
from lfgraph.scenes.scene import WORKING_SIZE

if TYPE_CHECKING:
    from distributed import Client

SCORES = ("precision", "recall", "f", "mae")
FILES = ("params.json", "params-val.json", "tuning.json", "svm-linear.json", "svm-rbf.json")
KERNELS: tuple[Literal["linear", "rbf"], ...] = ("linear", "rbf")


@dataclass(frozen=True)
class Tuning:
    """What `tune` found.

    Attributes
    ----------
    weights : dict
        For each cue, its best weight on all scenes. They sum to 1.
    table : DataFrame
        The scores, in [0, 1]. Only its held-out rows are a fair test.
    files : list of str
        What was written.
    failed : dict
        For each scene that was left out, its error.
    """

    weights: dict[str, float]
    table: pd.DataFrame
    files: list[str]
    failed: dict[str, str]

    def __repr__(self) -> str:
        weights = ", ".join(f"{cue} {weight:.3f}" for cue, weight in self.weights.items())
        return f"{as_text(self.table)}\n\nbest weights on all scenes: {weights}"


@caller_restored()
def tune(
    graph: Graph | Recipe | str,
    inputs: Inputs,
    out: PathLike,
    *,
    trials: int = 100,
    seed: int = 0,
    svm: Literal["linear", "rbf"] | None = None,
    size: int = WORKING_SIZE,
    cache: CacheLike = None,
    force: bool = False,
    progress: bool = True,
    cluster: Cluster | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    scheduler_file: PathLike | None = None,
    client: "Client | None" = None,
    shard: tuple[int, int] | None = None,
    timeout: float | None = None,
) -> Tuning:
    """Random search for the cue weights with the best F-measure. Cues are computed only once.

    Parameters
    ----------
    graph : Graph or str
        A graph, the name of a built-in one, or "file.py:function".
    inputs : path, Scene, DataSet, or a list of paths and scenes
        Anything that `open_dataset` takes or gives. Every scene needs a mask.
    out : path or URL
        The folder for `params.json` (the best weights on all scenes), `params-val.json` (the best
        on the first validation split) and `tuning.json`.
    trials : int
        The number of random draws of the weights.
    seed : int
        The seed of the random weights and splits.
    svm : {"linear", "rbf"}, optional
        Also fit an SVM with this kernel, and write `svm-<kernel>.json`.
    size : int
        The working size: the long side is scaled down to this many pixels.
    cache : Cache, path or True, optional
        Keep every node's output, so that after an edit only what follows it runs again.
    force : bool
        Compute everything again, and replace the results of other settings.
    progress : bool
        Print the progress to standard error.
    cluster : Cluster, optional
        Where the scenes run. By default, on a local cluster that fits this machine.
    workers, scheduler, scheduler_file, client, shard, timeout : optional
        Shorthand for the fields of `Cluster`.

    Returns
    -------
    Tuning

    Examples
    --------
    >>> graph, scene = lfgraph.graphs.multicue(), lfgraph.demo_scene(side=64, grid=3)
    >>> tuning = lfgraph.tune(graph, scene, "tuned", trials=3, client=client)
    >>> tuned = graph.set("weights", **tuning.weights)
    >>> round(sum(tuning.weights.values()), 6)
    1.0
    """
    graph, recipe = as_recipe(graph)
    if svm not in (None, *KERNELS):
        raise InputError(unknown("kernel", str(svm), KERNELS))
    drawn = draw_weights(graph, trials, seed)
    where = chosen_cluster(cluster, workers, scheduler, scheduler_file, client, shard, timeout)
    scenes, folder = labelled(inputs), Place.at(out)
    setup = {"job": "tune", "size": size, "trials": trials, "seed": seed, "graph": graph.describe()}
    job = Study.of(setup, graph, size, {}, drawn, for_svm=bool(svm))
    cache = cache or (svm and cache_before_fusion(graph, folder))
    reads = recipe.files if recipe else []
    written = [name for name in FILES if not name.startswith("svm") or name == f"svm-{svm}.json"]
    summary = run_job(
        job,
        scenes,
        folder,
        where,
        cache=cache,
        force=force,
        progress=progress,
        reads=reads,
        results=written,
    )
    fitter = Fitter(graph, folder, finished_records(folder, summary, scenes), drawn, seed)
    failed = summary.failed
    everything, splits = list(fitter.records), fitter.splits

    def tried(row: int, names: list[str]) -> dict[str, Any]:
        return {"scenes": len(names), **{k: float(v[row]) for k, v in fitter.scores(names).items()}}

    best, chosen = fitter.best(everything), [fitter.best(split.validation) for split in splits]
    rows = [
        (method, "all", tried(row, everything))
        for method, row in (
            ("the graph's weights", GIVEN),
            ("equal weights", EQUAL),
            ("RS-all", best),
        )
    ]
    if splits:
        for part, name in enumerate(("validation", "held-out")):
            results = [tried(row, split[part]) for row, split in zip(chosen, splits, strict=True)]
            rows.append(("RS-val", name, averaged(results)))
        for method, row in (("the graph's weights", GIVEN), ("equal weights", EQUAL)):
            rows.append((method, "held-out", averaged([tried(row, s.held_out) for s in splits])))

    base = dict(recipe.settings) if recipe else {}
    files: dict[str, Any] = {
        name: base | {f"weights.{cue}": weight for cue, weight in fitter.weights(row).items()}
        for name, row in zip(("params.json", "params-val.json"), (best, *chosen), strict=False)
    }
    if svm:
        files[f"svm-{svm}.json"] = vars(fitter.svm(svm, everything))
    if svm and splits:
        graphs = {
            f"svm-{svm}-{index + 1}": fitter.with_svm(fitter.svm(svm, split.validation))
            for index, split in enumerate(splits)
        }
        scores, more = second_pass(fitter, graphs, scenes, size, where, cache, force, progress)
        failed |= more
        for part, name in enumerate(("validation", "held-out")):
            results = [overall(scores[k], s[part]) for k, s in zip(graphs, splits, strict=True)]
            rows.append((f"SVM-{svm}", name, averaged(results)))

    files["tuning.json"] = {
        "weights": fitter.weights(best),
        "scores": [{"method": method, "on": on, **scores} for method, on, scores in rows],
        "splits": [
            {"weights": fitter.weights(row), **split._asdict()}
            for row, split in zip(chosen, splits, strict=True)
        ],
        "failed": failed,
    }
    for name, contents in files.items():
        write_own(folder / name, encoded(contents))
    cells = [[method, on, *map(scores.get, ("scenes", *SCORES))] for method, on, scores in rows]
    table = pd.DataFrame(cells, columns=["method", "scored on", "scenes", *SCORES])
    return Tuning(fitter.weights(best), table, [str(folder / name) for name in files], failed)
