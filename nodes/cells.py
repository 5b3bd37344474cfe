"""Cells: small superpixels of colour and depth, fine enough to follow an outline."""

import math

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.relief import pop_out
from lfgraph.image.scaling import positions
from lfgraph.nodes.dims import Array, Count, NonNegative, Picture, Plane, Shape
from lfgraph.nodes.nearness import prominence
from lfgraph.nodes.regions import (
    adjacency,
    clustered,
    grid_regions,
    most_regions,
    on_border,
    region_means,
)

SMALLEST_CELL = 16  # pixels
MOST_NEIGHBORS = 10
#: The columns of `cell_features`.
COLOR, DEPTH, STANDING, HEIGHT, PLACE, BORDER = slice(3), 3, 4, 5, slice(6, 8), 8


def _cell_size(shape: tuple[int, ...], count: int) -> int:
    return max(SMALLEST_CELL, math.prod(shape[:2]) // count)


def _most_cells(shape: Shape, *, count: int) -> dict[str, int]:
    return {"cell": most_regions(shape, region_size=_cell_size(shape, count))["region"]}


@node(dtype=np.int32, labels="cell", sizes=_most_cells)
def cells(
    lab: Picture,
    depth: Plane | None = None,
    *,
    count: Count = 1800,
    depth_scale: NonNegative = 70.0,
) -> Array:
    """About `count` SLIC superpixels of colour and depth, numbered from 0.

    Parameters
    ----------
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    depth : ndarray (y, x), float32, optional
        Nearness in [0, 1]; all 0 if it is flat.
    count : int, 1 or more
        The number of cells; a small picture gets fewer.
    depth_scale : float, 0 or more
        The full range of depth, in Lab units.

    Returns
    -------
    cells : ndarray (y, x), int32
        Each pixel's cell.
    """
    labels = grid_regions(lab.shape[:2], region_size=_cell_size(lab.shape, count)).astype(np.int32)
    return clustered(labels, lab, 0 if depth is None else depth_scale * depth, 12, 3)


@node(dims=("cell", "feature"), sizes={"feature": 9})
def cell_features(cells: Plane, lab: Picture, depth: Plane | None = None) -> Array:
    """Each cell's L, a, b, depth, prominence, height in depth, y, x, and a border flag.

    Parameters
    ----------
    cells : ndarray (y, x), int32
        Each pixel's cell.
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    depth : ndarray (y, x), float32, optional
        Nearness in [0, 1]; all 0 if it is flat.

    Returns
    -------
    cell_features : ndarray (cell, feature), float32
        Lab, then values in [0, 1].
    """
    depth = np.zeros(cells.shape, np.float32) if depth is None else depth
    height = pop_out(cv2.medianBlur(depth, 5))
    planes = (lab, depth, prominence(depth), height, positions(cells.shape))
    return np.column_stack([*(region_means(plane, cells) for plane in planes), on_border(cells)])


@node(
    dims=("cell", "neighbor", "contact"),
    dtype=np.int32,
    sizes={"neighbor": MOST_NEIGHBORS, "contact": 2},
)
def cell_contacts(cells: Plane) -> Array:
    """Each cell's neighbours, and the length of the boundary that it shares with each.

    Unused slots hold the cell's own number, with a length of 0.

    Parameters
    ----------
    cells : ndarray (y, x), int32
        Each pixel's cell.

    Returns
    -------
    cell_contacts : ndarray (cell, neighbor, contact), int32
        A neighbour's number, and the length of the shared edge.
    """
    touching = adjacency(cells).tocoo()
    order = np.lexsort((touching.col, -touching.data, touching.row))
    own, neighbor, lengths = touching.row[order], touching.col[order], touching.data[order]
    count = touching.shape[0]
    place = np.arange(len(own)) - np.searchsorted(own, own)
    kept = place < MOST_NEIGHBORS
    contacts = np.zeros((count, MOST_NEIGHBORS, 2), np.int32)
    contacts[..., 0] = np.arange(count)[:, None]
    contacts[own[kept], place[kept]] = np.column_stack([neighbor, lengths])[kept]
    return contacts
