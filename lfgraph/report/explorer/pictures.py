"""Arrays as the page draws them: first whole, and then the window that the user zooms in on."""

import base64
import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import xarray as xr

from lfgraph.image.color_scales import LABELS, Scale, colored, palette
from lfgraph.image.scaling import resample
from lfgraph.io.encoding import png
from lfgraph.report.arrays import as_picture, labels_of, outline, plane_of

LONGEST = 1600  # pixels; a larger window is shrunk for the page
MOST_CELLS = 64  # a matrix with more is drawn as a picture
OUTLINE_SIDE = 900  # a window's labels are resampled to this first, so that outlines are thin
COLORS = {"regions": (255, 255, 255), "true mask": (0, 255, 255), "map": (255, 128, 0)}
WHOLE = (0.0, 0.0, 1.0, 1.0)

#: One part of the page, as JSON values.
Frame = dict[str, Any]
#: (left, top, right, bottom), as fractions of the width and the height.
Window = Sequence[float]


def encoded(message: Frame) -> str:
    """A message as strict JSON, in which NaN and infinity are null."""
    with suppress(ValueError):
        return json.dumps(message, allow_nan=False)
    return json.dumps(json.loads(json.dumps(message), parse_constant=lambda _: None))


def as_text(data: bytes) -> str:
    return base64.b64encode(data).decode()


@dataclass(frozen=True, eq=False)
class Picture:
    """A computed array (row, column) or (row, column, colour), with its colour scale."""

    array: xr.DataArray
    scale: Scale

    def frame(self) -> Frame:
        array, scale = self.array, self.scale
        frame = self.tile(WHOLE) | {
            "shape": array.shape[:2],
            "is_linked": bool(plane_of(array)),
            "has_detail": max(array.shape[:2]) > LONGEST,
        }
        if array.ndim == 2 and scale.colors != LABELS and array.dtype != bool:
            stops = [f"rgb({r} {g} {b})" for r, g, b, _ in palette(scale.colors)[::15].tolist()]
            frame["scale"] = scale._asdict() | {"stops": stops}
        return frame

    def tile(self, window: Window) -> Frame:
        """A window, widened to whole pixels. If it is small enough, they are the array's own."""
        height, width = self.array.shape[:2]
        (left, right), (top, bottom) = _span(window[::2], width), _span(window[1::2], height)
        values = _shrunk(self._values[top:bottom, left:right])
        exact = [left / width, top / height, right / width, bottom / height]
        return {"png": as_text(png(self._colors(values))), "window": exact}

    def file(self) -> bytes:
        return png(self._colors(self._values))

    def value_at(self, position: Sequence[float]) -> str:
        """The pixel at (x, y) in fractions, and its value."""
        row, column = pixel_at(self.array.shape, position)
        down, across = ("y", "x") if plane_of(self.array) else self.array.dims[:2]
        values = np.atleast_1d(self.array.values[row, column]).tolist()
        return f"{across} {column}, {down} {row}: {', '.join(map(_number, values))}"

    @cached_property
    def _values(self) -> np.ndarray:
        return as_picture(self.array) if self.array.ndim == 3 else self.array.values

    def _colors(self, values: np.ndarray) -> np.ndarray:
        if values.ndim == 3:
            return values
        pixels = colored(values, self.scale)
        return pixels[..., 0] if self.scale.colors == "gray" and pixels[..., 3].all() else pixels


@dataclass(frozen=True, eq=False)
class Overlay:
    """The outlines of some planes of labels, by their kind in `COLORS`."""

    layers: Mapping[str, np.ndarray]

    def frame(self) -> Frame:
        return self.tile(WHOLE) | {"has_detail": True}

    def tile(self, window: Window) -> Frame:
        left, top, right, bottom = window
        height, width = next(iter(self.layers.values())).shape
        shape = _fitted((height * (bottom - top), width * (right - left)), OUTLINE_SIDE)
        pixels = np.zeros((*shape, 4), np.uint8)
        for kind in filter(self.layers.__contains__, COLORS):
            labels = self.layers[kind]
            rows = _nearest(top, bottom, shape[0], labels.shape[0])
            columns = _nearest(left, right, shape[1], labels.shape[1])
            edges = outline(labels[np.ix_(rows, columns)])
            if kind != "regions":  # a thick line with a dark rim shows on any picture
                pixels[_widened(edges, 5)] = (0, 0, 0, 160)
                edges = _widened(edges, 3)
            pixels[edges] = (*COLORS[kind], 255)
        return {"png": as_text(png(pixels)), "window": list(window)}


def pixel_at(shape: Sequence[int], position: Sequence[float]) -> tuple[int, int]:
    """The row and the column at (x, y) in fractions."""
    x, y = position
    return min(max(int(y * shape[0]), 0), shape[0] - 1), min(
        max(int(x * shape[1]), 0), shape[1] - 1
    )


def is_table(array: xr.DataArray) -> bool:
    return array.ndim < 2 or (not plane_of(array) and array.ndim == 2 and array.size <= MOST_CELLS)


def table_of(array: xr.DataArray) -> list[list[str]]:
    """A small array as rows of text, with the headings in the first row."""
    dims, values = [*map(str, array.dims)], array.values
    rows = values.reshape(-1, values.shape[1] if array.ndim == 2 else 1).tolist()
    cells = [list(map(_number, row)) for row in rows]
    if not dims:
        return [[str(array.name)], *cells]
    head = [str(array.name)]
    if len(dims) > 1:
        head = [f"{dims[1]} {at}" for at in labels_of(array, dims[1])]
    labels = labels_of(array, dims[0])
    return [[dims[0], *head], *([label, *row] for label, row in zip(labels, cells, strict=True))]


def _number(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _shrunk(values: np.ndarray) -> np.ndarray:
    if max(values.shape[:2]) <= LONGEST:
        return values
    shape = _fitted(values.shape, LONGEST)
    if values.shape[2:] != (4,):
        return resample(values, shape)
    # Colours are weighted by their alpha, or a cut-out would get a dark rim.
    weighted = resample(cv2.cvtColor(values, cv2.COLOR_RGBA2mRGBA), shape)
    return cv2.cvtColor(weighted, cv2.COLOR_mRGBA2RGBA)


def _span(ends: Sequence[float], length: int) -> tuple[int, int]:
    start = min(max(math.floor(ends[0] * length), 0), length - 1)
    return start, min(max(math.ceil(ends[1] * length), start + 1), length)


def _fitted(shape: Sequence[float], longest: int) -> tuple[int, ...]:
    return tuple(max(1, round(side * longest / max(shape[:2]))) for side in shape[:2])


def _nearest(start: float, stop: float, count: int, length: int) -> np.ndarray:
    """The indices of the pixels at `count` even steps between two fractions of a length."""
    centres = start + (stop - start) * (np.arange(count) + 0.5) / count
    return np.clip((centres * length).astype(int), 0, length - 1)


def _widened(edges: np.ndarray, side: int) -> np.ndarray:
    return cv2.dilate(edges.view(np.uint8), np.ones((side, side), np.uint8)).view(bool)
