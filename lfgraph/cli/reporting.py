"""Commands that draw the results of several methods."""

from typing import Annotated

import typer
from typer import Option

import lfgraph
from lfgraph.cli.app import SOME_FAILED, command, say
from lfgraph.cli.options import MOST_UNMATCHED, Maps, Masks, Pictures, Published
from lfgraph.errors import some


@command("report")
def report(
    maps: Maps,
    out: Annotated[
        str, Option(metavar="DIR|FILE.html", help="Where the page and its plots go.")
    ] = "report",
    masks: Masks = None,
    pictures: Pictures = None,
    published: Published = None,
) -> None:
    """Write a page with scores, curves and a gallery of the scenes, worst first."""
    from lfgraph.report.comparison import Comparison
    from lfgraph.report.page import write_page

    compared = Comparison(maps, masks, pictures)
    page, unreadable = write_page(compared, out, published)
    print("wrote", page)
    if unreadable:
        say(f"not scored: {some(unreadable, MOST_UNMATCHED)}")
    for name, method in compared.methods.items():
        if lines := method.left_out:
            say(f"{name}: not scored: {some(lines, MOST_UNMATCHED, '; ')}")
    if unreadable or any(method.unfinished for method in compared.methods.values()):
        raise typer.Exit(SOME_FAILED)


@command("figure")
def figure(
    maps: Maps,
    out: Annotated[str, Option(metavar="FILE", help="A .pdf, .png or .svg.")] = "figure.pdf",
    scenes: Annotated[
        list[str] | None,
        Option(metavar="A,B,...|FILE", help="Draw these; may repeat. [default: the first five]"),
    ] = None,
    gains: Annotated[
        int, Option(min=0, metavar="N", help="Draw the N on which the first method gains most.")
    ] = 0,
    losses: Annotated[
        int, Option(min=0, metavar="N", help="Draw the N on which it loses most.")
    ] = 0,
    masks: Masks = None,
    pictures: Pictures = None,
) -> None:
    """Draw a paper's grid: each scene's picture, depth and mask, and then each method's map."""
    drawn = lfgraph.write_figure(
        maps,
        out,
        scenes=scenes,
        gains=gains,
        losses=losses,
        masks=masks,
        pictures=pictures,
    )
    print(f"wrote {out}, with {', '.join(drawn)}")
