"""Convert arrays to frames, the messages that the page draws: pictures with values, or tables."""

from typing import Any

import cv2
import numpy as np
import xarray as xr

from lfgraph.image.color_scales import LABELS, colored, palette
from lfgraph.image.scaling import resize
from lfgraph.io.encoding import png
from lfgraph.report.arrays import as_picture, labels_of, outline, plane_of
from lfgraph.report.explorer.outputs import Slice

LONGEST = 1600  # pixels; a larger picture is shrunk for the page
MOST_CELLS = 64  # a matrix with more is drawn as a picture
OUTLINE_SIDE = 900  # labels are enlarged to this first, so that their outlines are thin
OVERLAYS = {"map": (255, 128, 0), "regions": (255, 255, 255), "true mask": (0, 255, 255)}
BLACK = np.array([0, 0, 0, 1], np.uint8)  # RGBA; multiply by the opacity

Frame = dict[str, Any]


def frame_of(shown: Slice) -> Frame:
    """The frame for a slice. Unless it is 8-bit colour, float32 values are added for hovering."""
    array, scale = shown.array, shown.scale
    if array.ndim < 2 or (not plane_of(array) and array.ndim == 2 and array.size <= MOST_CELLS):
        return {"table": _table(array)}
    values = array.values
    frame = {"shape": values.shape[:2], "dims": array.dims[:2], "is_linked": bool(plane_of(array))}
    if array.ndim == 3:
        frame["png"] = png(shrunk(as_picture(array)))
        if values.dtype == np.uint8:
            return frame
    values = _nearest(values, _fitted(values.shape))
    if array.ndim == 2:
        frame["png"] = png(colored(values, scale))
    if array.ndim == 2 and scale.colors != LABELS and values.dtype != bool:
        stops = [f"rgb({r} {g} {b})" for r, g, b, _ in palette(scale.colors)[::15].tolist()]
        frame["scale"] = scale._asdict() | {"stops": stops}
    return frame | {"values": values.astype("<f4").tobytes()}


def overlay(kind: str, values: np.ndarray) -> Frame:
    """Overlay images for the `left` side or `both` sides. The map darkens non-salient areas."""
    frame, color = {}, np.array([*OVERLAYS[kind], 255], np.uint8)
    if kind == "map":
        shade = cv2.convertScaleAbs(1 - np.clip(shrunk(values.astype(np.float32)), 0, 1), alpha=150)
        frame["left"], values = png(shade[..., None] * BLACK), values > 0.5
    zoom = max(1, round(OUTLINE_SIDE / max(values.shape)))
    edges = outline(_nearest(values, _fitted((zoom * values.shape[0], zoom * values.shape[1]))))
    if kind == "regions":
        return {"left": png(edges[..., None] * color)}
    line, rim = (
        cv2.dilate(edges.view(np.uint8), np.ones((n, n), np.uint8))[..., None] for n in (3, 5)
    )
    return frame | {"both": png(np.maximum(line * color, 160 * rim * BLACK))}


def shrunk(pixels: np.ndarray) -> np.ndarray:
    return resize(pixels, _fitted(pixels.shape))


def _fitted(shape: tuple[int, ...]) -> tuple[int, ...]:
    scale = min(1, LONGEST / max(shape[:2]))
    return tuple(max(1, round(side * scale)) for side in shape[:2])


def _nearest(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Nearest-neighbour resizing, so that hovering shows only values that are in the array."""
    for axis, side in enumerate(shape):
        if side != values.shape[axis]:
            values = values.take((2 * np.arange(side) + 1) * values.shape[axis] // (2 * side), axis)
    return values


def _table(array: xr.DataArray) -> list[list[str]]:
    """A small array as rows of text, with the headings in the first row."""
    dims, values = [*map(str, array.dims)], array.values
    rows = values.reshape(-1, values.shape[1] if array.ndim == 2 else 1).tolist()
    cells = [[f"{v:.4g}" if isinstance(v, float) else str(v) for v in row] for row in rows]
    if not dims:
        return [[str(array.name)], *cells]
    head = [str(array.name)]
    if len(dims) > 1:
        head = [f"{dims[1]} {at}" for at in labels_of(array, dims[1])]
    labels = labels_of(array, dims[0])
    return [[dims[0], *head], *([label, *row] for label, row in zip(labels, cells, strict=True))]
