"""Commands for scores and experiments."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

import lfgraph
from lfgraph.cli import options
from lfgraph.cli.app import SOME_FAILED, command, say, stop
from lfgraph.cli.options import (
    MOST_UNMATCHED,
    Force,
    Maps,
    Masks,
    Out,
    Published,
    Seed,
    Size,
)
from lfgraph.errors import LfgraphError, some

if TYPE_CHECKING:
    from lfgraph.core.cache import Cache
    from lfgraph.engine.cluster import Cluster
    from lfgraph.recipes.recipe import Recipe
    from lfgraph.scenes.dataset import DataSet

Trials = Annotated[int, Option(metavar="N", min=1, help="Random draws of the weights.")]
STUDY: dict[str, Any] = {
    "scenes": options.data_set,
    "recipe": options.graph_recipe,
    "cluster": options.cluster_options,
    "cache": options.cache_options,
}


def _format(
    json: Annotated[bool, Option("--json", help="Print JSON, with every scene.")] = False,
    csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
    latex: Annotated[bool, Option("--latex", help="Print a LaTeX table.")] = False,
) -> str:
    asked = [name for name, is_on in (("json", json), ("csv", csv), ("latex", latex)) if is_on]
    if len(asked) > 1:
        raise LfgraphError("choose one of --json, --csv and --latex.")
    return asked[0] if asked else "text"


@command("eval", form=_format)
def evaluate(
    maps: Maps,
    form: str,
    masks: Masks = None,
    per_scene: Annotated[bool, Option("--per-scene", help="A row for each scene.")] = False,
    by_set: Annotated[
        bool, Option("--by-set", help="A group of columns for each data set.")
    ] = False,
    scores: Annotated[
        list[str] | None,
        Option(metavar="A,B,...", help="Only these columns, such as s_measure,mae."),
    ] = None,
    published: Published = None,
    disparity: Annotated[
        bool, Option("--disparity", help="Score only disparities, by BadPix and MSE.")
    ] = False,
) -> None:
    """Score saliency maps against masks, on the scenes that all methods have."""
    from lfgraph.evaluate import compare_disparities, tables
    from lfgraph.evaluate.methods import methods_of, own_masks

    if by_set and (per_scene or published):
        raise LfgraphError("--by-set goes with neither --per-scene nor --published.")
    if scores and (per_scene or form == "json"):
        raise LfgraphError("--scores goes with neither --per-scene nor --json.")
    chosen = tables.known_scores(options.words(scores))
    methods = methods_of(maps)
    has_disparity = not masks and compare_disparities.can_be_scored(methods)
    if disparity or (has_disparity and not own_masks(methods)):
        if by_set or chosen or published:
            raise LfgraphError("--by-set, --scores and --published do not apply to disparities.")
        found = compare_disparities.score_disparities(methods, masks or None)
        print(compare_disparities.formatted(found, form, per_scene))
    else:
        found = lfgraph.score_maps(methods, masks or None, by_set=by_set)
        print(
            tables.score_table(
                found, form, chosen, per_scene=per_scene, by_set=by_set, published=published
            )
        )
        if has_disparity and form == "text" and not chosen:
            of_disparity = compare_disparities.score_disparities(methods)
            print("\n" + compare_disparities.formatted(of_disparity, form, per_scene))
        elif has_disparity:
            say("there are disparities too, which --disparity scores")
    unmatched, stretched = found.attrs["unmatched"], found.attrs["stretched"]
    if stretched:
        more = f"; so were {len(stretched) - 1} more maps" if len(stretched) > 1 else ""
        say(stretched[0] + more)
    for line in unmatched[:MOST_UNMATCHED]:
        say(line)
    if len(unmatched) > MOST_UNMATCHED:
        say(f"and {len(unmatched) - MOST_UNMATCHED} more, which --json lists")
    say(f"scenes scored: {found.sizes['scene']}")
    if found.attrs["unreadable"] or found.attrs["unfinished"]:
        raise typer.Exit(SOME_FAILED)


@command("tune", **STUDY)
def tune(
    scenes: "DataSet",
    recipe: "Recipe",
    cluster: "Cluster",
    cache: "Cache | None",
    out: Out,
    trials: Trials = 100,
    seed: Seed = 0,
    svm: Annotated[
        Literal["linear", "rbf"] | None, Option(help="Also fit an SVM, for `run --fusion`.")
    ] = None,
    size: Size = 400,
    force: Force = False,
) -> None:
    """Search for the best cue weights, and write them for `run --params`."""
    result = lfgraph.tune(
        recipe,
        scenes,
        out,
        trials=trials,
        seed=seed,
        svm=svm,
        size=size,
        force=force,
        cluster=cluster,
        cache=cache,
    )
    print(result, "wrote " + ", ".join(result.files), sep="\n")
    _name_failures(result.failed)


@command("ablate", **STUDY)
def ablate(
    scenes: "DataSet",
    recipe: "Recipe",
    cluster: "Cluster",
    cache: "Cache | None",
    out: Out,
    study: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="cues, leave-out, flow, refinement, regions, fusion, stages, color-models, "
            "inputs or steps.",
        ),
    ] = None,
    variant: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=EDIT", help="Your own: a graph, file.py:function or node.parameter=value."
        ),
    ] = None,
    trials: Trials = 100,
    seed: Seed = 0,
    size: Size = 400,
    force: Force = False,
    latex: Annotated[bool, Option("--latex", help="Print a LaTeX table.")] = False,
) -> None:
    """Score variants of a graph: the papers' studies, or your own."""
    from lfgraph.recipes.recipe import Recipe, with_settings

    variants = {
        name: with_settings(recipe.build(), options.settings_of([edit]))
        if "=" in edit
        else Recipe(edit).build()
        for name, edit in options.pairs("--variant", "NAME=EDIT", variant).items()
    }
    search: dict[str, Any] = {"trials": trials, "seed": seed, "size": size, "force": force}
    result = lfgraph.ablate(
        recipe,
        scenes,
        out,
        studies=study or None,
        variants=variants,
        **search,
        cluster=cluster,
        cache=cache,
    )
    print(result.to_latex() if latex else result)
    _name_failures(result.failed)


