"""One capture: what it holds, and how graphs and xarray see it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lfgraph.core import limits
from lfgraph.core.errors import InputError
from lfgraph.core.frames import Frames
from lfgraph.core.place import Place

if TYPE_CHECKING:
    import xarray as xr

DIMS = ("s", "t", "focus", "y", "x", "channel")
ROLES = ("views", "focal_stack", "all_focus", "depth", "mask")
WORKING_SIZE = 400

#: What a node can ask of a scene. The mask is not among them.
SOURCES = {
    "input_views": "the views, as lazy frames",
    "input_grid": "the (s, t) of each view",
    "input_pair": "the left and right pictures, as lazy frames",
    "input_stack": "the focal slices, as lazy frames",
    "input_far_first": "True, where the slices are known to run from far to near",
    "input_picture": "the all-in-focus picture, as one lazy frame",
    "input_depth": "the depth map, as one lazy frame",
    "input_shape": "the (height, width) of the input picture",
    "shape": "the working (height, width)",
}


@dataclass(frozen=True, repr=False)
class Scene:
    """A light field, focal stack, stereo pair or picture. Making one reads no pixels.

    `frames` holds the pixels by role; `grid` gives the (s, t) of each view, counted
    from 0, and may cover only part of a rectangle.
    """

    name: str
    frames: Mapping[str, Frames]
    grid: tuple[tuple[int, int], ...] = ()
    far_first: bool = False
    layout: str = "arrays"
    notes: tuple[str, ...] = ()  # what was assumed in reading it
    warnings: tuple[str, ...] = ()
    files: tuple[Place, ...] = ()  # that it is read from

    def __post_init__(self) -> None:
        if not {"views", "focal_stack", "all_focus"} & self.frames.keys():
            raise InputError(f"{self.name}: there are no views, focal stack or picture.")
        limits.check_name(self.name)
        for role, frames in self.frames.items():
            limits.check_picture(f"{self.name} ({role})", *frames.frame_shape[:2])
        for role in {"views", "focal_stack"} & self.frames.keys():
            if len(self.frames[role]) < 2:
                raise InputError(f"{self.name}: {role} holds one picture; it needs two or more.")
        height, width = self.input_shape
        if (
            height != width
            and "depth" in self
            and self.frames["depth"].shape[1:3] == (width, height)
        ):
            raise InputError(f"{self.name}: the depth map is turned a quarter against the picture.")
        limits.check_grid(self.name, *self.grid_shape)
        limits.check_slices(self.name, len(self.frames.get("focal_stack", ())))
        limits.check_bytes(self.name, sum(frames.nbytes for frames in self.frames.values()))

    @property
    def grid_shape(self) -> tuple[int, int]:
        rows, columns = np.max(self.grid or [(0, 0)], axis=0) + 1
        return int(rows), int(columns)

    @property
    def is_stereo(self) -> bool:
        return self.grid_shape == (1, 2)

    @property
    def input_shape(self) -> tuple[int, int]:
        """The height and width at which the map is written."""
        roles = ("all_focus", "views") if self.is_stereo else ("all_focus", "focal_stack", "views")
        return next(self.frames[role].frame_shape[:2] for role in roles if role in self.frames)

    def working_shape(self, size: int = WORKING_SIZE) -> tuple[int, int]:
        """The input's shape, scaled down until its long side is at most `size`."""
        if size < limits.MIN_SIDE:
            raise InputError(f"the working size must be at least {limits.MIN_SIDE}, not {size}.")
        scale = min(1, size / max(self.input_shape))
        height, width = (max(limits.MIN_SIDE, round(side * scale)) for side in self.input_shape)
        return height, width

    def sources(self, size: int = WORKING_SIZE) -> dict[str, Any]:
        """Those of `SOURCES` that this scene has."""
        views, picture = self.frames.get("views"), self.frames.get("all_focus")
        pair = None
        if views is not None and self.is_stereo:
            picture = picture or views[[0]]
            pair, views = views, None
        found = {
            "input_views": views,
            "input_grid": None if views is None else np.array(self.grid),
            "input_pair": pair,
            "input_stack": self.frames.get("focal_stack"),
            "input_far_first": self.far_first or None,
            "input_picture": picture,
            "input_depth": self.frames.get("depth"),
            "input_shape": self.input_shape,
            "shape": self.working_shape(size),
        }
        return {name: value for name, value in found.items() if value is not None}

    @property
    def light_field(self) -> "xr.DataArray":
        """The views, else the stack, else the picture, as a lazy array with the six dims.

        Views that a partial grid lacks are NaN, not black.
        """
        role = next(role for role in ROLES if role in self.frames)
        array = self[role]
        if role == "all_focus":
            array = array.expand_dims(DIMS[:3])
        if "present" in array.coords:
            array = array.where(array["present"])
        return array.rename("light_field")

    def __contains__(self, role: str) -> bool:
        return role in self.frames

    def __getitem__(self, role: str) -> "xr.DataArray":
        """One of `ROLES` as a lazy array, with the values of the files."""
        from lfgraph.core.labelled import role_array

        return role_array(self, role)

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

    def __repr__(self) -> str:
        return f"<Scene {self.name!r}: {self.describe()}>"
