"""The commands that train a part of a graph, and cross-validate it."""

import shlex
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import lfgraph
from lfgraph.cli import options
from lfgraph.cli.app import SOME_FAILED, command, say, stop
from lfgraph.cli.options import Device, Force, Out, Seed, Settings, Size
from lfgraph.errors import some

if TYPE_CHECKING:
    from lfgraph.core.cache import Cache
    from lfgraph.engine.cluster import Cluster
    from lfgraph.jobs.stored_run import Run
    from lfgraph.recipes.recipe import Recipe
    from lfgraph.scenes.dataset import DataSet


Graph = Annotated[
    str, Option(metavar="NAME", help="A name from `lfgraph graph`, or file.py:function.")
]


def _training(
    cue: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="An output that the fusion is to read too. It may repeat."),
    ] = None,
    start: Annotated[
        str | None,
        Option(
            metavar="shipped|scratch|FILE",
            help="The weights to start from. [default: the graph's own]",
        ),
    ] = None,
    epochs: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help="Passes over the scenes. [default: 12, or more for a small set]",
        ),
    ] = None,
    learning_rate: Annotated[
        float | None,
        Option(metavar="RATE", min=0, help="[default: 0.001, or 0.0002 to fine-tune a head]"),
    ] = None,
    batch_size: Annotated[
        int | None, Option(metavar="N", min=1, help="Scenes in a batch. [default: 8]")
    ] = None,
    validation: Annotated[
        float | None,
        Option(metavar="SHARE", help="The share of scenes that choose the epoch. [default: 0.1]"),
    ] = None,
) -> dict[str, Any]:
    """The options that were given, as keywords of `train` and `cross_validate`."""
    given = {
        "cues": cue or None,
        "start": start,
        "epochs": epochs,
        "learning_rate": learning_rate,
        "batch_size": batch_size,
        "validation": validation,
    }
    return {name: value for name, value in given.items() if value is not None}


@command("train", scenes=options.data_set, training=_training)
def train(
    scenes: "DataSet",
    training: dict[str, Any],
    out: Annotated[str, Option(metavar="FILE", help="The weights to write, as safetensors.")],
    part: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A learned node of the graph, fusion or head. [default: that node, or head]",
        ),
    ] = None,
    graph: Graph = "semantic",
    settings: Settings = None,
    seed: Seed = 0,
    backbone: Annotated[
        str, Option(metavar="NAME|DIR", help="A DINOv2 model, for the head.")
    ] = "facebook/dinov2-small",
    size: Size = 400,
    cache: Annotated[
        str | None,
        Option(
            metavar="DIR", help="For the inputs. [default for a head: ~/.cache/lfgraph/features]"
        ),
    ] = None,
    device: Device = None,
    force: Annotated[bool, Option("--force", help="Replace a file that `train` wrote.")] = False,
) -> None:
    """Train a learned node, the fusion or the head on scenes with masks."""
    from lfgraph.experiments.training import default_part, graph_with, learned_nodes
    from lfgraph.recipes.recipe import Recipe, with_settings

    built = Recipe(graph).build()
    part = part or default_part(built) or "head"
    built = with_settings(graph_with(part, built), options.settings_of(settings))
    result = lfgraph.train(
        scenes,
        out,
        part=part,
        graph=built,
        **training,
        seed=seed,
        backbone=backbone,
        size=size,
        cache=cache,
        device=device or "auto",
        force=force,
    )
    before, after = result.get("validation_before"), result["validation"]
    print(
        f"scenes: {result['training_scenes']} to train, {result['validation_scenes']} to validate"
    )
    averaged = ", averaged with the starting weights" if result["averaged_with_start"] else ""
    print(f"kept epoch {result['best_epoch']} of {result['epochs']}{averaged}")
    for name, value in after.items():
        print(
            f"validation {name}: "
            + (f"{before[name]} before, {value} after" if before else f"{value}")
        )
    setting = "semantic_map.head" if part == "head" else "fused_map.weights"
    if part in learned_nodes(built):
        setting = f"{part}.weights"
    chosen = [*(settings or ()), f"{setting}={out}"]
    chosen += [f"semantic_map.backbone={backbone}"] if backbone != "facebook/dinov2-small" else []
    words = ["--graph", graph, *(word for item in chosen for word in ("--set", item))]
    words += ["--size", str(size)] if size != 400 else []
    print(f"wrote {out}; to try it: {shlex.join(words)}")


@command(
    "crossval",
    scenes=options.data_set,
    recipe=options.graph_recipe,
    training=_training,
    cluster=options.cluster_options,
    cache=options.cache_options,
)
def cross_validate(
    scenes: "DataSet",
    recipe: "Recipe",
    training: dict[str, Any],
    cluster: "Cluster",
    cache: "Cache | None",
    out: Out,
    part: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A learned node, fusion, head, weights, or file.py:function. [default: that node]",
        ),
    ] = None,
    folds: Annotated[
        str,
        Option(metavar="N|FILE", help='Their number, or JSON with {"scene": fold, ...}.'),
    ] = "5",
    seeds: Annotated[int, Option(metavar="N", min=1, help="How often each fold is fitted.")] = 1,
    seed: Seed = 0,
    trials: Annotated[
        int | None, Option(metavar="N", min=1, help="For --part weights. [default: 100]")
    ] = None,
    size: Size = 400,
    force: Force = False,
) -> None:
    """Map each scene with a graph that was fitted without it, and score the maps."""
    from lfgraph.evaluate.tables import score_table
    from lfgraph.experiments.folds import read_folds
    from lfgraph.recipes.user_files import load_from_file

    if trials:
        training["trials"] = trials
    run = lfgraph.cross_validate(
        recipe,
        scenes,
        out,
        part=load_from_file(part, is_called=False) if part and ".py" in part else part,
        folds=int(folds) if folds.lstrip("-").isdecimal() else read_folds(folds),
        seeds=seeds,
        seed=seed,
        size=size,
        cache=cache,
        force=force,
        cluster=cluster,
        **training,
    )
    if len(run):
        print(score_table(lfgraph.score_maps(out), columns=["s_measure", "max_f", "max_e", "mae"]))
        if part == "weights":
            _print_mean_weights(run)
    say(f"wrote {out}, which eval, report and explore take")
    if run.not_current:
        stop(f"left out, since they failed: {some(run.not_current)}", SOME_FAILED)


def _print_mean_weights(run: "Run") -> None:
    import pandas as pd

    scene_of_fold = {run.record(name)["fold"]: name for name in run}
    seeds = run.summary["cross_validation"]["seeds"]
    fits = [run.fold_settings(name, seed) for name in scene_of_fold.values() for seed in seeds]
    means = pd.DataFrame(fits).mean(numeric_only=True)
    if cues := [f"{key.removeprefix('weights.')} {mean:.2f}" for key, mean in means.items()]:
        print(f"mean weights over the folds: {', '.join(cues)}")
