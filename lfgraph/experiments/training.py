"""Training a learned node, the fusion or the head on a labelled data set."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lfgraph.core.cache import CacheLike, as_cache
from lfgraph.core.graph import Graph
from lfgraph.core.notes import note
from lfgraph.errors import GraphError, InputError, unknown
from lfgraph.experiments.labelled import labelled
from lfgraph.experiments.trainer import Options, Trainer
from lfgraph.files.own_files import check_writable, write_own
from lfgraph.files.place import PathLike, Place
from lfgraph.graphs.semantic import semantic
from lfgraph.io.search import Inputs
from lfgraph.network.files import DEFAULT_BACKBONE, require_extra
from lfgraph.network.learned import NEEDS, LearnedNode
from lfgraph.recipes.recipe import as_recipe
from lfgraph.scenes.scene import WORKING_SIZE

SEMANTIC_PARTS = ("head", "fusion")


def train(
    inputs: Inputs,
    out: PathLike,
    *,
    part: str | None = None,
    graph: Graph | str | None = None,
    cues: Sequence[str] = (),
    start: PathLike | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    batch_size: int = 8,
    validation: float = 0.1,
    seed: int = 0,
    backbone: str = DEFAULT_BACKBONE,
    size: int = WORKING_SIZE,
    cache: CacheLike = None,
    device: str = "auto",
    force: bool = False,
    progress: bool = True,
) -> dict[str, Any]:
    """Train a part of a graph on scenes with masks. It needs the extra `semantic`.

    The weights of the epoch with the best validation S-measure are kept. After fine-tuning they
    are averaged with the starting weights, unless validation shows that this clearly loses.

    Parameters
    ----------
    inputs : path, Scene, DataSet, or a list of paths and scenes
        Anything that `open_dataset` takes or gives. Every scene needs a mask.
    out : path
        The safetensors file to write, for `graph.set(part, weights=out)`,
        `semantic().set("fused_map", weights=out)` or `semantic().set("semantic_map", head=out)`.
    part : str, optional
        The name of a node that `learned` made; "fusion", which learns from depth and from `cues`;
        or "head", which learns from colour alone. By default the graph's learned node if it has
        one, and otherwise the head.
    graph : Graph or str, optional
        The graph that makes the part's inputs; by default, `semantic()`. For the fusion or the
        head, one without `fused_map` is taken as `semantic(graph)`.
    cues : list of str
        For the fusion: picture-shaped outputs of that graph, which it reads besides colour and
        depth. Their scale does not matter.
    start : path, "shipped" or "scratch", optional
        The weights to fine-tune; by default, the graph's own. A head starts from "scratch" on
        another backbone.
    epochs : int, optional
        The passes over the scenes. By default 12, and but for the head enough for 200 batches.
    learning_rate : float, optional
        By default 0.001, or 0.0002 to fine-tune a head.
    batch_size : int
    validation : float
        The share of the scenes, in [0, 1), that is set aside for validation. With 0, the last
        epoch's weights are kept as they are.
    seed : int
    backbone : str
        For the head: a DINOv2 model on the Hugging Face hub, or a folder.
    size : int
        The working size at which the inputs are computed. Run the graph at the same.
    cache : Cache, path or True, optional
        Keep the graph's outputs for a later training. For the head it is a folder for the
        backbone's features, which take 2.4 MB a scene; by default, ~/.cache/lfgraph/features.
    device : str
        "cpu", "cuda", "cuda:N" or "mps". "auto" is a GPU where torch finds one.
    force : bool
        Replace a file that `train` wrote.
    progress : bool
        Print the progress to standard error.

    Returns
    -------
    dict
        The provenance, which the file holds too. It has the scores `validation`, after fine-tuning
        also `validation_before`, and the S-measure after each epoch in `validation_by_epoch`.

    Examples
    --------
    >>> scene = lfgraph.demo_scene(side=64, grid=3)
    >>> lfgraph.train(scene, "fusion.safetensors", part="fusion", epochs=1)["training_scenes"]
    1
    """
    options = Options(epochs, learning_rate, batch_size, validation, device)
    built = as_recipe(graph or "semantic")[0]
    part = part or default_part(built) or "head"
    if part != "head" and backbone != DEFAULT_BACKBONE:
        raise InputError("only the head takes a backbone; else set semantic_map.backbone.")
    built = on_device(graph_with(part, built), device)
    if backbone != DEFAULT_BACKBONE:
        built = built.set("semantic_map", backbone=backbone)
    trainer = trainer_of(built, part, cues, start, size, options)

    target = Place.at(out)
    if target.exists() and not force:
        raise InputError(f"{target} exists; choose another --out, or replace it with --force.")
    check_writable(target, [trainer.start.place] if trainer.start and trainer.start.place else [])
    scenes = labelled(inputs)
    trainer.check(scenes)
    _try_writing(target)
    weights, provenance = trainer.train(scenes, seed, as_cache(cache), progress)
    write_own(target, weights)
    before, after = (provenance.get(key) for key in ("validation_before", "validation"))
    if before and after and after["s_measure"] < before["s_measure"]:
        message = "the validation score fell: keep the starting weights, or train on more scenes"
        note(message, warning=True)
    return provenance


def learned_nodes(graph: Graph) -> dict[str, LearnedNode]:
    return {name: node for name, (node, *_) in graph.nodes.items() if isinstance(node, LearnedNode)}


def default_part(graph: Graph) -> str | None:
    """The graph's learned node, if it has one. It raises if there are several."""
    if len(names := learned_nodes(graph)) > 1:
        raise GraphError(f"this graph has the learned nodes {', '.join(names)}; name the --part.")
    return next(iter(names), None)


