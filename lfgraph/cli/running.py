"""The commands that process every scene of a data set."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import lfgraph
from lfgraph.cli.app import SOME_FAILED, UNUSABLE, command, say
from lfgraph.cli.options import (
    Force,
    Keep,
    Out,
    Size,
    Write,
    cache_options,
    cluster_options,
    data_set,
    graph_recipe,
    sweeps_of,
    words,
)
from lfgraph.errors import some

if TYPE_CHECKING:
    from lfgraph.core.cache import Cache
    from lfgraph.engine.cluster import Cluster
    from lfgraph.engine.runner import RunSummary
    from lfgraph.recipes.recipe import Recipe
    from lfgraph.scenes.dataset import DataSet

MOST_WARNED = 3  # scenes whose warnings are printed


@command("info", scenes=data_set)
def info(scenes: "DataSet") -> None:
    """Say what was recognised, and how."""
    from lfgraph.engine.timed_steps import failure_of
    from lfgraph.io.conventions import own_guesses

    unreadable = 0
    for capture in scenes.captures:
        try:
            scene = capture.open()
            guesses = list(own_guesses(scene))
        except Exception as error:  # report it, and go on with the other scenes
            unreadable += 1
            why = failure_of(error, "opening").error
            say(f"{capture.name}: error: {why.removeprefix(f'{capture.name}: ')}")
            continue
        print(f"{scene.name}: {scene.describe()} ({scene.layout})")
        for line in (
            *scene.notes,
            *guesses,
            *(f"warning: {warning}" for warning in scene.warnings),
        ):
            print(f"  {line}")
    for line in scenes.unused:
        print(f"not used: {line}")
    if len(scenes) > 1:
        print(
            f"{len(scenes)} scenes" + (f", {unreadable} of them unreadable" if unreadable else "")
        )
    if unreadable:
        raise typer.Exit(UNUSABLE if unreadable == len(scenes) else SOME_FAILED)


@command("ingest", scenes=data_set, cluster=cluster_options)
def ingest(scenes: "DataSet", cluster: "Cluster", out: Out, force: Force = False) -> None:
    """Store each scene as DIR/<scene>.zarr."""
    _finish(lfgraph.ingest(scenes, out, force=force, cluster=cluster), out)


@command("run", scenes=data_set, recipe=graph_recipe, cluster=cluster_options, cache=cache_options)
def run(
    scenes: "DataSet",
    recipe: "Recipe",
    cluster: "Cluster",
    cache: "Cache | None",
    out: Out,
    size: Size = 400,
    keep: Keep = None,
    write: Write = None,
    force: Force = False,
    sweep: Annotated[
        list[str] | None,
        Option(metavar="NODE.PARAMETER=A,B,...", help="Run each value as a method of its own."),
    ] = None,
) -> None:
    """Write each scene's map to DIR/maps. Run it again to go on where it stopped."""
    _finish(
        lfgraph.run_dataset(
            recipe,
            scenes,
            out,
            size=size,
            keep=words(keep),
            write=words(write),
            sweep=sweeps_of(sweep),
            cache=cache,
            force=force,
            cluster=cluster,
        ),
        out,
    )


@command("status")
def status(
    folder: Annotated[str, Argument(metavar="RUN", help="A run's output folder.")],
    failed: Annotated[
        bool, Option("--failed", help="Only the scenes whose last attempt failed, with the errors.")
    ] = False,
    csv: Annotated[bool, Option("--csv", help="Print a row for each scene.")] = False,
) -> None:
    """Say how far a run has got, also while it goes on."""
    from lfgraph.evaluate.tables import inert
    from lfgraph.jobs.run_table import progress_in_words

    table = lfgraph.open_run(folder).to_dataframe()
    if failed:
        table = table[table["status"].isin(["done", "failed"]) & (table["error"] != "")]
    if csv:
        cells = table.reset_index().convert_dtypes().astype(object).map(inert)
        print(cells.to_csv(index=False, lineterminator="\n"), end="")
    elif failed:
        for name, error in table["error"].items():
            print(f"{name}: {error.removeprefix(f'{name}: ')}")
    else:
        print(*progress_in_words(table), sep="\n")


def _finish(summary: "RunSummary", out: str) -> None:
    from lfgraph.files.place import Place
    from lfgraph.results.folder import RunFolder

    print(summary)
    for name in summary.warned[:MOST_WARNED]:
        for warning in RunFolder(Place.at(out)).record(name).warnings:
            say(f"warning: {name}: {warning}")
    if others := summary.warned[MOST_WARNED:]:
        say(f"also warnings for {some(others)}; run.json has them")
    if summary.failed:
        say(f"failed: {some(summary.failed)}; run.json has the errors. Run it again to retry.")
        is_unusable = (
            summary.refused == len(summary.failed) and not summary.computed + summary.skipped
        )
        raise typer.Exit(UNUSABLE if is_unusable else SOME_FAILED)
