"""Draw a graph as SVG, without Graphviz."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import accumulate
from statistics import fmean

import networkx as nx

from lfgraph.core.node import Node
from lfgraph.core.stages import ORDER, stage_of

ROW, BOX, MARGIN, CHARACTER, LINE = 54, 24, 16, 7.3, 22
GAP = 36  # between the boxes of a row
MOST_EDGES = 30  # above this, edges that other paths imply are omitted
SETTINGS = (
    "shape",
    "input_shape",
    "input_far_first",
)  # most nodes read them, so they are not drawn
FILLS = """#f1f5f9 #fde68a #bfdbfe #a5f3fc #ddd6fe #99f6e4 #fed7aa #bbf7d0 #fbcfe8 #d9f99d #c7d2fe
    #e7d8c3 #fecaca #cbd5e1""".split()
INK = "#475569"

Nodes = Mapping[str, tuple[Node, ...]]
Point = tuple[float, int]  # the x of a centre, and the row


class Svg(str):
    """SVG source, which a notebook displays as a picture."""

    def _repr_svg_(self) -> str:
        return str(self)


def draw(digraph: nx.DiGraph, nodes: Nodes, outputs: Sequence[str] = ()) -> str:
    """The whole graph, or what leads to some outputs. Inputs are at the top.

    Each stage has a colour. Hovering over a node shows what it does, and all of its inputs.
    """
    shown = {name for output in outputs for name in (output, *nx.ancestors(digraph, output))}
    shown = (shown or set(digraph)) - set(SETTINGS)
    graph = nx.DiGraph()
    graph.add_nodes_from(name for name in digraph if name in shown)
    graph.add_edges_from(edge for edge in digraph.edges if shown.issuperset(edge))
    implied = list(_implied(graph, nodes)) if len(graph.edges) > MOST_EDGES else []
    graph.remove_edges_from(implied)
    places = places_of(graph)

    ends = [x + side * _width(name) / 2 for name, (x, _) in places.items() for side in (-1, 1)]
    left, width = min(ends, default=0), max(max(ends, default=0) - min(ends, default=0), 420)
    stages = {name: stage_of(nodes.get(name, ())) for name in graph}
    fills = {
        s: FILLS[at % len(FILLS)]
        for at, s in enumerate(sorted({*stages.values()}, key=ORDER.index))
    }
    legend, top = _legend(fills, width, bool(implied))
    height = top + max((level for _, level in places.values()), default=0) * ROW + BOX

    curves = [_curve(places[source], places[target]) for source, target in graph.edges]
    boxes = (_box(k, *place, nodes.get(k, ()), fills[stages[k]]) for k, place in places.items())
    size = f"{width + 2 * MARGIN:.0f}", f"{height + 2 * MARGIN:.0f}"
    return Svg(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{size[0]}" height="{size[1]}" '
        f'viewBox="0 0 {size[0]} {size[1]}" font-family="monospace" font-size="12">'
        '<marker id="lfgraph-arrow" viewBox="0 0 8 8" refX="1" refY="4" markerWidth="7" '
        f'markerHeight="7" orient="auto"><path d="M0 0L8 4L0 8z" fill="{INK}"/></marker>'
        '<rect width="100%" height="100%" fill="white"/>'
        f'<g transform="translate({MARGIN} {MARGIN})">{legend}'
        f'<g transform="translate({-left:.0f} {top})">'
        f'<g fill="none" stroke="#7c8ba1">{"".join(curves)}</g>{"".join(boxes)}'
        "</g></g></svg>"
    )


def places_of(graph: nx.DiGraph) -> dict[str, Point]:
    """Put each node in the row above its first reader, in the order of its neighbours' mean x."""
    rows = [*nx.topological_generations(graph.reverse())][::-1]
    xs = dict.fromkeys(graph, 0.0)
    for row in [*rows[::-1], *rows] * 3:
        row.sort(key=lambda name: fmean([xs[k] for k in nx.all_neighbors(graph, name)] or [0]))
        ends = list(accumulate(_width(name) + GAP for name in row))
        for name, end in zip(row, ends, strict=True):
            xs[name] = end - (_width(name) + GAP + ends[-1]) / 2
    return {name: (xs[name], level) for level, row in enumerate(rows) for name in row}


def _implied(graph: nx.DiGraph, nodes: Nodes) -> Iterator[tuple[str, str]]:
    """The edges that a longer path implies, whichever alternative node makes their target."""
    later = {name: nx.descendants(graph, name) for name in graph}
    for source, target in graph.edges:
        ways = [{*n.inputs.values()} for n in nodes[target] if source in n.inputs.values()]
        if ways and all(inputs & later[source] for inputs in ways):
            yield source, target


def _width(text: str) -> float:
    return len(text) * CHARACTER + 14


def _legend(fills: Mapping[str, str], width: float, has_implied: bool) -> tuple[str, int]:
    """The legend's SVG elements, and its height."""
    parts, x, y = [], 0.0, 0
    for stage, fill in fills.items():
        if x + _width(stage) > width:
            x, y = 0, y + LINE
        parts.append(
            f'<rect x="{x:.0f}" y="{y}" width="12" height="12" fill="{fill}" stroke="{INK}"/>'
            f'<text x="{x + 17:.0f}" y="{y + 11}" font-family="sans-serif">{stage}</text>'
        )
        x += _width(stage) + 14
    if has_implied:
        y += LINE
        parts.append(
            f'<text y="{y + 11}" font-family="sans-serif" fill="{INK}">'
            "An arrow is left out where a longer path implies it.</text>"
        )
    return "".join(parts), y + LINE + 12


def _curve(start: Point, end: Point) -> str:
    """The SVG path of an edge. It passes behind the boxes of any rows in between."""
    (x0, first), (x1, last) = start, end
    top, bottom = first * ROW + BOX, last * ROW - 6
    middle = (top + bottom) / 2
    return (
        f'<path d="M{x0:.0f} {top}C{x0:.0f} {middle:.0f} {x1:.0f} {middle:.0f} {x1:.0f} {bottom}" '
        'marker-end="url(#lfgraph-arrow)"/>'
    )


def _box(name: str, x: float, level: int, choices: tuple[Node, ...], fill: str) -> str:
    hints = [
        f"{n.label}({', '.join([*n.inputs.values(), *n.gather.values()])}): {n.summary}"
        for n in choices
    ]
    hint = escape("\n".join(hints) or "from the scene")
    return (
        f'<g><title>{hint}</title><rect x="{x - _width(name) / 2:.0f}" y="{level * ROW}" '
        f'width="{_width(name):.0f}" height="{BOX}" rx="{5 if choices else 12}" stroke="{INK}" '
        f'fill="{fill}"/><text x="{x:.0f}" y="{level * ROW + 16}" text-anchor="middle">'
        f"{escape(name)}</text></g>"
    )
