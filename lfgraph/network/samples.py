"""Training samples: each scene as it is, and mirrored at a smaller scale."""

import hashlib
import io
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from lfgraph.core.plan import Plan
from lfgraph.experiments.labelled import read_mask
from lfgraph.files.place import Place
from lfgraph.graphs.scene import scene_graph
from lfgraph.image.scaling import resize
from lfgraph.network.files import Backbone
from lfgraph.network.head import DETAIL, GRID
from lfgraph.network.inference import SIDE, device, square, standardized, tokens_of
from lfgraph.progress import progress_bar
from lfgraph.scenes.dataset import DataSet


class Samples:
    """Everything lies on disk, so that memory does not grow with the data set."""

    def __init__(
        self, scenes: DataSet, backbone: Backbone, cache: Path, seed: int, progress: bool
    ) -> None:
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=cache) as file:
            self._pixels = np.memmap(
                file, np.uint8, "w+", shape=(len(scenes), 2, DETAIL, DETAIL, 4)
            )
        self._features: dict[tuple[int, int], Path] = {}
        program = scene_graph().compile()
        with progress_bar("features", len(scenes), show=progress) as counted:
            for index, scene in enumerate(scenes.values()):
                picture = square(Plan(program, scene).compute("picture")[0])
                mask = square(read_mask(scene.frames["mask"]) * np.uint8(255))
                plain = np.dstack([picture, mask])
                distant = _distant(plain, np.random.default_rng([seed, int(picture.sum())]))
                for take, pixels in enumerate((plain, distant)):
                    self._features[index, take] = _cached(pixels[..., :3], backbone, cache)
                    self._pixels[index, take] = resize(pixels, (DETAIL, DETAIL))
                counted.advance()

    @property
    def width(self) -> int:
        return int(np.load(self._features[0, 0], mmap_mode="r").shape[-1])

    def batch(self, scenes: Any, takes: Any, mirrored: bool = False) -> tuple[Any, Any, Any]:
        """Tokens, pictures and masks."""
        stored = [
            np.load(self._features[key], mmap_mode="r") for key in zip(scenes, takes, strict=True)
        ]
        order = np.arange(GRID**2 + 1)
        pixels = self._pixels[scenes, takes]
        if mirrored:
            order[1:] = order[1:].reshape(GRID, GRID)[:, ::-1].ravel()
            pixels = pixels[:, :, ::-1].copy()
        tokens = torch.from_numpy(np.stack([features[order] for features in stored]))
        masks = torch.tensor(pixels[:, None, ..., 3], device=device()) / 255
        return tokens.to(device()).float(), standardized(pixels[..., :3]), masks


def _distant(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Reflection fills the rest, which shows the head several objects, small and off-centre."""
    side = int(random.uniform(0.5, 1) * SIDE)
    top, left = random.integers(0, SIDE - side + 1, 2)
    small = resize(np.ascontiguousarray(pixels[:, ::-1]), (side, side))
    margins = (top, SIDE - side - top, left, SIDE - side - left)
    return cv2.copyMakeBorder(small, *margins, cv2.BORDER_REFLECT)


def _cached(picture: np.ndarray, backbone: Backbone, cache: Path) -> Path:
    key = hashlib.sha256(backbone.fingerprint.encode() + picture.tobytes()).hexdigest()[:32]
    path = cache / f"{key}.npy"
    if not path.exists():
        data = io.BytesIO()
        np.save(data, tokens_of(picture, backbone).half().cpu().numpy())
        Place.at(path).write(data.getvalue())
    return path
