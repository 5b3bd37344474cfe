"""Training the head, which learns from colour alone."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lfgraph.core.notes import note
from lfgraph.core.plan import Plan
from lfgraph.experiments.training_plan import EPOCHS, TrainingPlan, mean_scores
from lfgraph.graphs.scene import scene_graph
from lfgraph.image.scaling import binary_mask
from lfgraph.network.files import backbone_at, find_backbone
from lfgraph.network.fitting import fit
from lfgraph.network.samples import cached_copies
from lfgraph.progress import progress_bar
from lfgraph.scenes.scene import Scene


def trained_head(plan: TrainingPlan, backbone: str) -> tuple[Any, dict[str, Any]]:
    """Train the head, and return the module and its provenance."""
    if plan.start:
        file = str(plan.start.place) if plan.start.place else None
        model = find_backbone(backbone=backbone, head=file)
    else:
        model = backbone_at(backbone)
    epochs, rate = plan.epochs or EPOCHS, plan.learning_rate or (2e-4 if plan.start else 1e-3)
    folder, copies, is_said = plan.cache or default_cache("features"), [], False
    with progress_bar("features", len(plan.scenes), show=plan.progress) as bar:
        for picture, mask, has_depth in labelled_pictures(plan.scenes.values()):
            if has_depth and not is_said:
                note(
                    "the head learns from colour alone, and ignores the depth, views and slices "
                    "of these scenes; --part fusion learns from those",
                    warning=True,
                )
                is_said = True
            copies.append(cached_copies(picture, mask, model, folder, plan.seed, plan.device))
            bar.advance()

    def validate(predict: Any) -> dict[str, float]:
        return mean_scores(predict(copies[index][0]) for index in plan.validation)

    training = [copies[index] for index in plan.training]
    head, scores = fit(
        training, validate, plan.start, epochs, rate, plan.seed, plan.device, plan.progress
    )
    return head, {
        "backbone": Path(model.name).name if Path(model.name).is_dir() else model.name,
        "backbone_revision": model.revision,
        "backbone_weights": model.fingerprint,
        "epochs": epochs,
        "learning_rate": rate,
        **scores,
    }


def labelled_pictures(scenes: Iterable[Scene]) -> Iterator[tuple[np.ndarray, np.ndarray, bool]]:
    """Each scene's picture, its mask, and whether it also has a source of depth."""
    program = scene_graph().compile()
    for scene in scenes:
        plan = Plan(program, scene)
        yield plan.compute("picture")[0], binary_mask(*scene.frames["mask"]), plan.has("depth")


def default_cache(name: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "lfgraph", name).expanduser()
