"""What a click shows: the picture refocused there, and the epipolar images through it."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from lfgraph.io.encoding import png
from lfgraph.nodes.refocus import lens_blur, refocused_stack
from lfgraph.report.explorer.frames import Frame
from lfgraph.report.explorer.outputs import Outputs

REACH = 2  # the radius in pixels over which the point's depth is estimated

Point = tuple[float, float]  # (x, y), as fractions of the width and the height


class Focus(NamedTuple):
    """A refocused picture. `cuts` are epipolar images, or cross-sections of a focal stack."""

    picture: np.ndarray
    caption: str
    cuts: list[Frame]
    has_aperture: bool = True


def focus_at(
    outputs: Outputs, positions: Mapping[str, int], point: Point, aperture: float
) -> Focus | None:
    """Refocus on a point, using views, else a stack, else depth; None if the scene has none.

    `aperture` is in [0, 1].
    """
    read = partial(outputs.values_of, positions=positions)
    disparity = outputs.first_of("coarse_disparity", "disparity")
    if disparity and "views" in outputs:
        return _from_views(read("views"), read("view_positions"), read(disparity), point, aperture)
    if "focal_stack" in outputs and "sharpness" in outputs:
        return _from_stack(read("focal_stack"), read("sharpness"), point)
    if "depth" not in outputs or "all_focus" not in outputs:
        return None
    focus = _from_depth(read, point, aperture)
    if disparity and "stereo_pair" in outputs:
        slope = float(np.median(_around(read(disparity), point)))
        cut = _epipolar(read("stereo_pair"), np.array([[0, 0], [0, 1]]), "x", point, slope)
        return focus._replace(cuts=cut)
    return focus


def _pixel(shape: tuple[int, ...], point: Point) -> tuple[int, int]:
    row, column = (
        int(np.clip(at * side, 0, side - 1)) for at, side in zip(point[::-1], shape, strict=False)
    )
    return row, column


def _around(values: np.ndarray, point: Point, reach: int = REACH) -> np.ndarray:
    """The window around a point, of an array whose last dims are (y, x)."""
    y, x = _pixel(values.shape[-2:], point)
    return values[..., max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]


def _from_views(
    views: np.ndarray, cameras: np.ndarray, disparity: np.ndarray, point: Point, aperture: float
) -> Focus:
    plane = float(np.median(_around(disparity, point)))
    radii = np.hypot(*cameras.T)
    used = radii <= max(aperture * radii.max(), radii.min())
    (picture,) = refocused_stack(
        views if used.all() else views[used], cameras[used], np.array([plane])
    )
    cuts = [cut for along in "xy" for cut in _epipolar(views, cameras, along, point, plane)]
    return Focus(picture, f"{used.sum()} views, shifted to a disparity of {plane:.3f} px", cuts)


def _epipolar(
    views: np.ndarray, cameras: np.ndarray, along: str, point: Point, disparity: float
) -> list[Frame]:
    """The epipolar image through a point, from the central line of cameras if there is one.

    Its `ends` are where the point's line should meet the top and the bottom, given its disparity.
    """
    axis = "yx".index(along)
    line = np.flatnonzero(cameras[:, 1 - axis] == 0)
    if len(line) < 2:
        return []
    line = line[cameras[line, axis].argsort()]
    pixels, where = _cut(views, along, point)
    first, last = cameras[line[[0, -1]], axis].tolist()
    at, length = _pixel(views.shape[1:], point)[axis] + 0.5, pixels.shape[1]
    ends = [(at - disparity * camera) / length for camera in (first - 0.5, last + 0.5)]
    order = "left to right" if along == "x" else "top to bottom"
    caption = f"Epipolar image of {where}: {len(line)} views, {order}"
    return [{"png": png(pixels[line]), "along": along, "ends": ends, "caption": caption}]


def _cut(frames: np.ndarray, along: str, point: Point) -> tuple[np.ndarray, str]:
    y, x = _pixel(frames.shape[1:], point)
    return (frames[:, y], f"row {y}") if along == "x" else (frames[:, :, x], f"column {x}")


def _from_stack(stack: np.ndarray, sharpness: np.ndarray, point: Point) -> Focus:
    sharpest, cuts = int(_around(sharpness, point, 3 * REACH).mean(axis=(1, 2)).argmax()), []
    for along, at in zip("xy", point, strict=True):
        pixels, where = _cut(stack, along, point)
        caption = f"The focal stack at {where}: {len(stack)} slices"
        cuts.append({"png": png(pixels), "along": along, "ends": [at, at], "caption": caption})
    return Focus(stack[sharpest], f"Slice {sharpest}, the sharpest there", cuts, False)


def _from_depth(read: Callable[[str], np.ndarray], point: Point, aperture: float) -> Focus:
    depth = read("depth")
    plane = float(np.median(_around(depth, point)))
    picture = lens_blur(read("all_focus"), depth, plane, aperture)
    return Focus(picture, f"A simulated lens, focused at a depth of {plane:.3f}", [])