def graph_with(part: str, graph: Graph) -> Graph:
    """The graph, with the semantic graph's nodes added if the part is one of those."""
    own = learned_nodes(graph)
    if part not in (*own, *SEMANTIC_PARTS):
        raise InputError(unknown("part", part, [*own, *SEMANTIC_PARTS]))
    return graph if part in own or "fused_map" in graph else semantic(graph)


def on_device(graph: Graph, device: str) -> Graph:
    """The graph, with a device for the nodes that would choose their own."""
    for name, choices in graph.nodes.items():
        if any(choice.parameters.get("device") == "auto" for choice in choices):
            graph = graph.set(name, device=device)
    return graph


def trainer_of(
    graph: Graph,
    part: str,
    cues: Sequence[str],
    start: PathLike | None,
    size: int,
    options: Options,
) -> Trainer:
    """The trainer of a part of a graph that `graph_with` gave. It imports torch."""
    node, path = learned_nodes(graph).get(part), os.fspath(start) if start else None
    if cues and (node or part != "fusion"):
        raise InputError(f"cues are for --part fusion, and {part} reads only its own inputs.")
    if options.device == "auto":  # the graph may have been given one
        own = (node or graph.nodes["semantic_map"][0]).parameters
        options = replace(options, device=own.get("device", "auto"))
    if node:
        require_extra("training", NEEDS)
        from lfgraph.experiments.training_learned import LearnedTrainer

        return LearnedTrainer.of(graph, node, path, size, options)
    require_extra("training")
    if part == "head":
        from lfgraph.experiments.training_head import HeadTrainer

        return HeadTrainer.of(graph, path, size, options)
    from lfgraph.experiments.training_fusion import FusionTrainer

    return FusionTrainer.of(graph, [cues] if isinstance(cues, str) else cues, path, size, options)


def _try_writing(file: Place) -> None:
    """Raise now if the file could not be written after the training."""
    try:
        with file.staging() as staged:
            staged.write_directly(b"")
    except OSError as error:
        raise InputError(f"{file} cannot be written: {error.strerror}.") from None
