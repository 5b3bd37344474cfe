"""The random search of cue weights, and the fitting of an SVM in their place."""

from dataclasses import dataclass
from typing import Any, Literal

from lfgraph.core.errors import InputError, unknown
from lfgraph.core.graph import Graph
from lfgraph.core.place import PathLike, Place
from lfgraph.core.scene import WORKING_SIZE
from lfgraph.evaluate.tables import Table
from lfgraph.experiments.fitting import EQUAL, GIVEN, Fitter, before_fusion, draw_weights
from lfgraph.experiments.fusion_study import averaged, overall, second_pass
from lfgraph.experiments.labelled import labelled
from lfgraph.experiments.study import Study, finished_records
from lfgraph.graphs.recipe import Recipe, as_recipe
from lfgraph.io.dataset import Inputs
from lfgraph.io.own_files import write_own
from lfgraph.run.cluster import Cluster
from lfgraph.run.folder import encoded
from lfgraph.run.runner import caller_restored, run_job

SCORES = ("precision", "recall", "f", "mae")
FILES = ("params.json", "params-val.json", "tuning.json", "svm-linear.json", "svm-rbf.json")
KERNELS: tuple[Literal["linear", "rbf"], ...] = ("linear", "rbf")


@dataclass(frozen=True)
class Tuning:
    """`weights` are the best on all scenes. Only the held-out rows of `table` are a fair test."""

    weights: dict[str, float]
    table: Table
    files: list[str]
    failed: dict[str, str]

    def __repr__(self) -> str:
        weights = ", ".join(f"{cue} {weight:.3f}" for cue, weight in self.weights.items())
        return f"{self.table.text()}\n\nbest weights on all scenes: {weights}"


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
    force: bool = False,
    progress: bool = True,
    **cluster: Any,
) -> Tuning:
    """Search for the cue weights with the best F, computing each scene's cues once.

    Writes `out/params.json` (RS-all), `out/params-val.json` (the first split of RS-val) and
    `out/tuning.json`. With `svm`, it also fits that kernel and writes `out/svm-<kernel>.json`.
    Further keywords are those of `Cluster`.
    """
    graph, recipe = as_recipe(graph)
    if svm not in (None, *KERNELS):
        raise InputError(unknown("kernel", str(svm), KERNELS))
    drawn, where = draw_weights(graph, trials, seed), Cluster(**cluster)
    scenes, folder = labelled(inputs), Place.at(out)
    setup = {"job": "tune", "size": size, "trials": trials, "seed": seed, "graph": graph.describe()}
    job = Study.of(setup, graph, size, {}, drawn, before_fusion(graph) if svm else ())
    reads = recipe.files if recipe else []
    written = [name for name in FILES if not name.startswith("svm") or name == f"svm-{svm}.json"]
    summary = run_job(
        job, scenes, folder, where, force=force, progress=progress, reads=reads, results=written
    )
    fitter, failed = (
        Fitter(graph, folder, finished_records(folder, summary, scenes), drawn, seed),
        summary.failed,
    )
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
        scores, more = second_pass(fitter, graphs, scenes, size, where, force, progress)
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
    table = Table(["method", "scored on", "scenes", *SCORES], cells)
    return Tuning(fitter.weights(best), table, [str(folder / name) for name in files], failed)
