"""A scene: the parts of one capture, as inputs to graphs and as xarray arrays."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.scenes import limits
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.roles import DIMS, PICTURES, ROLES, SERIES

if TYPE_CHECKING:
    import xarray as xr

WORKING_SIZE = 400
SHAPE_TOLERANCE = 0.05  # relative, on the aspect ratio; allows for rounding and a cropped margin

#: The inputs that a scene offers to nodes. The true mask and the true disparity are excluded.
SOURCES = {
    "input_views": "the views, as lazy frames",
    "input_grid": "the (s, t) of each view",
    "input_pair": "the left and right pictures, as lazy frames",
    "input_stack": "the focal slices, as lazy frames",
    "input_far_first": "True, where the slices are known to run from far to near",
    "input_picture": "the all-in-focus picture, as one lazy frame",
    "input_depth": "the depth map, as one lazy frame",
    "input_depth_scale": "how the depth map's values turn into metres, where that is stated",
    "input_intrinsics": "the camera's (fx, fy, cx, cy) in input pixels, if known",
    "input_calibration": "(a, b), with 1 / metres = a + b * disparity in input pixels, if known",
    "input_alpha": "the picture's opacity, as one lazy frame",
    "input_near": "what the depth map's values are, where that is settled",
    "input_order": "the order of the view axes, where that is settled",
    "input_slice_order": "whether the slices are taken to run far first, where that is settled",
    "input_shape": "the (height, width) of the input picture",
    "shape": "the working (height, width)",
}
#: For the inputs that a user can supply, what an output that lacks them needs.
ADVICE = {
    "input_intrinsics": "the camera's intrinsics, and depth in metres: put a camera file beside "
    "the scene, or give --intrinsics FX,FY,CX,CY, and --unit for a depth map",
    "input_calibration": "metres, which no file of the scene states: give a depth map's --unit, "
    "such as 0.001 for millimetres, or put a calib.txt or parameters.cfg beside views",
}


class Intrinsics(NamedTuple):
    """A pinhole camera's focal lengths and principal point, in pixels whose centres are whole."""

    fx: float
    fy: float
    cx: float
    cy: float

    def scaled(self, down: float, across: float) -> "Intrinsics":
        """The intrinsics of the picture after it was resized by these factors."""
        cx, cy = self.cx * across + (across - 1) / 2, self.cy * down + (down - 1) / 2
        return Intrinsics(self.fx * across, self.fy * down, cx, cy)


@dataclass(frozen=True, repr=False)
class Part:
    """Some of a scene's frames, by role, and what is known or assumed about them."""

    frames: Mapping[str, Frames]
    grid: tuple[tuple[int, int], ...] = ()
    far_first: bool = False
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    conventions: Mapping[str, str] = field(default_factory=dict)  # by role, where known
    calibration: Mapping[str, float] = field(default_factory=dict)
    intrinsics: Intrinsics | None = None

    def cells(self, role: str) -> list[tuple[int, int, int]]:
        """The (s, t, focus) of each frame of a role."""
        if role == "views":
            return [(s, t, 0) for s, t in self.grid]
        return [(0, 0, focus) for focus in range(len(self.frames[role]))]


def have_one_shape(one: Sequence[int], other: Sequence[int]) -> bool:
    """Whether two (height, width) have the same aspect ratio."""
    return math.isclose(one[0] * other[1], one[1] * other[0], rel_tol=SHAPE_TOLERANCE)


def merged(parts: Sequence[Part]) -> Part:
    return Part(
        {role: frames for part in parts for role, frames in part.frames.items()},
        max((part.grid for part in parts), key=len, default=()),
        any(part.far_first for part in parts),
        tuple(note for part in parts for note in part.notes),
        tuple(warning for part in parts for warning in part.warnings),
        {role: said for part in parts for role, said in part.conventions.items()},
        {name: value for part in parts for name, value in part.calibration.items()},
        next((part.intrinsics for part in reversed(parts) if part.intrinsics), None),
    )


