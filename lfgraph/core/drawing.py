"""A layered SVG drawing of a graph, with no system program."""

from collections.abc import Mapping
from html import escape
from statistics import fmean

import networkx as nx

from lfgraph.core.node import Node

ROW, BOX, GAP, CHARACTER = 56, 26, 18, 7.4
SETTINGS = ("shape", "input_shape", "input_far_first")  # they feed most nodes, and tell nothing


def draw(digraph: nx.DiGraph, nodes: Mapping[str, tuple[Node, ...]]) -> str:
    """Inputs are at the top. Hovering over a node shows what it does, and its parameters."""
    graph = digraph.subgraph(name for name in digraph if name not in SETTINGS)
    rows = _rows(graph)
    width = max((sum(_width(name) + GAP for name in row) for row in rows), default=0) + 2 * GAP
    places: dict[str, tuple[float, float]] = {}
    for sweep in range(4):  # each node moves towards the mean of its neighbours
        for level, row in enumerate(rows):
            near = {
                name: [places[n][0] for n in nx.all_neighbors(graph, name) if n in places]
                for name in row
            }
            row.sort(key=lambda name: fmean(near[name] or [sweep]))
            spare = (width - sum(map(_width, row))) / (len(row) + 1)
            left = spare
            for name in row:
                places[name] = (left + _width(name) / 2, GAP + BOX / 2 + level * ROW)
                left += _width(name) + spare

    height = len(rows) * ROW
    parts = [_edge(*places[source], *places[target]) for source, target in graph.edges]
    parts += [_box(name, *place, nodes.get(name, ())) for name, place in places.items()]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" '
        f'viewBox="0 0 {width:.0f} {height}" font-family="monospace" font-size="12">'
        f'<rect width="100%" height="100%" fill="white"/>{"".join(parts)}</svg>'
    )


def _rows(graph: nx.DiGraph) -> list[list[str]]:
    """Each node as late as its readers allow, which keeps edges short."""
    return [sorted(row) for row in nx.topological_generations(graph.reverse())][::-1]


def _width(name: str) -> float:
    return len(name) * CHARACTER + 16


def _edge(x0: float, y0: float, x1: float, y1: float) -> str:
    top, bottom = y0 + BOX / 2, y1 - BOX / 2
    bend = (bottom - top) / 2
    return (
        f'<path d="M{x0:.0f} {top:.0f} C{x0:.0f} {top + bend:.0f} {x1:.0f} {bottom - bend:.0f} '
        f'{x1:.0f} {bottom:.0f}" fill="none" stroke="#64748b" stroke-opacity="0.45"/>'
    )


def _box(name: str, x: float, y: float, choices: tuple[Node, ...]) -> str:
    hints = [
        f"{choice.label}({', '.join(choice.parameters)}): {choice.summary}" for choice in choices
    ]
    hint = escape("\n".join(hints) or "from the scene")
    return (
        f'<g><title>{hint}</title><rect x="{x - _width(name) / 2:.0f}" y="{y - BOX / 2:.0f}" '
        f'width="{_width(name):.0f}" height="{BOX}" rx="6" stroke="#475569" '
        f'fill="{"#e0ecff" if choices else "#fff2cc"}"/>'
        f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="middle">{escape(name)}</text></g>'
    )
