"""Make the samples that the shipped fusion learns from. `shipped_fusion.py` has the command.

They are written to a folder: `planes.npy` has the fusion's input planes and the target of each, and
`samples.csv` its kind of scene, its source of depth, and how well that depth was measured.
"""

import logging
import multiprocessing
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
import pandas as pd
import torch
import typer
from torch.nn import functional

from lfgraph.image.scaling import resize
from lfgraph.network.backbone import Features
from lfgraph.network.files import DEFAULT_BACKBONE, backbone_at, find_head
from lfgraph.network.fusing import PLANES, SHAPE, planes_of
from lfgraph.network.head import Head
from lfgraph.network.inference import MEAN, SPREAD
from lfgraph.network.modules import loaded
from lfgraph.network.sizes import DETAIL, GRID, PATCH, SIDE
from lfgraph.progress import progress_bar
from made_up import captures
from made_up.fields import LARGE
from made_up.photos import photo_of
from made_up.scenes import Sample, SceneMaker

#: Each kind of scene, and its share of all.
KINDS = {
    "with_depth": 0.39,
    "receding_group": 0.04,
    "receding_row": 0.08,
    "before_a_crowd": 0.03,
    "with_useless_depth": 0.05,
    "with_stray_depth": 0.02,
    "before_a_wall": 0.05,
    "camouflaged": 0.02,
    "shapes": 0.06,
    "bare_wall": 0.03,
    "without_depth": 0.13,
    "graphic": 0.08,
    "on_a_plain_ground": 0.02,
}
#: Each source of depth, and its share. These are the same for every kind of scene, or else the
#: fusion would learn that a source goes with a choice of object.
SOURCES = {
    "sensor": (captures.by_sensor, 0.52),
    "stack": (captures.by_stack, 0.34),
    "views": (captures.by_views, 0.1),
    "pair": (captures.by_pair, 0.04),
}
SEEN_SIDE = 20 * PATCH  # the backbone's input for photographs, at which the head errs a little more
BATCH = 64
_shared: dict[str, Any] = {}  # what forked workers inherit


def drawn(maker: SceneMaker, random: np.random.Generator) -> tuple[Sample, dict[str, Any]]:
    """A random scene with measured depth, and its row of `samples.csv`."""
    kind = str(random.choice(list(KINDS), p=list(KINDS.values())))
    exact = getattr(maker, kind)(random)
    source = str(random.choice(list(SOURCES), p=[share for _, share in SOURCES.values()]))
    if exact.depth is None:
        return exact, {"kind": kind, "source": "none", "correlation": 0}
    sample = SOURCES[source][0](random, exact)
    is_flat = not (np.ptp(sample.depth) and np.ptp(exact.depth))
    correlation = 0 if is_flat else np.corrcoef(sample.depth.ravel(), exact.depth.ravel())[0, 1]
    return sample, {"kind": kind, "source": source, "correlation": correlation}


