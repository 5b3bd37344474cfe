"""Each paper's comparison with its baselines: the table, the curves and the grid of maps."""

import math
from collections.abc import Callable
from typing import NamedTuple

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from lfgraph.core.cache import CacheLike
from lfgraph.core.graph import Graph
from lfgraph.core.plan import Plan
from lfgraph.engine.cluster import Cluster
from lfgraph.engine.runner import caller_restored, run_job
from lfgraph.errors import InputError, some
from lfgraph.evaluate import tables
from lfgraph.evaluate.masks import Masks
from lfgraph.evaluate.summary import PAPERS, summarize
from lfgraph.experiments import variants
from lfgraph.experiments.labelled import labelled
from lfgraph.experiments.study import Study, Variant, finished_records
from lfgraph.files.own_files import write_own
from lfgraph.files.place import PathLike, Place
from lfgraph.graphs import dilf, lfs, tang2015, wsc, zhang2017
from lfgraph.io.search import Inputs
from lfgraph.nodes.color_models import COLOR_MODELS
from lfgraph.report import figures
from lfgraph.report.comparison import Comparison
from lfgraph.report.grid import write_figure
from lfgraph.report.page import write_page
from lfgraph.scenes.dataset import DataSet


class Paper(NamedTuple):
    """A paper's comparison. `graphs` holds every method, with the paper's own first."""

    graphs: dict[str, Graph]
    rivals: list[str]  # the methods in the report and its curves
    drawn: list[str]  # the methods in the grid
    plots: dict[str, Callable[[xr.Dataset], Figure]]  # further figures of the scores, by file name


def _zhang() -> Paper:
    graphs: dict[str, Graph] = {make.__name__: make() for make in (zhang2017, dilf, wsc, lfs)}
    return Paper(graphs, list(graphs), list(graphs), {})


def _tang() -> Paper:
    graph = tang2015()
    studies = dict(variants.color_models(graph)) | dict(variants.stages(graph))
    del studies["color-model"], studies["rc2-with-depth"]  # these are rc2 and tang2015
    graphs = {"tang2015": graph} | {name: variant.graph for name, variant in studies.items()}
    return Paper(
        graphs,
        rivals=["tang2015", *COLOR_MODELS],  # Fig. 5
        drawn="tang2015 sf lr ft cb rc2 bms gbmr pca hs".split(),  # Fig. 6
        plots={"stages_pr_curve": stage_curves, "with_depth_pr_curve": depth_curves},
    )


def stage_curves(scores: xr.Dataset) -> Figure:
    """Tang's Figure 7: the colour model, the first stage and the whole method."""
    return figures.curves(scores.sel({"method": ["rc2", "stage-1", "tang2015"]}))["pr_curve"]


def depth_curves(scores: xr.Dataset, columns: int = 5) -> Figure:
    """Tang's Figure 8: a panel for each colour model, alone and with the depth stages."""
    mean = scores[["recall_curve", "precision_curve"]].mean("scene")
    rows = math.ceil(len(COLOR_MODELS) / columns)
    figure = Figure((2 * columns, 2 * rows), layout="constrained")
    for index, model in enumerate(COLOR_MODELS, 1):
        axes = figure.add_subplot(rows, columns, index, title=model, xlim=(0, 1), ylim=(0, 1))
        with_depth = "tang2015" if model == "rc2" else f"{model}-with-depth"
        for method, dash in ((model, "--"), (with_depth, "-")):
            own = mean.sel({"method": method})
            axes.plot(own["recall_curve"], own["precision_curve"], dash)
        axes.grid(alpha=0.3)
    figure.legend(axes.lines, ["colour alone", "with depth"], loc="lower right", borderaxespad=4)
    figure.supxlabel("recall")
    figure.supylabel("precision")
    return figure


COMPARISONS: dict[str, Callable[[], Paper]] = {"zhang2017": _zhang, "tang2015": _tang}


def _check_some_scene_suits(job: Study, scenes: DataSet) -> None:
    """Raise before the run if every scene lacks an input that one of the methods needs."""
    for capture in scenes.captures:
        try:
            scene = capture.open()
        except InputError:
            return  # the run reports a scene that cannot be read
        plans = {k: Plan(program, scene, job.size) for k, (program, _) in job.variants.items()}
        unsuited = [method for method, plan in plans.items() if not plan.has("saliency")]
        if not unsuited:
            return
    raise InputError(
        f"no scene suits every method. In {scene.name}, {unsuited[0]} "
        f"{plans[unsuited[0]].why_absent('saliency')}. For RGB-D scenes and stereo pairs, use "
        "--paper tang2015."
    )


@caller_restored()
def compare(
    name: str,
    inputs: Inputs,
    out: PathLike,
    *,
    published: str | None,
    size: int,
    cluster: Cluster,
    cache: CacheLike,
    force: bool,
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Run a paper's methods, and write its table and figures into `out`.

    Returns the table, and why each scene that is not in it was left out.
    """
    paper, scenes, folder = COMPARISONS[name](), labelled(inputs), Place.at(out)
    computed, own = folder / "methods", paper.graphs[name]
    setup = {"job": "compare", "size": size, "graph": own.describe()}
    job = Study.of(setup, own, size, {k: Variant(graph) for k, graph in paper.graphs.items()})
    _check_some_scene_suits(job, scenes)
    summary = run_job(job, scenes, computed, cluster, cache=cache, force=force, progress=True)
    records, left_out = finished_records(computed, summary, scenes), dict(summary.failed)
    masks = Masks()
    for scene, record in records.items():
        if missing := [method for method in paper.graphs if method not in record["variants"]]:
            left_out[scene] = f"{scene} lacks the focal stack or views that {some(missing)} needs."
        else:
            masks[scene] = scenes[scene].frames["mask"]
    if not masks:
        raise InputError(f"no scene suits every method: {left_out[next(iter(records))]}")

    maps = {method: str(computed / f"maps/{method}") for method in paper.graphs}
    scores = Comparison(maps, masks, None).scores()
    assert scores is not None
    table = tables.method_table(summarize(scores), [*PAPERS, "s_measure"], published=published)
    for suffix, form in (("csv", tables.as_csv), ("tex", tables.as_latex)):
        write_own(folder / f"table.{suffix}", f"{form(table)}\n".encode())
    for stem, plot in paper.plots.items():
        figures.save(plot(scores), folder / f"{stem}.pdf")
    rivals = {method: maps[method] for method in paper.rivals}
    write_page(Comparison(rivals, masks, scenes), out, published)
    rows = list(masks)[:: max(1, len(masks) // 5)][:5]  # evenly spread, and not chosen by score
    drawn = {method: maps[method] for method in paper.drawn}
    write_figure(drawn, str(folder / "grid.pdf"), scenes=rows, masks=masks, pictures=scenes)
    return table, left_out
