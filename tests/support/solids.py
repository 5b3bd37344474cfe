"""Textured solids of known size in a room, rendered by ray casting."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

WALL, FOCUS = 1.8, 1.3  # metres; disparity is 0 at the focus
_GRAIN = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(32,) * 3), 0.8, mode="wrap")


class Solid(NamedTuple):
    kind: str  # "box", "cylinder" or "ellipsoid"
    size: tuple
    angles: tuple = (0, 0, 0)  # degrees about its y, then about x and z
    center: tuple = (0.03, 0.0, 1.0)
    has_floor: bool = False

    @property
    def axes(self):
        return Rotation.from_euler("yxz", self.angles, degrees=True).as_matrix().T


def intrinsics(side):
    return 1.5 * side, 1.5 * side, (side - 1) / 2, (side - 1) / 2


def seen(solid, side, eye=(0, 0)):
    """The picture, metres and mask from a camera at (x, y), whose sensor is shifted as HCI's is."""
    focal, _, middle, _ = intrinsics(side)
    eye, (rows, columns) = np.array([*eye, 0.0]), (np.indices((side, side)) - middle) / focal
    rays = np.dstack([columns, rows, np.ones_like(rows)]) - eye / FOCUS
    half = np.divide(solid.size, 2)
    start, along = solid.axes @ (eye - solid.center) / half, rays @ solid.axes.T / half
    groups = {"box": ([0], [1], [2]), "cylinder": ([0, 2], [1]), "ellipsoid": ([0, 1, 2],)}
    with np.errstate(invalid="ignore", divide="ignore"):
        spans = [_within_unit_ball(start[g], along[..., g]) for g in groups[solid.kind]]
        enters, leaves = np.max(spans, axis=0)[0], np.min(spans, axis=0)[1]
        floor = (1 - start[1]) / along[..., 1] if solid.has_floor else np.inf
    mask = enters < leaves
    metres = np.where(mask, enters, np.where((floor > 0) & (floor < WALL), floor, WALL))
    places = np.moveaxis(eye + rays * metres[..., None], 2, 0)
    grain = ndimage.map_coordinates(_GRAIN, places * focal / 3, order=1, mode="grid-wrap")
    colors = np.where(mask[..., None], (200, 70, 40), (90, 115, 130)) + 110 * grain[..., None]
    return np.uint8(colors.clip(0, 255)), np.float32(metres), mask


def _within_unit_ball(start, along):
    a, b, c = np.sum(along**2, axis=2), along @ start, start @ start - 1
    root = np.sqrt(b**2 - a * c)
    return (-b - root) / a, (-b + root) / a


def write_light_field(folder, solid, side, grid=5):
    """Views with HCI's camera file. Their disparity spans about two pixels a step."""
    from scenes import write_views

    baseline, steps = 3 / side, np.arange(grid) - grid // 2
    views = [[seen(solid, side, (baseline * t, baseline * s))[0] for t in steps] for s in steps]
    write_views(folder, np.array(views))
    (folder / "parameters.cfg").write_text(
        "[intrinsics]\nfocal_length_mm = 54\nsensor_size_mm = 36\n"
        f"image_resolution_x_px = {side}\nimage_resolution_y_px = {side}\n"
        f"[extrinsics]\nbaseline_mm = {1000 * baseline}\nfocus_distance_m = {FOCUS}\n"
    )
    return folder
