"""What a click shows: the picture refocused there, and the epipolar images through it."""

from typing import NamedTuple

import numpy as np

from lfgraph.image.scaling import resample
from lfgraph.io.encoding import png
from lfgraph.nodes.refocus import lens_blur, refocused_stack
from lfgraph.report.explorer.outputs import GraphOutputs
from lfgraph.report.explorer.pictures import Frame, as_text, pixel_at
from lfgraph.report.explorer.state import Point

REACH = 6  # the radius in pixels over which a slice's sharpness is averaged


class Focus(NamedTuple):
    """A refocused picture. `cuts` are epipolar images, or cross-sections of a focal stack."""

    picture: np.ndarray
    caption: str
    cuts: list[Frame]
    has_aperture: bool = True


def focus_at(outputs: GraphOutputs, point: Point, aperture: float) -> Focus | None:
    """Refocus on a point, using views, else a stack, else depth; None if the scene has none.

    `aperture` is in [0, 1].
    """
    read = outputs.values
    if "full_disparity" in outputs and "views" in outputs:
        return _from_views(outputs, point, aperture)
    if "focal_stack" in outputs and "sharpness" in outputs:
        return _from_stack(read("focal_stack"), read("sharpness"), point)
    if "full_depth" not in outputs or "all_focus" not in outputs:
        return None
    picture, depth = read("all_focus"), read("full_depth")
    plane = float(depth[pixel_at(depth.shape, point)])
    blurred = lens_blur(picture, resample(depth, picture.shape[:2]), plane, aperture)
    caption = f"A simulated lens, focused at a depth of {plane:.3f}, where 1 is near."
    if "full_disparity" not in outputs or "stereo_pair" not in outputs:
        return Focus(blurred, caption, [])
    disparity, words = _disparity_at(outputs, point)
    cut = _epipolar(read("stereo_pair"), np.array([[0, 0], [0, 1]]), "x", point, disparity)
    return Focus(blurred, f"{words} {caption}", cut)


def _disparity_at(outputs: GraphOutputs, point: Point) -> tuple[float, str]:
    """The clicked pixel's disparity in working pixels, and words that give it in the input's."""
    values = outputs.values("full_disparity")
    row, column = pixel_at(values.shape, point)
    disparity = float(values[row, column])
    words = f"The disparity at x {column}, y {row} is {disparity:+.3f} px of the input."
    return disparity * outputs.plan.sizes["x"] / values.shape[1], words


def _from_views(outputs: GraphOutputs, point: Point, aperture: float) -> Focus:
    views, cameras = outputs.values("views"), outputs.values("view_positions")
    plane, words = _disparity_at(outputs, point)
    if not np.isfinite(plane):
        return Focus(outputs.values("all_focus"), "No disparity is known there.", [], False)
    radii = np.hypot(*cameras.T)
    used = radii <= max(aperture * radii.max(), radii.min())
    (picture,) = refocused_stack(
        views if used.all() else views[used], cameras[used], np.array([plane])
    )
    cuts = [cut for along in "xy" for cut in _epipolar(views, cameras, along, point, plane)]
    return Focus(picture, f"{words} This is the mean of {used.sum()} views, shifted by it.", cuts)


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
    at, length = pixel_at(views.shape[1:], point)[axis] + 0.5, pixels.shape[1]
    ends = [(at - disparity * camera) / length for camera in (first - 0.5, last + 0.5)]
    order = "left to right" if along == "x" else "top to bottom"
    caption = f"Epipolar image of {where} at working size: {len(line)} views, {order}"
    return [{"png": as_text(png(pixels[line])), "along": along, "ends": ends, "caption": caption}]


def _cut(frames: np.ndarray, along: str, point: Point) -> tuple[np.ndarray, str]:
    y, x = pixel_at(frames.shape[1:], point)
    return (frames[:, y], f"row {y}") if along == "x" else (frames[:, :, x], f"column {x}")


def _from_stack(stack: np.ndarray, sharpness: np.ndarray, point: Point) -> Focus:
    y, x = pixel_at(sharpness.shape[1:], point)
    around = sharpness[:, max(y - REACH, 0) : y + REACH + 1, max(x - REACH, 0) : x + REACH + 1]
    sharpest, cuts = int(around.mean(axis=(1, 2)).argmax()), []
    for along, at in zip("xy", point, strict=True):
        pixels, where = _cut(stack, along, point)
        caption = f"The focal stack at {where}: {len(stack)} slices"
        cuts.append(
            {"png": as_text(png(pixels)), "along": along, "ends": [at, at], "caption": caption}
        )
    return Focus(stack[sharpest], f"Slice {sharpest}, the sharpest there.", cuts, False)
