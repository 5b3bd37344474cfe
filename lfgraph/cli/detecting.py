"""The command that cuts out salient objects."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lfgraph.cli.app import command
from lfgraph.cli.options import (
    Device,
    Force,
    Keep,
    Out,
    Settings,
    Size,
    Write,
    cache_options,
    cluster_options,
    data_set,
    graph_recipe,
)
from lfgraph.cli.running import run
from lfgraph.errors import LfgraphError

if TYPE_CHECKING:
    from lfgraph.core.cache import Cache
    from lfgraph.engine.cluster import Cluster
    from lfgraph.scenes.dataset import DataSet


@command("detect", scenes=data_set, cluster=cluster_options, cache=cache_options)
def detect(
    scenes: "DataSet",
    cluster: "Cluster",
    cache: "Cache | None",
    out: Out,
    point: Annotated[
        list[str] | None,
        Option(metavar="X,Y", help="Choose the object at this pixel of the input; may repeat."),
    ] = None,
    box: Annotated[
        str | None, Option(metavar="L,T,R,B", help="Choose the object in this box of pixels.")
    ] = None,
    write: Write = None,
    keep: Keep = None,
    settings: Settings = None,
    device: Device = None,
    size: Size = 400,
    force: Force = False,
) -> None:
    """Write each scene's map and cut-out, with the most accurate graph.

    This is short for `run --graph semantic --write cutout`. A point outside all salient objects
    needs the extra `semantic`.
    """
    recipe = graph_recipe("semantic", settings, device=device)
    if point or box:
        from lfgraph.nodes.products.choice import checked_box, checked_points

        # With several scenes, check the prompt later, so that only those too small for it fail.
        shape = scenes.captures[0].open().input_shape if len(scenes) == 1 else None
        points = checked_points([_numbers("--point", "X,Y", text) for text in point or ()], shape)
        corners = checked_box(_numbers("--box", "L,T,R,B", box), shape) if box else None
        chosen = {"choice.points": points, "choice.box": corners}
        recipe = replace(recipe, settings={**recipe.settings, **chosen})
    run(scenes, recipe, cluster, cache, out, size, keep, ["cutout", *(write or ())], force)


def _numbers(option: str, form: str, text: str) -> list[float]:
    if text.count(",") == form.count(","):
        with suppress(ValueError):
            return [float(word) for word in text.split(",")]
    raise LfgraphError(f"{option} takes {form} in pixels, not {text!r}.")
