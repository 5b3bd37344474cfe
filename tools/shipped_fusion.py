"""Training a fusion anew, on photographs with made-up depth. The shipped one was made so.

The model card gives the command, `python tools/shipped_fusion.py`.
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from lfgraph._version import __version__
from lfgraph.experiments.training_head import default_cache, labelled_pictures
from lfgraph.files.own_files import check_writable, write_own
from lfgraph.files.place import Place
from lfgraph.io.search import open_dataset
from lfgraph.network.files import find_backbone, find_head
from lfgraph.network.fitting_fusion import fit_fusion
from lfgraph.network.fusion import Fusion
from lfgraph.network.modules import seeded, serialized
from lfgraph.progress import progress_bar
from made_up.photos import cached_photo
from made_up.scenes import SceneMaker

BATCH = 12
LEARNING_RATE = 0.004


def train_anew(
    pictures: Annotated[str, typer.Argument(help="A folder of photographs.")],
    masks: Annotated[str, typer.Argument(help="A folder of their masks.")],
    out: Annotated[str, typer.Option(help="The safetensors file to write.")],
    head: Annotated[
        str | None, typer.Option(help="A head that makes mistakes on these photographs.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, help="How many photographs are drawn.")] = 2400,
    steps: Annotated[int, typer.Option(min=1, help=f"Batches of {BATCH} scenes.")] = 7000,
    seed: int = 0,
    cache: Annotated[Path | None, typer.Option(help="For the head's log-odds.")] = None,
) -> None:
    """Train a fusion on photographs with made-up depth."""
    check_writable(Place.at(out))
    scenes = open_dataset(pictures, folders={"mask": masks})
    names = sorted(scenes)
    # Every seed draws the same photographs, so that their log-odds are computed once.
    drawn = [names[i] for i in np.random.default_rng(0).permutation(len(names))[:count]]
    network = find_backbone(head=head), find_head(head=head)
    folder, photos = cache or default_cache("photos"), []
    with progress_bar("log-odds", len(drawn)) as bar:
        for picture, mask, _ in labelled_pictures(scenes[name] for name in drawn):
            photos.append(cached_photo(picture, mask, *network, folder))
            bar.advance()

    with seeded(seed):
        model = Fusion()
    make, random = SceneMaker(photos), np.random.default_rng(seed)
    fit_fusion(
        model,
        lambda: [make(random) for _ in range(BATCH)],
        steps,
        LEARNING_RATE,
        keep_statistics=False,
    )
    provenance = {
        "lfgraph": __version__,
        "part": "fusion",
        "pictures": Path(pictures).name,
        "training_scenes": len(drawn),
        "head": head and Path(head).name,
        "steps": steps,
        "learning_rate": LEARNING_RATE,
        "seed": seed,
    }
    write_own(Place.at(out), serialized(model, provenance))


if __name__ == "__main__":
    typer.run(train_anew)
