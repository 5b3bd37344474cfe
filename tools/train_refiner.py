"""Train the shipped refiner on DUTS-TR. It needs a GPU, and many cores to make the tiles.

python tools/train_refiner.py DUTS-TR-Image DUTS-TR-Mask BACKBONE_FOLDER refiner.safetensors
"""

import argparse
import itertools
import json
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
import safetensors.torch
import torch
from refiner_samples import LOGIT_STEPS, Photograph, tile
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from lfgraph.network.backbone import Features
from lfgraph.network.head import Head
from lfgraph.network.refiner import Refiner
from lfgraph.network.sizes import CELL, DETAIL, GRID, PATCH

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
FEATURES = 3 * 384
# The head has seen these pictures. From small copies, it errs as it does on new ones.
HEAD_GRIDS = (10, 14, 20)
TILE_SIDES = (256, 256, 256, 384)
LEARNING_RATE = 2e-3


def read(picture: Path, masks: Path) -> tuple[np.ndarray, np.ndarray]:
    mask = cv2.imread(str(masks / f"{picture.stem}.png"), cv2.IMREAD_GRAYSCALE)
    colors = cv2.cvtColor(cv2.imread(str(picture)), cv2.COLOR_BGR2RGB)
    return colors, (mask > 127) * np.uint8(255)


