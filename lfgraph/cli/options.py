"""Options that several commands take."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

import lfgraph
from lfgraph.errors import LfgraphError
from lfgraph.recipes.values import value_of

if TYPE_CHECKING:
    from lfgraph.core.cache import Cache
    from lfgraph.engine.cluster import Cluster
    from lfgraph.recipes.recipe import Recipe
    from lfgraph.scenes.dataset import DataSet

Out = Annotated[str, Option(metavar="DIR", help="The output folder, or a URL.")]
Size = Annotated[int, Option(metavar="PX", min=16, help="The long side of the working size.")]
Force = Annotated[bool, Option("--force", help="Recompute everything, and replace other results.")]
Seed = Annotated[int, Option(metavar="N", min=0, help="Seeds every random choice.")]
Device = Annotated[
    str | None,
    Option(metavar="cpu|cuda|cuda:N|mps", help="For the network. [default: a GPU if any]"),
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="NODE.PARAMETER=VALUE", help="Set a parameter.")
]
Published = Annotated[
    Literal["lfsd", "hfut"] | None, Option(help="Show Zhang's published figures beside yours.")
]
Maps = Annotated[
    list[str], Argument(metavar="[NAME=]MAPS", help="A run or a folder of maps for each method.")
]
Masks = Annotated[
    list[str] | None,
    Option(metavar="DIR", help="Masks, or their data set; may repeat. [default: the runs' own]"),
]
Pictures = Annotated[
    list[str] | None, Option(metavar="INPUT", help="The scenes, for maps that are not a run's.")
]
Keep = Annotated[list[str] | None, Option(metavar="NAME", help="Store this output in DIR/arrays.")]
Write = Annotated[
    list[str] | None,
    Option(
        metavar="KIND,...",
        help="Also write these: mask, cutout, overlay, views, or any picture-shaped output.",
    ),
]
MOST_UNMATCHED = 20


def words(items: Iterable[str] | None) -> list[str]:
    """Split the values of a repeatable, comma-separated option into one list."""
    return [word.strip() for item in items or () for word in item.split(",") if word.strip()]


def pairs(option: str, form: str, items: Iterable[str] | None) -> dict[str, str]:
    found = {}
    for item in items or ():
        key, equals, value = item.partition("=")
        if not (key and equals):
            raise LfgraphError(f"{option} takes {form}, not {item!r}.")
        found[key] = value
    return found


def pixels(option: str, form: str, text: str) -> list[float]:
    """Read numbers in a form such as X,Y. Call it before opening the inputs.

    After a space, the other numbers would be taken for inputs, and be reported as missing files.
    """
    if text.count(",") == form.count(","):
        with suppress(ValueError):
            return [float(word) for word in text.split(",")]
    raise LfgraphError(f"{option} takes {form} in pixels, with commas and no spaces, not {text!r}.")


def settings_of(items: Iterable[str] | None) -> dict[str, Any]:
    return {k: value_of(v) for k, v in pairs("--set", "node.parameter=value", items).items()}


def sweeps_of(items: Iterable[str] | None) -> dict[str, list[Any]]:
    given = pairs("--sweep", "node.parameter=A,B,...", items)
    return {setting: list(map(value_of, words([values]))) for setting, values in given.items()}


def _shard(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)/(\d+)", text)):
        raise LfgraphError(f"--shard takes I/N, not {text!r}.")
    return int(match[1]), int(match[2])


def data_set(
    inputs: Annotated[
        list[str], Argument(metavar="INPUT", help="Scenes or data sets: paths or URLs.")
    ],
    chosen: Annotated[
        list[str] | None,
        Option(
            "--scenes",
            metavar="A,B,...|FILE",
            help="Only these: names, or a file with one on each line.",
        ),
    ] = None,
    layout: Annotated[
        Literal["views", "stack", "pictures", "tiles", "macropixels", "side-by-side"] | None,
        Option(help="What the pictures are, where their names do not say."),
    ] = None,
    grid: Annotated[str | None, Option(metavar="SxT", help="Rows and columns of views.")] = None,
    folder: Annotated[
        list[str] | None,
        Option(
            metavar="ROLE=PATH",
            help="Roles: picture, depth, mask, focal_stack, views, left, right.",
        ),
    ] = None,
    intrinsics: Annotated[
        str | None,
        Option(metavar="FX,FY,CX,CY", help="The camera, in pixels. [default: its camera file]"),
    ] = None,
    unit: Annotated[
        float | None,
        Option(metavar="METRES", help="What 1 in a depth map stands for: 0.001 for millimetres."),
    ] = None,
) -> "DataSet":
    from lfgraph.io.scene_lists import scene_names
    from lfgraph.io.search import open_dataset

    folders = pairs("--folder", "ROLE=PATH", folder)
    lens: Any = None if intrinsics is None else intrinsics.split(",")
    if intrinsics is not None and len(lens) <= 4:  # more are a camera matrix
        lens = pixels("--intrinsics", "FX,FY,CX,CY", intrinsics)
    found = open_dataset(
        inputs, layout=layout, grid=grid, folders=folders, intrinsics=lens, unit=unit
    )
    return found.select(scene_names(chosen, found)) if chosen else found


def graph_recipe(
    graph: Annotated[
        str, Option(metavar="NAME", help="A name from `lfgraph graph`, or file.py:function.")
    ] = "multicue",
    settings: Settings = None,
    params: Annotated[
        str | None, Option(metavar="FILE", help="A file of settings, as `tune` writes.")
    ] = None,
    color_model: Annotated[
        str | None, Option(metavar="NAME|DIR", help="Another colour model, or saved maps.")
    ] = None,
    fusion: Annotated[
        str | None, Option(metavar="sacs|FILE", help="Fuse by SACS, or by an SVM from `tune`.")
    ] = None,
    device: Device = None,
) -> "Recipe":
    from lfgraph.recipes.recipe import Recipe, read_settings

    chosen = (read_settings(params) if params else {}) | settings_of(settings)
    return Recipe(graph, chosen, color_model, fusion, params, device)


def cache_options(
    cache: Annotated[
        str | None, Option(metavar="DIR", help="Keep every node's output here, and use it again.")
    ] = None,
    cache_size: Annotated[float, Option(metavar="GIB", help="The most that the cache holds.")] = 10,
) -> "Cache | None":
    return lfgraph.Cache(cache, cache_size * 2**30) if cache else None


def cluster_options(
    workers: Annotated[
        int | None,
        Option(metavar="N", help="Local workers. [default: what cores and memory allow]"),
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Use this Dask scheduler.")
    ] = None,
    scheduler_file: Annotated[
        str | None, Option(metavar="FILE", help="Use the scheduler that wrote this file.")
    ] = None,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Take every Nth scene, for a job array.")
    ] = None,
    timeout: Annotated[
        float, Option(metavar="SECONDS", help="Fail a scene if one node takes longer.")
    ] = 600,
) -> "Cluster":
    return lfgraph.Cluster(
        workers, scheduler, scheduler_file, None, _shard(shard or "0/1"), timeout
    )
