"""The command that trains a network."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

import lfgraph
from lfgraph.cli import options
from lfgraph.cli.app import command
from lfgraph.cli.options import Device, Seed

if TYPE_CHECKING:
    from lfgraph.scenes.dataset import DataSet


@command("train", scenes=options.data_set)
def train(
    scenes: "DataSet",
    out: Annotated[str, Option(metavar="FILE", help="The head to write, as safetensors.")],
    start: Annotated[
        str | None, Option(metavar="shipped|FILE", help="Fine-tune this head.")
    ] = None,
    epochs: Annotated[int, Option(min=1, help="Passes over the scenes.")] = 12,
    learning_rate: Annotated[
        float | None, Option(min=0, help="[default: 0.001, or 0.0002 with --start]")
    ] = None,
    validation: Annotated[float, Option(help="The share of scenes that is only scored.")] = 0.1,
    seed: Seed = 0,
    backbone: Annotated[
        str, Option(metavar="NAME|DIR", help="A DINOv2 model.")
    ] = "facebook/dinov2-small",
    cache: Annotated[
        str | None, Option(metavar="DIR", help="For features. [default: ~/.cache/lfgraph/features]")
    ] = None,
    device: Device = None,
    force: Annotated[bool, Option("--force", help="Replace a head that `train` wrote.")] = False,
) -> None:
    """Train or fine-tune the semantic graph's head on scenes with masks."""
    result = lfgraph.train(
        scenes,
        out,
        start=start,
        epochs=epochs,
        learning_rate=learning_rate,
        validation=validation,
        seed=seed,
        backbone=backbone,
        cache=cache,
        device=device or "auto",
        force=force,
    )
    for name, value in result["validation"].items():
        print(f"validation {name}: {value}")
    print(f"wrote {out}; use it with --graph semantic --set semantic_map.head={out}")
