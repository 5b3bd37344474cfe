"""Ablation: a graph's variants on a labelled data set, side by side."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from lfgraph.core.cache import CacheLike
from lfgraph.core.graph import Graph
from lfgraph.engine.cluster import Cluster, chosen_cluster
from lfgraph.engine.runner import caller_restored, run_job
from lfgraph.errors import GraphError, unknown
from lfgraph.evaluate.tables import as_csv, as_latex, as_text
from lfgraph.experiments.fitting import Fitter, cache_before_fusion, draw_weights
from lfgraph.experiments.fusion_study import (
    DIFFERENCE,
    SHOWN,
    SceneScores,
    averaged,
    difference,
    overall,
    second_pass,
    variant_scores,
)
from lfgraph.experiments.labelled import labelled
from lfgraph.experiments.study import Study, Variant, finished_records
from lfgraph.experiments.variants import GENERAL, STUDIES, equally, own_outputs
from lfgraph.files.own_files import write_own
from lfgraph.files.place import PathLike, Place
from lfgraph.io.search import Inputs
from lfgraph.nodes.learned_fusion import sacs
from lfgraph.recipes.recipe import GRAPHS, Recipe, as_recipe
from lfgraph.scenes.scene import WORKING_SIZE

if TYPE_CHECKING:
    from distributed import Client

TABLE = "ablation.csv"
Row = tuple[str, str, dict[str, Any]]  # study, variant, scores


@dataclass(frozen=True)
class Ablation:
    """What `ablate` found.

    Attributes
    ----------
    table : DataFrame
        A row of scores in [0, 1] for each variant. The first is the whole graph. The last three
        columns are the S-measure's difference from it on the same scenes, and its 95% interval.
    failed : dict
        For each scene that was left out, its error.
    """

    table: pd.DataFrame
    failed: dict[str, str]

    def __repr__(self) -> str:
        return as_text(self._printed())

    def to_latex(self) -> str:
        """The table as a `tabular` that needs no package."""
        return as_latex(self._printed())

    def _printed(self) -> pd.DataFrame:
        cells = [
            "" if at == 0 or pd.isna(row[0]) else "{:+.3f} [{:+.3f}, {:+.3f}]".format(*row)
            for at, row in enumerate(self.table[[*DIFFERENCE]].values)
        ]
        return self.table.drop(columns=[*DIFFERENCE]).assign(**{"S minus full, 95%": cells})


@caller_restored()
def ablate(
    graph: Graph | Recipe | str,
    inputs: Inputs,
    out: PathLike,
    *,
    studies: Iterable[str] | None = None,
    variants: Mapping[str, Graph] | None = None,
    trials: int = 100,
    seed: int = 0,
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
) -> Ablation:
    """Score variants of a graph. Outputs that they share are computed once per scene.

    Parameters
    ----------
    graph : Graph or str
        A graph, the name of a built-in one, or "file.py:function".
    inputs : path, Scene, DataSet, or a list of paths and scenes
        Anything that `open_dataset` takes or gives. Every scene needs a mask.
    out : path or URL
        The folder for `ablation.csv`, and for each variant's maps in `maps/<variant>`.
    studies : list of str, optional
        Any of "cues", "leave-out", "flow", "refinement", "regions", "fusion", "stages",
        "color-models", "inputs" and "steps". By default a built-in graph gets all of the papers'
        studies that apply, and any other "leave-out". A graph to which none applies, such as one
        built from `scene_graph`, gets "inputs" and "steps".
    variants : dict, optional
        Graphs of your own, by name.
    trials : int
        The number of random draws of the weights.
    seed : int
        The seed of the random weights and splits.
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
    Ablation

    Examples
    --------
    >>> scene = lfgraph.demo_scene(side=64, grid=3)
    >>> ablation = lfgraph.ablate("multicue", scene, "ablation", studies=["flow"], client=client)
    >>> ablation.table["variant"].tolist()
    ['full', 'equal-weights', 'equal-weights-without-flow']
    """
    graph, recipe = as_recipe(graph)
    graph.require(["saliency"])
    chosen = _chosen(graph, studies, is_built_in=bool(recipe and recipe.graph in GRAPHS))
    named = {"": {"full": Variant(graph)}} | {s: dict(STUDIES[s][0](graph)) for s in chosen}
    everything = {name: variant for study in named.values() for name, variant in study.items()}
    named["own"] = {name: Variant(own) for name, own in (variants or {}).items()}
    for name in named["own"]:
        if name in everything or not re.fullmatch(r"\w[\w .+=-]*", name):
            raise GraphError(
                f"{name!r} cannot name a variant: it is taken, or is not a valid folder name."
            )
    everything |= named["own"]
    if len(everything) == 1 and "fusion" not in chosen:
        raise GraphError(_how_to_name_variants(graph))
    drawn = draw_weights(graph, trials, seed) if "fusion" in chosen else None
    if "fusion" in chosen:
        cache = cache or cache_before_fusion(graph, Place.at(out))
        everything["sacs"] = Variant(graph.replace("fusion", sacs))
        everything["equal-weights"] = equally(graph)

    scenes, folder = labelled(inputs), Place.at(out)
    where = chosen_cluster(cluster, workers, scheduler, scheduler_file, client, shard, timeout)
    setup = {"job": "ablate", "size": size, "graph": graph.describe()}
    job = Study.of(setup, graph, size, everything, drawn, for_svm=drawn is not None)
    reads = recipe.files if recipe else []
    summary = run_job(
        job,
        scenes,
        folder,
        where,
        cache=cache,
        force=force,
        progress=progress,
        reads=reads,
        results=[TABLE],
        about={"recipe": recipe and recipe.describe()},
    )
    records, failed = finished_records(folder, summary, scenes), summary.failed
    scores = variant_scores(folder, records)
    unseen = graph.groups.get("cue", {}).keys() - {c for r in records.values() for c in r["cues"]}
    rows: list[Row] = [
        (study, name, _compared(scores.get(name, {}), scores, seed))
        for study, members in named.items()
        for name in members
        if study == "own" or (name in scores and name.removeprefix("without-") not in unseen)
    ]
    if drawn is not None:
        fitter = Fitter(graph, folder, records, drawn, seed)
        fitted, more = second_pass(
            fitter, _fitted(fitter), scenes, size, where, cache, force, progress
        )
        rows += _fusion_rows(fitter, scores | fitted)
        failed |= more

    columns = ("scenes", *SHOWN, *DIFFERENCE)
    cells = [[study, variant, *map(row.get, columns)] for study, variant, row in rows]
    table = pd.DataFrame(cells, columns=["study", "variant", *columns])
    write_own(folder / TABLE, f"{as_csv(table)}\n".encode())
    return Ablation(table, failed)


def _compared(own: Mapping[str, Any], scores: SceneScores, seed: int) -> dict[str, Any]:
    return overall(own) | difference([own], scores.get("full", {}), seed)


def _chosen(graph: Graph, studies: Iterable[str] | None, is_built_in: bool) -> list[str]:
    possible = [name for name, (_, needs) in STUDIES.items() if all(n in graph for n in needs)]
    if studies is None:
        of_papers = [name for name in possible if name not in GENERAL]
        return [name for name in of_papers if is_built_in or name == "leave-out"] or [*GENERAL]
    chosen = [studies] if isinstance(studies, str) else list(studies)
    for name in chosen:
        if name not in possible:
            raise GraphError(unknown("study for this graph", name, possible))
    return chosen


def _how_to_name_variants(graph: Graph) -> str:
    parameters = (f"{k}.{p}" for k in own_outputs(graph) for p in graph.nodes[k][0].parameters)
    return (
        "no study finds anything to leave out of this graph, so name its variants: "
        f"--variant NAME={next(parameters, 'NODE.PARAMETER')}=VALUE or "
        "--variant NAME=file.py:function; in Python, variants={'NAME': graph.set(...)}."
    )


def _fitted(fitter: Fitter) -> dict[str, Graph]:
    def searched(scenes: list[str]) -> Graph:
        return fitter.graph.set("weights", **fitter.weights(fitter.best(scenes)))

    graphs = {"rs-all": searched(list(fitter.records))}
    for index, (validation, _) in enumerate(fitter.splits, 1):
        graphs[f"rs-val-{index}"] = searched(validation)
        graphs[f"svm-linear-{index}"] = fitter.with_svm(fitter.svm("linear", validation))
        graphs[f"svm-rbf-{index}"] = fitter.with_svm(fitter.svm("rbf", validation))
    return graphs


def _fusion_rows(fitter: Fitter, scores: SceneScores) -> list[Row]:
    """The fusion study's rows. RS-all is scored on its own tuning scenes, the rest held out."""
    rows = [("fusion", "rs-all", _compared(scores["rs-all"], scores, fitter.seed))]
    if not fitter.splits:
        return rows
    for name in ("equal-weights", "sacs", "rs-val", "svm-linear", "svm-rbf"):
        repeats = []
        for index, split in enumerate(fitter.splits, 1):
            own = scores.get(f"{name}-{index}") or scores[name]
            repeats.append({scene: own[scene] for scene in split.held_out if scene in own})
        row = averaged(list(map(overall, repeats))) | difference(
            repeats, scores["full"], fitter.seed
        )
        rows.append(("fusion, held-out", name, row))
    return rows