@command(
    "compare", scenes=options.data_set, cluster=options.cluster_options, cache=options.cache_options
)
def compare(
    scenes: "DataSet",
    cluster: "Cluster",
    cache: "Cache | None",
    paper: Annotated[
        Literal["zhang2017", "tang2015"],
        Option(help="zhang2017 is for focal stacks; tang2015, for RGB-D scenes and stereo pairs."),
    ],
    out: Out,
    published: Published = None,
    size: Size = 400,
    force: Force = False,
) -> None:
    """Run a paper's method and its rivals, and write its table, curves and grid of maps."""
    from lfgraph.evaluate.tables import as_text
    from lfgraph.experiments import papers

    if published and paper != "zhang2017":
        raise LfgraphError("--published has Zhang's figures, so it goes with --paper zhang2017.")
    table, left_out = papers.compare(
        paper,
        scenes,
        out,
        published=published,
        size=size,
        cluster=cluster,
        cache=cache,
        force=force,
    )
    print(as_text(table))
    say(f"wrote table.tex, table.csv, grid.pdf, report.html and the curves to {out}")
    if left_out:
        stop(f"left out: {some(left_out)}. {next(iter(left_out.values()))}", SOME_FAILED)


def _name_failures(failed: dict[str, str]) -> None:
    if failed:
        stop(f"left out, since they failed: {some(failed)}", SOME_FAILED)


@command("vote")
def vote(
    folders: Annotated[
        list[str], Argument(metavar="DIR", help="One folder of masks for each annotator.")
    ],
    out: Out,
    votes: Annotated[
        int | None, Option(metavar="N", help="How many must agree. [default: over half]")
    ] = None,
) -> None:
    """Make one mask per scene from several annotations, by majority vote."""
    from lfgraph.evaluate.annotations import vote_folders

    print(f"wrote {vote_folders(folders, out, votes=votes)} masks to {out}")


@command("locations")
def locations(
    masks: Annotated[list[str], Argument(metavar="MASKS", help="Masks, or data sets with them.")],
    out: Annotated[str, Option(metavar="FILE", help="A .png, .pdf or .svg.")] = "locations.png",
) -> None:
    """Plot where a data set's objects lie."""
    from lfgraph.evaluate.annotations import object_locations
    from lfgraph.files.place import Place
    from lfgraph.report import figures

    figures.save(figures.locations(*object_locations(masks)), Place.at(out), map(Place.at, masks))
    print("wrote", out)
