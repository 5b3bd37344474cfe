"""Commands that show one scene or one graph."""

import inspect
import logging
from dataclasses import replace
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from lfgraph.cli.app import command
from lfgraph.cli.options import (
    Out,
    Settings,
    Size,
    cache_options,
    data_set,
    graph_recipe,
    settings_of,
    sweeps_of,
)
from lfgraph.errors import InputError, some

if TYPE_CHECKING:
    from lfgraph.core.cache import Cache
    from lfgraph.recipes.recipe import Recipe
    from lfgraph.scenes.dataset import DataSet


@command("demo")
def demo(
    out: Out = "lfgraph-demo",
    stereo: Annotated[bool, Option("--stereo", help="Use a real stereo pair instead.")] = False,
    graph: Annotated[
        str | None, Option(metavar="NAME", help="[default: multicue, or stereo for the pair]")
    ] = None,
) -> None:
    """Run a built-in scene end to end, and draw every stage. It needs no download."""
    from lfgraph.report.demo import run_demo

    scores, files = run_demo(out, graph, stereo=stereo)
    for name, value in scores.items():
        print(f"{name}: {value:.3f}")
    print("wrote", " and ".join(files))


@command("show", scenes=data_set, recipe=graph_recipe, cache=cache_options)
def show(
    scenes: "DataSet",
    recipe: "Recipe",
    cache: "Cache | None",
    out: Annotated[
        str | None, Option(metavar="FILE|DIR", help="[default: <scene>-stages.png]")
    ] = None,
    scene: Annotated[str | None, Option(metavar="NAME", help="One scene of a data set.")] = None,
    size: Size = 400,
) -> None:
    """Draw one sheet with every stage of one scene."""
    from lfgraph.report.sheet import show_stages

    scenes = scenes.select([scene]) if scene else scenes
    if len(scenes) > 1:
        raise InputError(
            f"there are {len(scenes)} scenes ({some(scenes)}); choose with --scene NAME."
        )
    logger = logging.getLogger("lfgraph")
    logger.addHandler(handler := logging.StreamHandler())
    logger.setLevel(logging.INFO)
    try:
        result = show_stages(scenes.captures[0].open(), recipe, out, size, cache)
    finally:
        logger.removeHandler(handler)
    print("wrote", result.attrs["sheet"])


@wraps(data_set)
def _scenes_or_runs(**options: Any) -> "DataSet | list[str]":
    from lfgraph.report.explorer.source import are_methods

    if not are_methods(options["inputs"]):
        return data_set(**options)
    if any(value for name, value in options.items() if name != "inputs"):
        raise InputError("a run is opened as it was made, so give no option for its input.")
    return list(options["inputs"])


@command("explore", data=_scenes_or_runs, recipe=graph_recipe, cache=cache_options)
def explore(
    context: Context,
    data: "DataSet | list[str]",
    recipe: "Recipe",
    cache: "Cache | None",
    size: Annotated[
        int | None,
        Option(metavar="PX", min=16, help="The working size. [default: 400, or the run's]"),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        Option(metavar="NODE.PARAMETER=A,B,...", help="Give a parameter a slider."),
    ] = None,
    port: Annotated[
        int | None,
        Option(metavar="N", min=0, max=65535, help="On 127.0.0.1. [default: 8765, or a free one]"),
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Look at a scene, a data set or some runs in a browser.

    A run brings its own settings. Several runs are compared, and NAME=RUN names one.
    """
    from lfgraph.report.explorer.opening import explore

    if getattr(context.get_parameter_source("graph"), "name", None) == "DEFAULT":
        recipe = replace(recipe, graph="")
    explorer = explore(data, recipe, size=size, sweep=sweeps_of(sweep), cache=cache or True)
    explorer.serve(port, browser=browser)


@command("graph")
def graph(
    name: Annotated[
        str | None,
        Argument(metavar="NAME", help="A graph, or file.py:function. Omit it to list them."),
    ] = None,
    out: Annotated[str | None, Option(metavar="FILE.svg", help="Draw it here.")] = None,
    to: Annotated[
        list[str] | None, Option(metavar="OUTPUT", help="Only what leads to this; may repeat.")
    ] = None,
    settings: Settings = None,
) -> None:
    """List a graph's nodes, wiring and parameters, and draw it."""
    import networkx as nx

    from lfgraph.files.own_files import write_own
    from lfgraph.files.place import Place
    from lfgraph.nodes.color_models import COLOR_MODELS
    from lfgraph.recipes.recipe import GRAPHS, Recipe

    docs = {k: inspect.getdoc(COLOR_MODELS.get(k, make)) or "" for k, make in GRAPHS.items()}
    summaries = {known: doc.partition("\n")[0] for known, doc in docs.items()}
    if name is None:
        for known, summary in summaries.items():
            print(f"{known:10} {summary}")
        return
    if out and Place.at(out).suffix != ".svg":
        raise InputError(f"{out}: the drawing is SVG; name a file that ends in .svg.")
    built = Recipe(name, settings_of(settings)).build()
    built.require(to := to or [])
    described = built.describe()
    shown = {*to}.union(*(nx.ancestors(built.digraph, output) for output in to)) or built.nodes
    if name in summaries:
        print(summaries[name], end="\n\n")
    for output in (output for output in built.nodes if output in shown):
        print(f"{output} ({', '.join(built.nodes[output][0].dims)})")
        for index, choice in enumerate(described["nodes"][output]):
            groups = (
                described["groups"].get(i, {i: i}).values() for i in choice["inputs"].values()
            )
            inputs = ", ".join(source for group in groups for source in group)
            print(f"  {'or' if index else ' ='} {choice['function']}({inputs})")
            for parameter, value in choice["parameters"].items():
                print(f"       {output}.{parameter}={value}")
    if out:
        write_own(Place.at(out), built.draw(*to).encode())
        print("wrote", out)
