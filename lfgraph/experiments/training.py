"""Training the semantic graph's head on a labelled data set."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from lfgraph._version import __version__
from lfgraph.core.plan import Plan
from lfgraph.errors import InputError
from lfgraph.evaluate.scores import score
from lfgraph.experiments.labelled import labelled
from lfgraph.files.own_files import check_writable, write_own
from lfgraph.files.place import PathLike, Place
from lfgraph.graphs.scene import scene_graph
from lfgraph.image.scaling import binary_mask
from lfgraph.io.search import Inputs
from lfgraph.network.files import (
    DEFAULT_BACKBONE,
    backbone_at,
    find_backbone,
    find_head,
    require_extra,
)
from lfgraph.progress import progress_bar


def train(
    inputs: Inputs,
    out: PathLike,
    *,
    start: PathLike | None = None,
    epochs: int = 12,
    learning_rate: float | None = None,
    validation: float = 0.1,
    seed: int = 0,
    backbone: str = DEFAULT_BACKBONE,
    cache: PathLike | None = None,
    device: str = "auto",
    force: bool = False,
    progress: bool = True,
) -> dict[str, Any]:
    """Train the semantic graph's head on pictures with masks. It needs the extra `semantic`.

    Parameters
    ----------
    inputs : path, Scene, DataSet, or a list of paths and scenes
        Anything that `open_dataset` takes or gives. Every scene needs a mask.
    out : path
        The safetensors file to write, for `semantic().set("semantic_map", head=out)`.
    start : path or "shipped", optional
        A head to fine-tune.
    epochs : int
        The passes over the scenes.
    learning_rate : float, optional
        By default 0.001, or 0.0002 with `start`.
    validation : float
        The share of the scenes, in [0, 1), that is set aside and only scored.
    seed : int
    backbone : str
        A DINOv2 model on the Hugging Face hub, or a folder.
    cache : path, optional
        A folder for the backbone's features, which take 2.4 MB a scene. By default,
        ~/.cache/lfgraph/features.
    device : str
        "cpu", "cuda", "cuda:N" or "mps". "auto" is a GPU where torch finds one.
    force : bool
        Replace a head that `train` wrote.
    progress : bool
        Print the progress to standard error.

    Returns
    -------
    dict
        The provenance and the validation scores, which the file holds too.

    Examples
    --------
    >>> scene = lfgraph.demo_scene(side=64, grid=3)
    >>> lfgraph.train(scene, "head.safetensors", epochs=1, cache="features")["training_scenes"]
    1
    """
    require_extra("training")
    from lfgraph.network.devices import device_of
    from lfgraph.network.fitting import fit
    from lfgraph.network.modules import serialized
    from lfgraph.network.samples import cached_takes

    target = Place.at(out)
    if target.exists() and not force:
        raise InputError(f"{target} exists; choose another --out, or replace it with --force.")
    check_writable(target, [Place.at(start)] if start else [])
    if epochs < 1 or not 0 <= validation < 1:
        raise InputError("training needs at least one epoch, and a validation share in [0, 1).")
    file = None if start in (None, "shipped") else os.fspath(start or "")
    initial = start and find_head(head=file)
    model = find_backbone(backbone=backbone, head=file) if start else backbone_at(backbone)
    learning_rate = learning_rate or (2e-4 if start else 1e-3)

    scenes = labelled(inputs)
    order = np.random.default_rng(seed).permutation(len(scenes)).tolist()
    held = min(round(validation * len(scenes)) or int(validation > 0), len(scenes) - 1)
    folder = Path(cache or Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "lfgraph/features"))
    program, chosen, takes = scene_graph().compile(), device_of(device), []
    with progress_bar("features", len(scenes), show=progress) as bar:
        for scene in scenes.values():
            (picture,), mask = (
                Plan(program, scene).compute("picture"),
                binary_mask(*scene.frames["mask"]),
            )
            takes.append(cached_takes(picture, mask, model, folder.expanduser(), seed, chosen))
            bar.advance()

    def validate(predict: Any) -> dict[str, float]:
        results = [score(*predict(takes[index][0])) for index in order[:held]]
        names = ("s_measure", "mae") if results else ()
        return {name: round(float(np.mean([r[name] for r in results])), 4) for name in names}

    training = [takes[index] for index in order[held:]]
    head, scores = fit(
        training, validate, initial or None, epochs, learning_rate, seed, chosen, progress
    )
    provenance = {
        "lfgraph": __version__,
        "backbone": Path(model.name).name if Path(model.name).is_dir() else model.name,
        "backbone_revision": model.revision,
        "backbone_weights": model.fingerprint,
        "start": start and Path(start).name,
        "training_scenes": len(scenes) - held,
        "validation_scenes": held,
        "epochs": epochs,
        "learning_rate": learning_rate,
        "seed": seed,
        "validation": scores,
    }
    write_own(target, serialized(head, provenance))
    return provenance
