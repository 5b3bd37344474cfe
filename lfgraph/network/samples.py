"""Training samples: the backbone's features of each picture's augmented copies, kept on disk."""

import hashlib
import io
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from lfgraph.files.place import Place
from lfgraph.image.scaling import resize
from lfgraph.network.files import Backbone
from lfgraph.network.inference import square, standardized, tokens_of
from lfgraph.network.sizes import DETAIL, GRID, SIDE

EMPTY_SHARE = 1 / 6  # of pictures also give a negative sample, if they have enough background
SMALLEST_BACKGROUND = SIDE // 4
CLEARANCE = 4  # px between that background and the object


def cached_copies(
    picture: np.ndarray, mask: np.ndarray, backbone: Backbone, cache: Path, seed: int, device: str
) -> list[Path]:
    """The cached files of one picture's augmented copies. The first is not augmented."""
    picture = square(picture)
    random = np.random.default_rng([seed, int(picture.sum())])
    copies = _copies(np.dstack([picture, square(mask * np.uint8(255))]), random)
    return [_cached(copy, backbone, cache, device) for copy in copies]


def batch_of(files: Sequence[Path], device: str, mirrored: bool = False) -> tuple[Any, Any, Any]:
    """Load a batch of cached copies as tensors of tokens, pictures and masks."""
    stored = [np.load(file) for file in files]
    order, pixels = np.arange(GRID**2 + 1), np.stack([copy["pixels"] for copy in stored])
    if mirrored:
        order[1:] = order[1:].reshape(GRID, GRID)[:, ::-1].ravel()
        pixels = pixels[:, :, ::-1].copy()
    tokens = torch.from_numpy(np.stack([copy["tokens"][order] for copy in stored])).to(device)
    scales = torch.from_numpy(np.stack([copy["scale"] for copy in stored])).to(device)
    masks = torch.tensor(pixels[:, None, ..., 3], device=device) / 255
    pictures = torch.from_numpy(standardized(pixels[..., :3])).to(device)
    return tokens * scales[:, None], pictures, masks


def _copies(pixels: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """A picture's copies: the original, and a mirrored, shrunk and tiled one with many objects.

    Some pictures also give a third, their largest square of background, as a negative sample.
    """
    yield pixels
    yield _tiled(np.ascontiguousarray(pixels[:, ::-1]), int(random.uniform(0.5, 1) * SIDE), random)
    if random.random() < EMPTY_SHARE:
        is_free = np.pad(pixels[..., 3] == 0, 1).view(np.uint8)
        room = cv2.distanceTransform(is_free, cv2.DIST_C, 3)[1:-1, 1:-1]
        if 2 * (reach := int(room.max()) - CLEARANCE) >= SMALLEST_BACKGROUND:
            y, x = np.unravel_index(room.argmax(), room.shape)
            patch = pixels[y - reach : y + reach, x - reach : x + reach]
            yield _tiled(patch, int(random.uniform(2 * reach, min(4 * reach, SIDE))), random)


def _tiled(pixels: np.ndarray, side: int, random: np.random.Generator) -> np.ndarray:
    """Resize to `side`, place at random, and fill the rest by reflection."""
    top, left = random.integers(0, SIDE - side + 1, 2)
    margins = (top, SIDE - side - top, left, SIDE - side - left)
    return cv2.copyMakeBorder(resize(pixels, (side, side)), *margins, cv2.BORDER_REFLECT)


def _cached(copy: np.ndarray, backbone: Backbone, cache: Path, device: str) -> Path:
    """Cache a copy's features as int8 with a scale per channel, which halves the disk space."""
    model = backbone.revision or backbone.fingerprint
    path = cache / f"{hashlib.sha256(model.encode() + copy.tobytes()).hexdigest()[:32]}.npz"
    if not _is_whole(path):
        tokens = tokens_of(copy[..., :3], backbone, device)
        scale = np.abs(tokens).max(axis=0) / 127 + np.float32(1e-12)
        levels, data = np.rint(tokens / scale).astype(np.int8), io.BytesIO()
        np.savez(data, tokens=levels, scale=scale, pixels=resize(copy, (DETAIL, DETAIL)))
        Place.at(path).write(data.getvalue())
    return path


def _is_whole(path: Path) -> bool:
    """Whether a cached copy is there, and passes its checksums."""
    try:
        with zipfile.ZipFile(path) as entry:
            return entry.testzip() is None
    except (FileNotFoundError, zipfile.BadZipFile, EOFError):
        return False