def repeats(mask: np.ndarray) -> int:
    """How often a photograph is drawn: up to four times, if it has thin parts or narrow gaps."""
    square = np.ones((5, 5), np.uint8)
    thin = sum(
        cv2.morphologyEx(mask, hat, square) for hat in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT)
    )
    return min(1 + np.count_nonzero(thin) // 250, 4)


def standardized(pictures: Tensor) -> Tensor:
    planes = pictures.to(DEVICE, non_blocking=True).permute(0, 3, 1, 2) / 255
    mean, spread = planes.new_tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[
        ..., None, None
    ]
    return (planes - mean) / spread


def resized(planes: Tensor, side: int) -> Tensor:
    return functional.interpolate(planes, side, mode="bilinear", antialias=side < planes.shape[-1])


@torch.no_grad()
def head_logits(pictures: list[np.ndarray], backbone: nn.Module) -> np.ndarray:
    """The shipped head's log-odds (picture, size, y, x), from each of `HEAD_GRIDS`."""
    head = Head(FEATURES).to(DEVICE).eval()
    weights = files("lfgraph.network").joinpath("head.safetensors").read_bytes()
    head.load_state_dict(safetensors.torch.load(weights))
    found = []
    for first in range(0, len(pictures), 128):
        squares = [cv2.resize(picture, (336, 336)) for picture in pictures[first : first + 128]]
        planes, maps = standardized(torch.from_numpy(np.stack(squares))), []
        for grid in HEAD_GRIDS:
            with torch.autocast(DEVICE, torch.bfloat16):
                tokens = backbone(resized(planes, grid * PATCH))
                patches = resized(tokens[:, 1:].mT.unflatten(2, (grid, grid)), GRID).flatten(2).mT
                maps.append(
                    head(torch.cat([tokens[:, :1], patches], 1), resized(planes, DETAIL))[0]
                )
        found.append((LOGIT_STEPS * torch.cat(maps, 1)).round().clamp(-127, 127).char().cpu())
    return torch.cat(found).numpy()


class Batches(IterableDataset):
    """Endless batches, each with the pixels of `size` tiles of the smallest side."""

    def __init__(self, photographs: list[Photograph], size: int) -> None:
        self.photographs, self.size = photographs, size

    def __iter__(self) -> Iterator[list[Tensor]]:
        random = np.random.default_rng(get_worker_info().id)
        while True:
            side = int(random.choice(TILE_SIDES))
            count = self.size * min(TILE_SIDES) ** 2 // side**2
            tiles = [tile(self.photographs, side, random) for _ in range(count)]
            parts = [torch.from_numpy(np.stack(part)) for part in zip(*tiles, strict=True)]
            yield [part.half() if part.is_floating_point() else part for part in parts]


def loss_of(logits: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy and IoU, weighted towards edges and thin parts as in F³Net (Wei et al. 2020).

    The error of the gradient is added, which keeps a hard edge hard and a soft one soft.
    """
    around = functional.avg_pool2d(
        functional.avg_pool2d(truth, 4), 5, 1, 2, count_include_pad=False
    )
    weight = (
        1 + 10 * (functional.interpolate(around, scale_factor=4, mode="bilinear") - truth).abs()
    )
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, weight)
    found = logits.sigmoid()
    error = found - truth
    union = (weight * torch.maximum(found, truth)).sum((1, 2, 3))
    iou = ((weight * error.abs()).sum((1, 2, 3)) / (union + 100)).mean()
    return entropy + iou + 4 * (error.diff(dim=2).abs().mean() + error.diff(dim=3).abs().mean())


def save(refiner: nn.Module, file: Path, provenance: dict[str, object]) -> None:
    state = {k: v.half() if v.ndim > 1 else v for k, v in refiner.state_dict().items()}
    state = {name: tensor.cpu().contiguous() for name, tensor in state.items()}
    safetensors.torch.save_file(state, file, {"provenance": json.dumps(provenance)})


def train(images: Path, masks: Path, folder: Path, out: Path, seconds: float, size: int) -> None:
    torch.manual_seed(0)
    cv2.setNumThreads(0)
    with ThreadPoolExecutor() as pool:
        pairs = list(pool.map(read, sorted(images.glob("*.jpg")), itertools.repeat(masks)))
    pairs = [(colors, mask) for colors, mask in pairs if 0 < mask.mean() < 250]
    backbone = Features(str(folder)).float().to(DEVICE).eval()
    coarse = head_logits([colors for colors, _ in pairs], backbone)
    photographs = [Photograph(*pair, logits) for pair, logits in zip(pairs, coarse, strict=True)]
    photographs = [each for each in photographs for _ in range(repeats(each.mask))]
    backbone.bfloat16()
    torch.backends.cudnn.benchmark = True

    refiner = Refiner(FEATURES).to(DEVICE, memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(refiner.parameters(), betas=(0.9, 0.98), fused=DEVICE == "cuda")
    batches = DataLoader(
        Batches(photographs, size),
        batch_size=None,
        num_workers=max(1, min(os.cpu_count(), 16) - 2),
        multiprocessing_context="fork",
        pin_memory=DEVICE == "cuda",
        in_order=False,
    )
    start, losses = time.monotonic(), []
    for step, (pictures, *planes) in enumerate(batches, 1):
        progress = (time.monotonic() - start) / seconds
        rate = LEARNING_RATE * max(0, min(step / 150, 1, (1 - progress) / 0.7))
        optimizer.param_groups[0]["lr"] = rate
        truth, logits, depth = (p.to(DEVICE, non_blocking=True)[:, None].float() for p in planes)
        pictures = standardized(pictures)
        with torch.no_grad():
            tokens = backbone(resized(pictures, pictures.shape[-1] // CELL * PATCH).bfloat16())
        with torch.autocast(DEVICE, torch.bfloat16):
            found = refiner(tokens, pictures, logits, depth)
        loss = loss_of(found.float(), truth / 255)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(refiner.parameters(), 1)
        optimizer.step()
        losses.append(loss.detach())
        if step % 500 == 0 or progress >= 1:
            print(
                f"step {step}, {progress:.0%}: {torch.stack(losses[-500:]).mean():.4f}", flush=True
            )
            facts = {"pictures": len(pairs), "steps": step, "batch": size, "seed": 0}
            save(refiner, out, {"part": "refiner", "data": "DUTS-TR", **facts})
        if progress >= 1:
            break


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("images", "masks", "folder", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seconds", type=float, default=360)
    parser.add_argument("--size", type=int, default=64, help="of a batch")
    train(**vars(parser.parse_args()))
