"""Training the semantic graph's head on a labelled data set."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from lfgraph._version import __version__
from lfgraph.errors import InputError
from lfgraph.experiments.labelled import labelled
from lfgraph.files.own_files import check_writable, write_own
from lfgraph.files.place import PathLike, Place
from lfgraph.io.search import Inputs
from lfgraph.network.files import (
    DEFAULT_BACKBONE,
    backbone_at,
    find_backbone,
    find_head,
    require_extra,
)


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
    force: bool = False,
    progress: bool = True,
) -> dict[str, Any]:
    """Train a head on scenes with masks, and write it to `out` as safetensors.

    `start` is a head to fine-tune: a file, or "shipped". A share `validation` of the scenes is
    set aside and only scored. The backbone's features are kept in `cache`, 3.6 MB a scene.
    Returns the provenance and the validation scores, which the file holds too.
    """
    require_extra()
    from lfgraph.network.fitting import fit, serialized
    from lfgraph.network.samples import Samples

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
    samples = Samples(scenes, model, folder.expanduser(), seed, progress)
    head, scores = fit(
        samples, order[held:], order[:held], initial or None, epochs, learning_rate, seed, progress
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
    write_own(target, serialized(head, json.dumps(provenance)))
    return provenance
