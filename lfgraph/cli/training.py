"""The command that trains a network."""

from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Option

import lfgraph
from lfgraph.cli import options
from lfgraph.cli.app import command, say
from lfgraph.cli.options import Device, Seed, Settings

if TYPE_CHECKING:
    from lfgraph.scenes.dataset import DataSet


@command("train", scenes=options.data_set)
def train(
    scenes: "DataSet",
    out: Annotated[str, Option(metavar="FILE", help="The weights to write, as safetensors.")],
    part: Annotated[
        str,
        Option(metavar="head|fusion", help="The head learns from colour; the fusion, from depth."),
    ] = "head",
    graph: Annotated[
        str | None,
        Option(metavar="NAME", help="For the fusion's inputs: a name, or file.py:function."),
    ] = None,
    settings: Settings = None,
    cue: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="An output that the fusion is to read too. It may repeat."),
    ] = None,
    start: Annotated[
        str | None,
        Option(
            metavar="shipped|scratch|FILE", help="The weights to start from. [default: shipped]"
        ),
    ] = None,
    epochs: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help="Passes over the scenes. [default: 12, or more for a small fusion set]",
        ),
    ] = None,
    learning_rate: Annotated[
        float | None,
        Option(metavar="RATE", min=0, help="[default: 0.001, or 0.0002 to fine-tune a head]"),
    ] = None,
    validation: Annotated[
        float, Option(metavar="SHARE", help="The share of scenes that is set aside for scoring.")
    ] = 0.1,
    seed: Seed = 0,
    backbone: Annotated[
        str, Option(metavar="NAME|DIR", help="A DINOv2 model, for the head.")
    ] = "facebook/dinov2-small",
    cache: Annotated[
        str | None,
        Option(
            metavar="DIR", help="For the inputs. [default for a head: ~/.cache/lfgraph/features]"
        ),
    ] = None,
    device: Device = None,
    force: Annotated[bool, Option("--force", help="Replace a file that `train` wrote.")] = False,
) -> None:
    """Train the semantic graph's head or its fusion on scenes with masks."""
    built = None
    if graph or settings:
        built = options.graph_recipe(graph or "semantic", settings).build()
    result = lfgraph.train(
        scenes,
        out,
        part=cast(Any, part),
        graph=built,
        cues=cue or (),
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
    before, after = result.get("validation_before"), result["validation"]
    print(
        f"scenes: {result['training_scenes']} to train, {result['validation_scenes']} to validate"
    )
    for name, value in after.items():
        print(
            f"validation {name}: "
            + (f"{before[name]} before, {value} after" if before else f"{value}")
        )
    if before and after["s_measure"] < before["s_measure"]:
        say("the validation score fell: keep the starting weights, or train on more scenes")
    setting = "semantic_map.head" if part == "head" else "fused_map.weights"
    if built is None or "fused_map" in built:
        words = [f"--graph {graph or 'semantic'}", *(f"--set {item}" for item in settings or ())]
        print(f"wrote {out}; to try it: {' '.join(words)} --set {setting}={out}")
    else:
        print(f"wrote {out}; to try it: semantic(your_graph).set('fused_map', weights={out!r})")
