"""Train the shipped refiner on DUTS-TR.

python tools/train_refiner.py DUTS-TR-Image DUTS-TR-Mask refiner.safetensors [--steps N]
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from refiner_samples import Photograph, tile
from torch import Tensor
from torch.nn import functional

from lfgraph.image.scaling import resize
from lfgraph.network.files import find_backbone, find_head
from lfgraph.network.inference import logits_at, standardized
from lfgraph.network.modules import serialized
from lfgraph.network.refiner import Refiner
from lfgraph.network.sizes import DETAIL, SIDE

PICTURES, BATCH, TILE = 2000, 12, 96
MUON_RATE, ADAM_RATE = 0.01, 0.003


def repeats(mask: np.ndarray) -> int:
    """How often a photograph is drawn: up to four times, if it has thin parts or narrow gaps."""
    square = np.ones((5, 5), np.uint8)
    hats = (cv2.morphologyEx(mask, hat, square) for hat in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT))
    return min(1 + sum(map(np.count_nonzero, hats)) // 250, 4)


def photographs(images: Path, masks: Path) -> list[Photograph]:
    """Pictures with the head's maps. The head has seen them, so it is given half their size."""
    backbone, head, found = find_backbone(), find_head(), []
    for file in np.random.default_rng(0).permutation(sorted(images.glob("*.jpg")))[:PICTURES]:
        mask = cv2.imread(str(masks / f"{file.stem}.png"), cv2.IMREAD_GRAYSCALE)
        mask = (mask > 127) * np.uint8(255)
        if 0 < mask.mean() < 250:
            picture = cv2.cvtColor(cv2.imread(str(file)), cv2.COLOR_BGR2RGB)
            logits = logits_at(SIDE // 2, picture, backbone, head, "cpu")
            coarse = resize(logits, (DETAIL // 2, DETAIL // 2))
            found += [Photograph(picture, mask, coarse)] * repeats(mask)
    return found


def loss_of(logits: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy and IoU, weighted towards the outline as in F³Net (Wei et al. 2020)."""
    around = functional.interpolate(functional.avg_pool2d(truth, 8), TILE, mode="bilinear")
    weight = 1 + 10 * (around - truth).abs()
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, weight)
    found = logits.sigmoid()
    union = (weight * torch.maximum(found, truth)).sum((1, 2, 3))
    return entropy + 2 * ((weight * (found - truth).abs()).sum((1, 2, 3)) / (union + 100)).mean()


def train(samples: list[Photograph], out: Path, steps: int) -> None:
    torch.manual_seed(0)
    random, refiner = np.random.default_rng(0), Refiner().to(memory_format=torch.channels_last)
    kernels = [p for p in refiner.parameters() if p.ndim == 4][:-1]
    others = [p for p in refiner.parameters() if not any(p is kernel for kernel in kernels)]
    # Torch's Muon takes only matrices. These share the kernels' memory.
    matrices = [kernel.detach().permute(0, 2, 3, 1).view(len(kernel), -1) for kernel in kernels]
    optimizers = torch.optim.Muon(matrices, MUON_RATE, 0.02), torch.optim.Adam(others, ADAM_RATE)
    losses = []
    for step in range(1, steps + 1):
        tiles = [tile(samples, TILE, random) for _ in range(BATCH)]
        pictures, *planes = map(np.stack, zip(*tiles, strict=True))
        truth, logits, depth = (torch.from_numpy(plane[:, None]).float() for plane in planes)
        with torch.autocast("cpu", torch.bfloat16):
            found = refiner(torch.from_numpy(standardized(pictures)), logits, depth)
        loss = loss_of(found.float(), truth / 255)
        refiner.zero_grad()
        loss.backward()
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = kernel.grad.permute(0, 2, 3, 1).reshape(matrix.shape)
        for optimizer in optimizers:
            share = min(step / 50, 1 - step / steps)
            optimizer.param_groups[0]["lr"] = share * optimizer.defaults["lr"]
            optimizer.step()
        losses.append(loss.item())
        if step % 250 == 0 or step == steps:
            print(f"step {step}: loss {np.mean(losses[-250:]):.4f}", flush=True)
            facts = {"data": "DUTS-TR", "pictures": PICTURES, "steps": step, "seed": 0}
            out.write_bytes(serialized(refiner, {"part": "refiner", **facts}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("images", "masks", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", type=int, default=10_000)
    given = parser.parse_args()
    train(photographs(given.images, given.masks), given.out, given.steps)
