"""Square tiles that cover an outline, and the blending of what is found in them."""

import math
from itertools import product

import cv2
import numpy as np

from lfgraph.nodes.dims import Array, Shape

Tile = tuple[slice, slice]

MARGIN = 0.08  # of the objects' longer side: how far around them a missed part is looked for
CONTEXT = 0.22  # likewise, for the tile that shows them whole
MOST_ASPECT = 1.4
OVERLAP = 0.15  # of a tile's side, at least
SHRINK = 0.94  # from one side that is tried to the next


def covering_tiles(region: Array, shape: Shape, most: int, smallest: float) -> list[Tile]:
    """The smallest tiles of which `most` cover a region's outline, in a picture of `shape`.

    The region is a mask of any size. `smallest` is the least side of a tile, in pixels.
    """
    scale = np.divide(shape, region.shape)
    start, end = _corners(region, shape, MARGIN)

    def of_side(side: float) -> list[Tile]:
        rows, columns = (_spans(*along, side) for along in zip(start, end, shape, strict=True))
        return [tile for tile in product(rows, columns) if _has_outline(region, tile, scale)]

    side = max(*(end - start), smallest)
    tiles = of_side(side)[:most]
    while (side := SHRINK * side) >= smallest and len(smaller := of_side(side)) <= most:
        tiles = smaller
    return tiles


def surrounding_tile(region: Array, shape: Shape) -> Tile:
    """The region's box with some context, and not much longer than it is wide."""
    start, end = _corners(region, shape, CONTEXT)
    sides = np.maximum(end - start, max(end - start) / MOST_ASPECT)
    (rows,), (columns,) = (_spans(*along) for along in zip(start, end, shape, sides, strict=True))
    return rows, columns


def _corners(region: Array, shape: Shape, margin: float) -> tuple[Array, Array]:
    """The first and last (y, x) of a region's box, with a margin relative to its longer side."""
    scale = np.divide(shape, region.shape)
    left, top, width, height = cv2.boundingRect(region.view(np.uint8))
    start, end = scale * (top, left), scale * (top + height, left + width)
    margin *= max(end - start)
    return np.maximum(np.floor(start - margin), 0), np.minimum(np.ceil(end + margin), shape)


def _spans(start: float, end: float, length: int, side: float) -> list[slice]:
    """Evenly spaced spans of one side that cover from `start` to `end`, within `length`."""
    size = min(math.ceil(side), length)
    count = 1 + max(0, math.ceil((end - start - size) / ((1 - OVERLAP) * size)))
    firsts = np.linspace(start, end - size, count) if count > 1 else [(start + end - size) / 2]
    inside = np.clip(np.rint(firsts), 0, length - size).astype(int).tolist()
    return [slice(first, first + size) for first in inside]


def _has_outline(region: Array, tile: Tile, scale: Array) -> bool:
    rows, columns = (
        slice(int(span.start / step), math.ceil(span.stop / step))
        for span, step in zip(tile, scale, strict=True)
    )
    return bool(region[rows, columns].any() and not region[rows, columns].all())


def taper(tile: Tile, shape: Shape) -> Array:
    """A tile's weight, which falls to 0 at its edges, except at those of the picture."""
    ramps = []
    for span, length in zip(tile, shape, strict=True):
        along = np.arange(span.stop - span.start, dtype=np.float32) + 0.5
        before = along if span.start > 0 else np.inf
        after = along[::-1] if span.stop < length else np.inf
        distance = np.minimum(np.minimum(before, after), OVERLAP * len(along))
        ramps.append(np.broadcast_to(distance / (OVERLAP * len(along)), along.shape) ** 2)
    return np.outer(*ramps).astype(np.float32)