@dataclass(frozen=True, repr=False, kw_only=True)
class Scene(Part):
    """A light field, focal stack, stereo pair or picture, whose pixels have not been read.

    `open_scene` and `scene_from_arrays` make one. `scene[role]` is a lazy DataArray with the values
    of the files, for the roles "views", "focal_stack", "all_focus", "depth", "mask" and
    "true_disparity"; `role in scene` says whether the scene has it.

    Attributes
    ----------
    name : str
    grid : tuple of (int, int)
        The (s, t) of each view, counted from 0. It may cover only part of a rectangle.
    far_first : bool
        Whether the slices are known to run from far to near.
    notes, warnings : tuple of str
        What was assumed in reading it, and what is doubtful.
    conventions : dict
        Known from the files or estimated for their folder. "depth" is "bright", "dark" or
        "distance"; "views" is an order such as "+y+x"; "focal_stack" is "far first" or
        "near first".
    calibration : dict
        Where a camera file gives the scale, 1 / metres is "offset" + "gain" * disparity.
    intrinsics : (fx, fy, cx, cy) or None
        The camera's focal lengths and principal point, in the pixels of the input picture.
    layout : str
        The kind of files that it came from.

    Examples
    --------
    >>> scene = lfgraph.demo_scene(side=64, grid=3)
    >>> scene.light_field.shape, "depth" in scene
    ((3, 3, 1, 64, 64, 3), False)
    """

    name: str
    layout: str = "arrays"
    files: tuple[Place, ...] = ()  # the files that it is read from
    stamps: Mapping[Place, str] = field(default_factory=dict, compare=False)  # when it was opened
    # The Capture and the DataSet that it was opened from. `replace` drops them.
    _capture: Any = field(default=None, init=False, compare=False)
    _found_in: Any = field(default=None, init=False, compare=False)

    @classmethod
    def of(cls, name: str, parts: Sequence[Part], **about: Any) -> "Scene":
        """Build a scene by merging parts."""
        return cls(**vars(merged(parts)), name=name, **about)

    def __post_init__(self) -> None:
        if not self.frames.keys() & PICTURES:
            raise InputError(f"{self.name}: there are no views, focal stack or picture.")
        limits.check_name(self.name)
        for role, frames in self.frames.items():
            limits.check_picture(f"{self.name} ({role})", *frames.frame_shape[:2])
        for role in self.frames.keys() & SERIES:
            if len(self.frames[role]) < 2:
                raise InputError(f"{self.name}: {role} holds one picture; it needs two or more.")
        if "depth" in self:
            self._check_depth_shape()
        if "views" in self:
            limits.check_view(self.name, *self.frames["views"].frame_shape[:2])
        limits.check_grid(self.name, *self.grid_shape)
        limits.check_slices(self.name, len(self.frames.get("focal_stack", ())))
        limits.check_bytes(self.name, sum(frames.nbytes for frames in self.frames.values()))

    def _check_depth_shape(self) -> None:
        depth, (height, width) = self.frames["depth"], self.input_shape
        if have_one_shape(depth.frame_shape, (height, width)):
            return
        # A phone's depth map, which states its polarity, must not make its photo unreadable.
        if depth.frame_shape[:2] == (width, height) and "depth" not in self.conventions:
            raise InputError(f"{self.name}: the depth map is turned a quarter against the picture.")
        warning = (
            f"the depth map ({depth.shape[2]}x{depth.shape[1]}) has another aspect ratio than the "
            f"picture ({width}x{height}), and was stretched; if it shows another field of view, "
            "register it to the picture"
        )
        if warning not in self.warnings:  # a stored scene already has it
            object.__setattr__(self, "warnings", (*self.warnings, warning))

    def current(self) -> "Scene":
        """The scene itself, or a reopened one if any of its files has changed."""
        changed = [file for file, stamp in self.stamps.items() if file.stamp != stamp]
        if not changed:
            return self
        if self._capture is None:
            raise InputError(
                f"{changed[0]} has changed since {self.name} was opened; open it again."
            )
        if self._capture.conventions is not None:
            self._capture.conventions.refresh()
        return self._capture.open(self._found_in)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_found_in": None}  # do not pickle the whole data set

    @property
    def grid_shape(self) -> tuple[int, int]:
        """The lengths of `s` and `t`."""
        rows, columns = zip(*self.grid or [(0, 0)], strict=True)
        return int(max(rows)) + 1, int(max(columns)) + 1

    @property
    def is_stereo(self) -> bool:
        """Whether the views are a left and a right picture."""
        return self.grid_shape == (1, 2)

    @property
    def picture_frames(self) -> Frames:
        """The frames from which the scene's picture is made."""
        roles = ("all_focus", "views") if self.is_stereo else ("all_focus", "focal_stack", "views")
        return next(self.frames[role] for role in roles if role in self.frames)

    @property
    def input_shape(self) -> tuple[int, int]:
        """The height and width at which the map is written."""
        return self.picture_frames.frame_shape[:2]

    def working_shape(self, size: int = WORKING_SIZE) -> tuple[int, int]:
        """The input's shape, scaled down until its long side is at most `size`."""
        if size < limits.MIN_SIDE:
            raise InputError(f"the working size must be at least {limits.MIN_SIDE}, not {size}.")
        scale = min(1, size / max(self.input_shape))
        height, width = (max(limits.MIN_SIDE, round(side * scale)) for side in self.input_shape)
        return height, width

    def sizes(self, size: int = WORKING_SIZE) -> dict[str, int]:
        """The lengths of the dims that every graph has."""
        lengths = (*self.working_shape(size), *self.input_shape, 3)
        return dict(zip(("y", "x", "input_y", "input_x", "channel"), lengths, strict=True))

    def sources(self, size: int = WORKING_SIZE) -> dict[str, Any]:
        """The values of the graph inputs in `SOURCES` that this scene has."""
        found: dict[str, Any] = {"input_shape": self.input_shape, "shape": self.working_shape(size)}
        for name, role in ROLES.items():
            if role.source:
                found[role.source] = self.frames.get(name)
            if role.convention:
                found[role.convention] = self.conventions.get(name)
        if self.is_stereo:
            found["input_pair"] = pair = found.pop("input_views")
            found["input_picture"] = found["input_picture"] or pair[[0]]
        elif "views" in self:
            found["input_grid"] = np.array(self.grid)
        if self.calibration:
            found["input_calibration"] = (self.calibration["offset"], self.calibration["gain"])
        found["input_intrinsics"] = self.intrinsics
        found["input_far_first"] = self.far_first or None
        found["input_depth_scale"] = getattr(self.frames.get("depth"), "scale", None)
        return {name: value for name, value in found.items() if value is not None}

    @property
    def light_field(self) -> "xr.DataArray":
        """The views, else the stack, else the picture, as a lazy array with the six dims.

        Views that a partial grid lacks are NaN, not black.
        """
        role = next(role for role in ROLES if role in self.frames)
        array = self[role]
        if role not in SERIES:
            array = array.expand_dims({dim: [0] for dim in DIMS[:3]})
        if "present" in array.coords:
            array = array.where(array["present"])
        return array.rename("light_field")

    def __contains__(self, role: str) -> bool:
        return role in self.frames

    def __getitem__(self, role: str) -> "xr.DataArray":
        """One of `ROLES` as a lazy array, with the values of the files."""
        from lfgraph.scenes.labelled import frames_array

        array = frames_array(self.frames[role], self.cells(role)).rename(role)
        return array.isel({dim: 0 for dim in DIMS if dim not in ROLES[role].dims}, drop=True)

    def describe(self) -> str:
        """What the scene holds, in one line."""
        counts = {
            "views": "{}x{} views".format(*self.grid_shape),
            "focal_stack": f"{len(self.frames.get('focal_stack', ()))} slices",
        }
        if self.is_stereo:
            counts["views"] = "stereo pair"
        elif self.grid and len(self.grid) < np.prod(self.grid_shape):
            counts["views"] = f"{len(self.grid)} of {counts['views']}"
        return ", ".join(
            f"{counts.get(role, role)} of {frames.shape[2]}x{frames.shape[1]} {frames.dtype}"
            for role in ROLES
            if (frames := self.frames.get(role))
        )

    def _repr_html_(self) -> str:
        from lfgraph.scenes.previews import scene_html  # it loads OpenCV and Pillow

        return scene_html(self)

    def __repr__(self) -> str:
        return f"<Scene {self.name!r}: {self.describe()}>"
