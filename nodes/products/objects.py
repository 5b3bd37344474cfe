"""The separate objects of a mask, ranked."""

from typing import Any

import cv2
import numpy as np
from scipy import ndimage

from lfgraph.core.node import node
from lfgraph.image.depth_values import filled
from lfgraph.image.scaling import MOST_LABELS, resample, resize
from lfgraph.nodes.dims import INPUT_PLANE, Array, InputPlane, Plane, Positive, Shape, Share
from lfgraph.nodes.products.surfaces import measured, with_surroundings
from lfgraph.nodes.regions import adjacency

STEP = 0.12  # of the range of depth
EDGE_WIDTH = 0.02  # of the long side: a step in depth is complete within it
WIDEST_OCCLUDER = 0.1  # of the long side
SMALLEST_PART = 0.15  # the least fraction of a component that can be split off as an object


@node(dims=INPUT_PLANE, dtype=np.int32, labels=True)
def objects(
    mask: InputPlane,
    saliency: Array,
    shape: Shape,
    depth: Plane | None = None,
    *,
    step: Positive = STEP,
    smallest: Share = 0.03,
) -> Array:
    """Split the mask into ranked objects: 1 is the most salient, and 0 the background.

    Touching objects are separated if depth steps along their whole boundary. An object that an
    occluder cuts in two stays one. Objects are ranked by summed saliency, with the nearest depth
    weighted twice as much as the farthest. Small fragments join the closest object.

    Parameters
    ----------
    mask : ndarray (input_y, input_x), bool
        Whether a pixel belongs to a salient object.
    saliency : ndarray (input_y, input_x), float32
        The map, in [0, 1].
    shape : (int, int)
        The working height and width, in pixels.
    depth : ndarray (y, x), float32, optional
        Nearness in [0, 1]; all 0 if it is flat.
    step : float, above 0
        The least step in depth that separates two objects.
    smallest : float, in [0, 1]
        The least summed saliency of an object, as a fraction of the first one's.

    Returns
    -------
    objects : ndarray (input_y, input_x), int32
        Each pixel's label.
    """
    if not mask.any():
        return np.zeros(mask.shape, np.int32)
    share = resize(mask * np.uint8(255), shape)
    inside, weight = (
        share >= share.max() / 2,
        resize(saliency.astype(np.float32, copy=False), shape) + 1e-6,
    )
    if depth is None:
        labels, _ = ndimage.label(inside, np.ones((3, 3)))
    else:
        labels, weight = parted(inside, depth, step), weight * (1 + depth)
    mass = np.bincount(labels.ravel(), weight.ravel())[1:]
    order = np.argsort(-mass, kind="stable")[
        : min(MOST_LABELS, np.sum(mass >= smallest * mass.max()))
    ]
    rank = np.zeros(len(mass) + 1, np.int32)
    rank[order + 1] = np.arange(1, len(order) + 1)
    nearest = filled(rank[labels], rank[labels] > 0).astype(np.uint8)
    return cv2.resize(nearest, mask.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) * mask


def parted(inside: Array, depth: Array, step: float = STEP) -> Array:
    """Label a mask's components, split by a watershed on the depth gradient. Labels have gaps."""
    depth = cv2.medianBlur(depth, 5)
    slope = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, window(EDGE_WIDTH, depth))
    even, gap = inside & (slope <= step), window(WIDEST_OCCLUDER, depth)
    closed = cv2.morphologyEx(inside.view(np.uint8), cv2.MORPH_CLOSE, gap).view(bool)
    hidden = closed & (depth > cv2.dilate(depth * even, gap) + step)
    labels, count = ndimage.label(inside | hidden, np.ones((3, 3)))
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        piece = labels[box] == label
        cores, _ = ndimage.label(piece & even[box])
        sizes = np.bincount(cores.ravel())
        is_large = (sizes >= SMALLEST_PART * sizes[1:].sum()) & (np.arange(len(sizes)) > 0)
        if is_large.sum() > 1:
            from skimage.segmentation import watershed  # it is slow to import, and seldom needed

            parts = watershed(slope[box], cores * is_large[cores], 2, mask=piece)
            own = (
                filled(depth[box], cores == at) * (parts == at) for at in np.flatnonzero(is_large)
            )
            joined = _joined(parts, np.asarray(sum(own)), step)
            labels[box][piece] = count + 1 + joined[parts[piece]]
            count += len(joined)
    return labels * inside


def _joined(parts: Array, surface: Array, step: float) -> Array:
    """Group the parts, merging neighbours whose mean depth step at the border is under `step`."""
    from scipy.sparse.csgraph import connected_components

    is_continued = adjacency(parts, surface).toarray() < step * adjacency(parts).toarray()
    is_continued[0] = is_continued[:, 0] = False  # 0 labels what lies outside the piece
    return connected_components(is_continued, directed=False)[1]


def window(share: float, plane: Array) -> Array:
    return np.ones((round(share * max(plane.shape)) // 2 * 2 + 1,) * 2, np.uint8)


def described(
    objects: Array,
    depth: Array | None = None,
    surfaces: Array | None = None,
    xyz: Array | None = None,
) -> list[dict[str, Any]]:
    """Each object's label, box (left, top, right, bottom), area in pixels, and median depth.

    With `surfaces` and `xyz`, it also has the `center`, `size` and `axes` of its box in metres.
    """
    found = []
    small = None if depth is None else resample(objects, depth.shape)
    for label, box in enumerate(ndimage.find_objects(objects), 1):
        if box:
            own = () if depth is None else depth[small == label]
            found.append(
                {
                    "label": label,
                    "box": [box[1].start, box[0].start, box[1].stop, box[0].stop],
                    "area": int(np.sum(objects[box] == label)),
                    "depth": round(float(np.median(own)), 4) if len(own) else None,
                }
            )
            if surfaces is not None and xyz is not None:
                at = with_surroundings(box)
                found[-1] |= measured(objects[at] == label, surfaces[at] == label, xyz[at])
    return found
