"""The command that cuts out salient objects."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import lfgraph
from lfgraph.cli.app import command, say
from lfgraph.cli.options import (
    Device,
    Force,
    Keep,
    Settings,
    Size,
    Write,
    cache_options,
    cluster_options,
    data_set,
    graph_recipe,
    pixels,
)
from lfgraph.cli.running import run
from lfgraph.errors import LfgraphError

if TYPE_CHECKING:
    from lfgraph.core.cache import Cache
    from lfgraph.engine.cluster import Cluster
    from lfgraph.files.place import Place
    from lfgraph.recipes.recipe import Recipe
    from lfgraph.scenes.dataset import DataSet

#: An `--out` that ends in one of these is meant as a file.
PICTURE_SUFFIXES = ".png .jpg .jpeg .webp .tif .tiff .avif .heic .gif .bmp".split()
MOST_MEASURED = 5  # scenes whose objects' sizes are printed


def _prompt(
    point: Annotated[
        list[str] | None,
        Option(metavar="X,Y", help="Add the thing here, or keep this salient object; may repeat."),
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="X,Y", help="Remove the thing here; may repeat.")
    ] = None,
    box: Annotated[
        str | None, Option(metavar="L,T,R,B", help="Choose the object in this box of pixels.")
    ] = None,
) -> dict[str, Any]:
    return {
        "points": [pixels("--point", "X,Y", text) for text in point or ()],
        "exclude": [pixels("--exclude", "X,Y", text) for text in exclude or ()],
        "box": pixels("--box", "L,T,R,B", box) if box else None,
    }


@command("detect", prompt=_prompt, scenes=data_set, cluster=cluster_options, cache=cache_options)
def detect(
    prompt: dict[str, Any],
    scenes: "DataSet",
    cluster: "Cluster",
    cache: "Cache | None",
    out: Annotated[
        str, Option(metavar="DIR|FILE.png", help="The output folder, or the file for one cut-out.")
    ],
    write: Write = None,
    keep: Keep = None,
    settings: Settings = None,
    device: Device = None,
    size: Size = 400,
    force: Force = False,
) -> None:
    """Write each scene's map and cut-out, with the most accurate graph.

    With a folder, this is short for `run --graph semantic --write cutout`. Clicks that add or
    remove something need the extra `semantic`.
    """
    from lfgraph.files.place import Place
    from lfgraph.results.lock import OtherSetupError

    recipe = graph_recipe("semantic", settings, device=device)
    clicks = _clicks(scenes, prompt) if any(prompt.values()) else {}
    recipe = replace(recipe, settings={**recipe.settings, **clicks})
    target = Place.at(out)
    if target.suffix.lower() in PICTURE_SUFFIXES and not (target / "records").exists():
        if write or keep:
            raise LfgraphError("--write and --keep need a folder; name one with --out.")
        _write_cutout(scenes, recipe, cache, target, size)
        return
    try:
        run(scenes, recipe, cluster, cache, out, size, keep, ["cutout", *(write or ())], force)
    except OtherSetupError:
        if not clicks:
            raise
        raise LfgraphError(
            f"{out} holds results that were made with other clicks or settings; add --force to "
            "replace them, or write the new cut-out to a file, as with --out cutout.png."
        ) from None
    _print_measured(scenes, target, out)


def _clicks(scenes: "DataSet", given: dict[str, Any]) -> dict[str, Any]:
    """The settings of the node `choice`."""
    from lfgraph.nodes.products.choice import checked_prompt

    # With several scenes, check the prompt later, so that only those too small for it fail.
    shape = scenes.captures[0].open().input_shape if len(scenes) == 1 else None
    prompt = checked_prompt(**given, shape=shape)
    return {f"choice.{name}": value for name, value in prompt._asdict().items() if value}


def _write_cutout(
    scenes: "DataSet", recipe: "Recipe", cache: "Cache | None", file: "Place", size: int
) -> None:
    from lfgraph.files.own_files import check_writable, write_own
    from lfgraph.jobs.saving import check_is_png, encoded_picture

    check_is_png(file)
    if len(scenes) != 1:
        raise LfgraphError(
            f"there are {len(scenes)} scenes for one file; name a folder with --out."
        )
    scene = scenes.captures[0].open()
    check_writable(file, scene.files)
    found = lfgraph.detect(scene, graph=recipe.build(), size=size, cache=cache)
    write_own(file, encoded_picture(found["cutout"]))
    for warning in (*found.attrs["warnings"], *(f"not used: {line}" for line in scenes.unused)):
        say(f"warning: {warning}")
    print(f"wrote {file}")
    _print_sizes(scene.name, found.attrs.get("objects", ()))


def _print_measured(scenes: "DataSet", target: "Place", out: str) -> None:
    from lfgraph.results.folder import RunFolder

    folder = RunFolder(target)
    records = map(folder.record, scenes)
    found = ((one.scene, one.found.get("objects", ())) for one in records if one.status == "done")
    if len(scenes) <= MOST_MEASURED:
        for name, objects in found:
            _print_sizes(name, objects)
    elif any(one.get("size") for _, objects in found for one in objects):
        print(
            f"sizes and centres in metres: `lfgraph status {shlex.quote(out)} --csv` has each "
            "scene's first object, and run.json has all"
        )


def _print_sizes(scene: str, objects: Iterable[Mapping[str, Any]]) -> None:
    for one in objects:
        if one.get("size"):
            size = " x ".join(f"{side:.3f}" for side in one["size"])
            center = ", ".join(f"{value:.3f}" for value in one["center"])
            print(f"{scene}: object {one['label']}: size {size} m, centre ({center}) m")
