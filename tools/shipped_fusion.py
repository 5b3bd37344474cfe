r"""Train the shipped fusion on what `fusion_samples.py` made.

    git show 9769674:nodes/semantic/head.safetensors > head-0.1.0.safetensors
    git show c181b10:lfgraph/network/fusion.safetensors > fusion-0.3.0.safetensors
    python tools/fusion_samples.py DUTS-TR-Image DUTS-TR-Mask --head head-0.1.0.safetensors \
        --out samples
    python tools/shipped_fusion.py samples --teacher fusion-0.3.0.safetensors \
        --out first.safetensors
    python tools/shipped_fusion.py samples --teacher fusion-0.3.0.safetensors \
        --start first.safetensors --steps 900 --learning-rate 0.0008 --seed 1 \
        --out fusion.safetensors

The fusion must see real mistakes, and the shipped head makes few on its own training pictures. So
the log-odds come from the head of version 0.1.0, which saw a quarter of DUTS-TR. `made_up`
composes these scenes, each with its target:

- 39%: a photograph with a room, clutter, pedestals, and second objects at any distance. The mask,
  and second objects that are about as near.
- 12%: a group or a row that recedes into the distance. All of it.
- 3%: an object before a crowd of its kind. The front one.
- 13%: things and shapes before a wall, some camouflaged and some only printed on it. Those that
  stand out.
- 10%: a photograph with wrong or stray depth, or a bare wall. The head's map, or nothing.
- 23%: a photograph without depth, lettering, or a drawing. The earlier fusion's map.

Half the scenes with depth get the errors of a depth map. For the others, the cameras vary in
aperture, blur, the number and spacing of slices, baseline, gamma, breathing, noise and JPEG
quality.

Training starts from the earlier fusion, which is also the teacher (Li and Hoiem 2016, Learning
without Forgetting): its map is part of the target wherever depth was measured well. The shipped
file took a quarter of an hour of one core. Its samples were made in three lots, and its first stage
saw no crowds or stray depth, so these commands give a similar file and not the same one.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import torch
import typer
from fusion_samples import KINDS, SOURCES
from torch import Tensor

from lfgraph._version import __version__
from lfgraph.network.files import find_fusion
from lfgraph.network.fusing import DEPTH_PLANES, PLANES
from lfgraph.network.fusion import Fusion
from lfgraph.network.loop import fit, mask_loss
from lfgraph.network.modules import loaded, serialized
from lfgraph.network.muon import muon_and_adamw

NEW_KINDS = (
    "receding_group",
    "receding_row",
    "before_a_crowd",
    "shapes",
)  # which the teacher never saw
WELL_MEASURED = 0.75  # the correlation with the exact depth from which the teacher is shown it


def train(
    samples: Annotated[Path, typer.Argument(help="The folder that fusion_samples.py wrote.")],
    out: Annotated[Path, typer.Option(help="The safetensors file to write.")],
    teacher: Annotated[str | None, typer.Option(help="By default, the shipped fusion.")] = None,
    start: Annotated[
        str | None, typer.Option(help="A fusion to continue, and to average the result with.")
    ] = None,
    teaching: Annotated[float, typer.Option(help="The teacher's share of the target.")] = 0.7,
    groups: Annotated[float, typer.Option(help="The weight of receding groups and rows.")] = 1,
    steps: int = 1200,
    batch: int = 16,
    learning_rate: float = 0.001,
    device: str = "cpu",
    seed: int = 0,
) -> None:
    """Train the fusion further on made-up scenes."""
    stored = np.load(samples / "planes.npy", mmap_mode="r")
    table = pd.read_csv(samples / "samples.csv")
    chances = _chances(table) * np.where(table["kind"].str.startswith("receding"), groups, 1)
    is_rendered = table["source"].isin(["stack", "views", "pair"])
    shows_depth = ~is_rendered | (table["correlation"] > WELL_MEASURED)
    shares = np.where(table["kind"].isin(NEW_KINDS), 0, teaching)
    shares[table["correlation"] == 0] = 1  # there is no depth, so nothing new to learn
    shows_depth, shares = (
        torch.tensor(np.float32(a), device=device) for a in (shows_depth, shares)
    )
    drawn = np.random.default_rng(seed).choice(
        len(table), (steps, batch), p=chances / chances.sum()
    )

    earlier = loaded(Fusion(), find_fusion(weights=teacher)).eval()
    earlier.stem.weight.data[:, PLANES - 1] = 0  # it reads a stack's depth as a depth map
    model = loaded(Fusion(), find_fusion(weights=start)) if start else deepcopy(earlier)
    for network in (model, earlier):
        network.to(device, memory_format=torch.channels_last)

    def read(indices: np.ndarray) -> Tensor:
        return torch.from_numpy(stored[indices]).to(device)

    def losses() -> Iterator[Tensor]:
        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(read, drawn[0])
            for step, indices in enumerate(drawn):
                both, coming = coming.result(), reader.submit(read, drawn[(step + 1) % steps])
                both = both.flip(-1) if step % 2 else both
                planes = both[:, :-1].to(torch.float32, memory_format=torch.channels_last)
                with torch.no_grad():
                    shown = planes.clone()
                    shown[:, DEPTH_PLANES] *= shows_depth[indices, None, None, None]
                    taught = earlier.logits(shown).sigmoid()
                target = both[:, -1:].float().lerp(taught, shares[indices, None, None, None])
                yield mask_loss(model.logits(planes), target)

    optimizers = muon_and_adamw(model, learning_rate, last=model.last)
    first = deepcopy(model.state_dict())
    fit(model, losses, optimizers, epochs=1, batches=steps)
    if start:  # the mean of two stages errs less than either (Wortsman et al. 2022)
        for name, tensor in model.state_dict().items():
            if tensor.is_floating_point():
                tensor.lerp_(first[name], 0.5)
    provenance = {
        "lfgraph": __version__,
        "part": "fusion",
        "teacher": teacher and Path(teacher).name,
        "start": start and Path(start).name,
        "samples": len(table),
        "teaching": teaching,
        "groups": groups,
        "steps": steps,
        "batch": batch,
        "learning_rate": learning_rate,
        "seed": seed,
    }
    out.write_bytes(serialized(model, provenance))


def _chances(table: pd.DataFrame) -> np.ndarray:
    """Weights that give each kind of scene its share, and each source its share of that kind."""
    shares = table["source"].map({name: share for name, (_, share) in SOURCES.items()}).fillna(1)
    weights = shares / table.groupby(["kind", "source"])["kind"].transform("size")
    return np.array(
        table["kind"].map(KINDS) * weights / weights.groupby(table["kind"]).transform("sum")
    )


if __name__ == "__main__":
    typer.run(train)