def make_samples(
    pictures: Annotated[Path, typer.Argument(help="A folder of JPEG photographs.")],
    masks: Annotated[Path, typer.Argument(help="A folder of their masks, as PNG.")],
    out: Annotated[Path, typer.Option(help="The folder to write. A sample takes 0.56 MB.")],
    head: Annotated[str | None, typer.Option(help="A head that errs on these photographs.")] = None,
    count: Annotated[int, typer.Option(min=1, help="How many samples are made.")] = 10_000,
    backbone: str = DEFAULT_BACKBONE,
    device: str = "cpu",
    workers: int = os.cpu_count() or 1,
    seed: int = 0,
) -> None:
    """Compose scenes from labelled photographs, and measure their depth."""
    logging.disable(logging.WARNING)  # the nodes' notes on each scene
    cv2.setNumThreads(1)
    pool = multiprocessing.get_context("fork").Pool
    features = Features(backbone_at(backbone).folder()).to(device).eval()
    erring, shipped = (_colour_network(features, file, device) for file in (head, None))
    files = [(file, masks / f"{file.stem}.png") for file in sorted(pictures.glob("*.jpg"))]
    with pool(workers) as working:
        photos = working.starmap(_photo, files)
    logits = erring((photo.picture for photo in photos), SEEN_SIDE)
    photos = [
        photo._replace(logits=resize(own, photo.mask.shape))
        for photo, own in zip(photos, logits, strict=True)
    ]

    out.mkdir(parents=True, exist_ok=True)
    shape = (count, PLANES + 1, *SHAPE)
    planes = np.lib.format.open_memmap(out / "planes.npy", "w+", np.float16, shape)
    _shared.update(maker=SceneMaker(photos), planes=planes, seed=seed)
    rows, unseen = [], {}
    with pool(workers) as working, progress_bar("samples", count) as bar:
        for index, (row, sample) in enumerate(working.imap(_sample, range(count), chunksize=8)):
            rows.append(row)
            if sample is not None:
                unseen[index] = sample
            if len(unseen) == BATCH or index == count - 1:
                logits = shipped((one.picture for one in unseen.values()), SIDE)
                for (at, one), own in zip(unseen.items(), logits, strict=True):
                    _store(at, one._replace(logits=own))
                unseen.clear()
            bar.advance()
    pd.DataFrame(rows).to_csv(out / "samples.csv", index=False)


def _photo(picture: Path, mask: Path) -> Any:
    """A photograph whose log-odds are still to come."""
    marked = cv2.imread(str(mask), cv2.IMREAD_GRAYSCALE) > 127
    return photo_of(cv2.imread(str(picture))[..., ::-1].copy(), marked, np.zeros(SHAPE))


def _sample(index: int) -> tuple[dict[str, Any], Sample | None]:
    """Make a sample and store it. One that the head must first see is returned instead."""
    sample, row = drawn(_shared["maker"], np.random.default_rng([_shared["seed"], index]))
    sample = sample._replace(picture=np.clip(sample.picture, 0, 255).astype(np.uint8))
    if sample.logits is None:
        return row, sample
    _store(index, sample)
    return row, None


def _store(index: int, sample: Sample) -> None:
    logits = np.asarray(sample.logits, np.float32)
    _shared["planes"][index, :-1] = planes_of(logits, sample.picture, sample.depth, sample.doubt)
    _shared["planes"][index, -1] = np.clip(sample.target, 0, 1)


def _colour_network(
    features: Features, file: str | None, device: str
) -> Callable[[Iterable[np.ndarray], int], Iterator[np.ndarray]]:
    """A head's log-odds for pictures of the side `LARGE`, which the backbone sees at some side."""
    weights = find_head(head=file)
    head = loaded(Head(weights.tensors()["project.weight"].shape[1]), weights).to(device).eval()
    mean, spread = (torch.tensor(values, device=device) for values in (MEAN, SPREAD))

    @torch.inference_mode()
    def batch_logits(batch: list[np.ndarray], side: int) -> np.ndarray:
        pixels = torch.from_numpy(np.array(batch)).to(device)
        pixels = ((pixels / 255 - mean) / spread).permute(0, 3, 1, 2)
        seen, detail = (
            functional.interpolate(pixels, size, mode="bilinear", antialias=size < LARGE)
            for size in (side, DETAIL)
        )
        with torch.autocast("cuda", enabled=device.startswith("cuda")):
            tokens = features(seen).float()
        grid = tokens[:, 1:].mT.unflatten(2, (side // PATCH, -1))
        grid = functional.interpolate(grid, GRID, mode="bilinear").flatten(2).mT
        return head(torch.cat([tokens[:, :1], grid], 1), detail)[0][:, 0].cpu().numpy()

    def logits(pictures: Iterable[np.ndarray], side: int) -> Iterator[np.ndarray]:
        pictures = iter(pictures)
        while batch := list(islice(pictures, BATCH)):
            yield from batch_logits(batch, side)

    return logits


if __name__ == "__main__":
    typer.run(make_samples)
