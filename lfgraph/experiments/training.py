"""Training the semantic graph's head or its fusion on a labelled data set."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np

from lfgraph._version import __version__
from lfgraph.core.graph import Graph
from lfgraph.errors import InputError, unknown
from lfgraph.experiments.labelled import labelled
from lfgraph.files.own_files import check_writable, write_own
from lfgraph.files.place import PathLike, Place
from lfgraph.io.search import Inputs
from lfgraph.network.devices import device_of
from lfgraph.network.files import (
    DEFAULT_BACKBONE,
    DEFAULT_WEIGHTS,
    Part,
    backbone_at,
    find_weights,
    require_extra,
)
from lfgraph.recipes.recipe import as_recipe


def train(
    inputs: Inputs,
    out: PathLike,
    *,
    part: Part = "head",
    graph: Graph | str | None = None,
    cues: Sequence[str] = (),
    start: PathLike | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    validation: float = 0.1,
    seed: int = 0,
    backbone: str = DEFAULT_BACKBONE,
    cache: PathLike | None = None,
    device: str = "auto",
    force: bool = False,
    progress: bool = True,
) -> dict[str, Any]:
    """Train a part of the semantic graph on scenes with masks. It needs the extra `semantic`.

    Parameters
    ----------
    inputs : path, Scene, DataSet, or a list of paths and scenes
        Anything that `open_dataset` takes or gives. Every scene needs a mask.
    out : path
        The safetensors file to write, for `semantic().set("semantic_map", head=out)` or
        `semantic().set("fused_map", weights=out)`.
    part : {"head", "fusion"}
        The head learns from colour alone. The fusion learns from depth and from `cues`.
    graph : Graph or str, optional
        For the fusion: the graph that makes its inputs; by default, `semantic()`. One without
        `fused_map` is taken as `semantic(graph)`.
    cues : list of str
        For the fusion: picture-shaped outputs of that graph, which it reads besides colour and
        depth. Their scale does not matter.
    start : path, "shipped" or "scratch", optional
        The weights to fine-tune. By default, the shipped head, or the graph's own fusion. A head
        starts from "scratch" on another backbone.
    epochs : int, optional
        The passes over the scenes. By default 12, and for the fusion enough for 200 batches.
    learning_rate : float, optional
        By default 0.001, or 0.0002 to fine-tune a head.
    validation : float
        The share of the scenes, in [0, 1), that is set aside and only scored.
    seed : int
    backbone : str
        For the head: a DINOv2 model on the Hugging Face hub, or a folder.
    cache : path, optional
        For the head: a folder for the backbone's features, which take 2.4 MB a scene; by default,
        ~/.cache/lfgraph/features. For the fusion: a folder for a `Cache` of the graph's outputs.
    device : str
        "cpu", "cuda", "cuda:N" or "mps". "auto" is a GPU where torch finds one.
    force : bool
        Replace a file that `train` wrote.
    progress : bool
        Print the progress to standard error.

    Returns
    -------
    dict
        The provenance, which the file holds too. It has the scores `validation`, and after
        fine-tuning also `validation_before`.

    Examples
    --------
    >>> scene = lfgraph.demo_scene(side=64, grid=3)
    >>> lfgraph.train(scene, "fusion.safetensors", part="fusion", epochs=1)["training_scenes"]
    1
    """
    if part not in get_args(Part):
        raise InputError(unknown("part", part, get_args(Part)))
    if part == "head" and (graph is not None or cues):
        raise InputError("the head reads colour alone; a graph and cues are for --part fusion.")
    if part == "fusion" and backbone != DEFAULT_BACKBONE:
        raise InputError("for the fusion, set the backbone on the graph: semantic_map.backbone.")
    if part == "fusion" and start == "scratch":
        raise InputError("the fusion is only fine-tuned; --start scratch is for the head.")
    if (epochs is not None and epochs < 1) or not 0 <= validation < 1:
        raise InputError("training needs at least one epoch, and a validation share in [0, 1).")
    require_extra("training")
    target = Place.at(out)
    if target.exists() and not force:
        raise InputError(f"{target} exists; choose another --out, or replace it with --force.")
    check_writable(target, [Place.at(start)] if start else [])
    start = start or _default_start(part, backbone)
    initial = None
    if start and start != "scratch":
        initial = find_weights(part, None if start == "shipped" else os.fspath(start))

    scenes = labelled(inputs)
    order = np.random.default_rng(seed).permutation(len(scenes)).tolist()
    held = min(round(validation * len(scenes)) or int(validation > 0), len(scenes) - 1)

    from lfgraph.experiments.training_fusion import trained_fusion
    from lfgraph.experiments.training_head import trained_head
    from lfgraph.experiments.training_plan import TrainingPlan
    from lfgraph.network.modules import serialized

    plan = TrainingPlan(
        scenes=scenes,
        training=order[held:],
        validation=order[:held],
        start=initial,
        epochs=epochs,
        learning_rate=learning_rate,
        seed=seed,
        cache=Path(cache).expanduser() if cache else None,
        device=device_of(device),
        progress=progress,
    )
    if part == "head":
        model, facts = trained_head(plan, backbone)
    else:
        names = [cues] if isinstance(cues, str) else cues
        model, facts = trained_fusion(plan, as_recipe(graph or "semantic")[0], names)
    provenance = {
        "lfgraph": __version__,
        "part": part,
        "start": Path(start).name if start and initial else None,
        "training_scenes": len(scenes) - held,
        "validation_scenes": held,
        "seed": seed,
        **facts,
    }
    write_own(target, serialized(model, provenance))
    return provenance


def _default_start(part: Part, backbone: str) -> str | None:
    """A head from scratch is worse than the shipped one, unless it sees thousands of pictures."""
    if part == "fusion":
        return None  # the graph's own
    return "shipped" if backbone_at(backbone).fingerprint == DEFAULT_WEIGHTS else "scratch"
