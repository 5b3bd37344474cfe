"""Training the head, which learns from colour alone."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from lfgraph.core.graph import Graph
from lfgraph.core.notes import note
from lfgraph.core.plan import Plan
from lfgraph.errors import GraphError
from lfgraph.experiments.trainer import (
    EPOCHS,
    Options,
    Trainer,
    Training,
    scores_of,
    shuffled_batches,
)
from lfgraph.image.scaling import binary_mask
from lfgraph.network.devices import device_of
from lfgraph.network.files import (
    DEFAULT_WEIGHTS,
    Backbone,
    backbone_at,
    find_backbone,
    find_head,
)
from lfgraph.network.head import Head
from lfgraph.network.inference import check_fit
from lfgraph.network.loop import Fitted, fit, mask_loss
from lfgraph.network.modules import loaded, memory_watched
from lfgraph.network.samples import batch_of, cached_copies
from lfgraph.network.sizes import GRID
from lfgraph.progress import progress_bar

LEARNING_RATE, FINE_TUNING_RATE = 1e-3, 2e-4
WEIGHT_DECAY = 0.05
FEATURE_DROPOUT = 0.15
COARSE_WEIGHT = 0.3  # of the loss on the grid of tokens


@dataclass(frozen=True)
class HeadTrainer(Trainer):
    backbone: Backbone
    shares_inputs = False  # the features have a folder of their own

    @classmethod
    def of(cls, graph: Graph, start: str | None, size: int, options: Options) -> "HeadTrainer":
        own = graph.nodes["semantic_map"][0].parameters
        if "head" not in own:
            raise GraphError("this graph's semantic_map has been replaced, so it has no head.")
        path = start or own["head"]
        # A head from scratch is worse than the shipped one, unless it sees thousands of pictures.
        if path is None:
            is_default = backbone_at(own["backbone"]).fingerprint == DEFAULT_WEIGHTS
            path = "shipped" if is_default else "scratch"
        if path == "scratch":
            weights, backbone = None, backbone_at(own["backbone"])
        else:
            file = None if path == "shipped" else path
            weights = find_head(head=file)
            backbone = find_backbone(backbone=own["backbone"], head=file)
        program = graph.compile()
        return cls(
            "head", "semantic_map.head", program, size, ("picture",), weights, options, backbone
        )

    def device(self) -> str:
        return device_of(self.options.device)

    @property
    def identity(self) -> Any:
        return super().identity, self.backbone.fingerprint

    @memory_watched()
    def fit(self, training: Training) -> tuple[Any, Fitted, dict[str, Any]]:
        copies, device = self._copies(training), training.device
        width = np.load(copies[0][0])["scale"].size
        head = Head(width)
        if self.start:
            check_fit(self.start, width)
            loaded(head, self.start)
        head.to(device)
        random, size = np.random.default_rng(training.seed), self.options.batch_size
        # bfloat16 instructions more than halve the training time.
        has_bfloat16 = device == "cpu" and torch.cpu._is_avx512_bf16_supported()

        def losses() -> Iterator[torch.Tensor]:
            for indices in shuffled_batches([training.training], size, random):
                files = [copies[at][random.integers(len(copies[at]))] for at in indices]
                tokens, pictures, masks = batch_of(files, device, random.random() < 0.5)
                is_kept = random.random((len(tokens), 1, width)) >= FEATURE_DROPOUT
                tokens *= torch.from_numpy(is_kept).to(device) / (1 - FEATURE_DROPOUT)
                with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16):
                    fine, coarse = (logits.float() for logits in head(tokens, pictures))
                small = functional.adaptive_avg_pool2d(masks, GRID)
                yield _loss(fine, masks) + COARSE_WEIGHT * _loss(coarse, small)

        def predicted() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            for at in training.validation:
                tokens, picture, mask = batch_of(copies[at][:1], device)
                saliency = head(tokens, picture)[0].sigmoid()
                yield saliency[0, 0].cpu().numpy(), mask[0, 0].cpu().numpy()

        epochs = self.options.epochs or EPOCHS
        rate = self.options.learning_rate or (FINE_TUNING_RATE if self.start else LEARNING_RATE)
        fitted = fit(
            head,
            losses,
            [torch.optim.AdamW(head.parameters(), rate, weight_decay=WEIGHT_DECAY)],
            epochs=epochs,
            batches=math.ceil(len(training.training) / size),
            validate=(lambda: scores_of(predicted())) if training.validation else None,
            is_fine_tuning=self.start is not None,
            progress=training.progress,
        )
        name = self.backbone.name
        facts = {
            "backbone": Path(name).name if Path(name).is_dir() else name,
            "backbone_revision": self.backbone.revision,
            "backbone_weights": self.backbone.fingerprint,
        }
        return head, fitted, facts | {"epochs": epochs, "learning_rate": rate}

    def _copies(self, training: Training) -> list[list[Path]]:
        """For each scene, the files with the backbone's features of its augmented copies."""
        given = training.cache and training.cache.folder
        folder, copies, has_depth = Path(given) if given else default_cache("features"), [], False
        with progress_bar("features", len(training.scenes), show=training.progress) as bar:
            for scene in training.scenes.values():
                plan = Plan(self.program, scene, self.size)
                if plan.has("depth") and not has_depth:
                    note(
                        "the head learns from colour alone, and ignores the depth, views and "
                        "slices of these scenes; --part fusion learns from those",
                        warning=True,
                    )
                    has_depth = True
                labelled = plan.compute("picture")[0], binary_mask(*scene.frames["mask"])
                copies.append(
                    cached_copies(*labelled, self.backbone, folder, training.seed, training.device)
                )
                bar.advance()
        return copies


def _loss(logits: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    return mask_loss(logits, masks, entropy_weight=1, smoothing=1)


def default_cache(name: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "lfgraph", name).expanduser()
