"""Arrays in `.npy`, HDF5, MATLAB and plain Zarr, whose axes are inferred from their shape."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lfgraph.errors import InputError, some
from lfgraph.files.place import Place
from lfgraph.io.formats.array_files import Variable, opened, variables
from lfgraph.io.layouts.frame_files import series_in
from lfgraph.io.listing import Options
from lfgraph.io.pictures import decoding
from lfgraph.scenes import limits
from lfgraph.scenes.channels import with_channels
from lfgraph.scenes.fitting import PLANES
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.pairing import parsed
from lfgraph.scenes.roles import ROLES, SERIES, channels_of
from lfgraph.scenes.scene import Part, merged

# Axes: s and t index the view grid, f the slices, c the channels, and k slices stacked as channels.
_READINGS = {
    2: ["yx"],
    3: ["yxc", "yxk"],
    4: ["fyxc", "yxcf", "fcyx", "styx", "yxst"],
    5: ["styxc", "stcyx", "yxcst", "yxstc", "cstyx", "cxyts"],  # the last is MATLAB's, reversed
    6: ["stfyxc"],
}


def read(file: Place, role: str | None, options: Options) -> Part:
    """Read one array, in the given role or the one its shape implies, or several named by role."""
    found = _arrays_in(file)
    roles = {variable: named_role(variable.name) for variable in found}
    if role is not None and role in roles.values():
        found = [variable for variable in found if roles[variable] == role]
    elif len(found) > 1 and any(roles.values()):
        found = [variable for variable in found if roles[variable]]
    # The shape decides the role of a single array, and of one with a name such as "image".
    told = {v: roles[v] for v in found if len(found) > 1 and roles[v] != "all_focus"}
    parts = [_part(file, variable, role or told.get(variable), options) for variable in found]
    if len(merged(parts).frames) < len(found):
        raise InputError(
            f"{file}: it holds several arrays ({some(v.name for v in found)}); "
            "name them LF, focal_stack, all_focus, depth or mask."
        )
    others = some(variable.name for variable in roles if variable not in found)
    return merged(
        [*parts, Part({}, notes=(f"not used in {file.name}: {others}",) if others else ())]
    )


def count_scenes(file: Place) -> int:
    """How many scenes a file holds: one for each picture, if each has its own depth or mask."""
    with suppress(InputError):  # a damaged file fails its own scene later
        return len(_recording(file).get("all_focus", [file]))
    return 1


def read_scene(file: Place, index: int) -> Part:
    """Read one of the scenes of a file that holds many."""
    found = _recording(file)
    if index >= len(found.get("all_focus", ())):
        raise InputError(f"{file} has changed since its scenes were listed; open it again.")
    return Part({role: frames[[index]] for role, frames in found.items()})


def _recording(file: Place) -> dict[str, Frames]:
    """A file's array of many pictures, with the arrays that hold a map for each, by role."""
    # Of `depths` and `rawDepths`, the plainer name wins.
    found = sorted(_arrays_in(file), key=lambda variable: -len(parsed(variable.name).rest))
    named = {named_role(variable.name) or "": variable for variable in found}
    shape = named["all_focus"].shape if "all_focus" in named else ()
    for axes in ("fyxc", "yxcf", "fcyx") if len(shape) == 4 else ():
        sizes = dict(zip(axes, shape, strict=True))
        maps = {
            role: _frames(file, named[role], role, own)[0]
            for role in named.keys() & PLANES
            for own in (axes, axes.replace("c", ""))
            if _is_plausible(sizes)
            and named[role].shape == tuple(1 if axis == "c" else sizes[axis] for axis in own)
        }
        if maps:
            return {"all_focus": _frames(file, named["all_focus"], "all_focus", axes)[0], **maps}
    return {}


def lone_frame(file: Place) -> Frames | None:
    """The one picture or map in a file that holds nothing else."""
    is_alone = len(_arrays_in(file)) == 1 and len(frames := frames_in(file)) == 1
    return frames if is_alone else None


def frames_in(file: Place) -> Frames:
    """All the frames of a file's first array, as pictures."""
    return _frames(file, _arrays_in(file)[0], "all_focus")[0]


def named_role(name: str) -> str | None:
    name = name.rpartition("/")[2]
    role = "views" if name.lower() in ("lf", "light_field") else parsed(name).role
    return role if role in ROLES else None


def _arrays_in(file: Place) -> list[Variable]:
    with decoding(file):
        found = [v for v in variables(file) if sum(n >= limits.MIN_SIDE for n in v.shape) >= 2]
    if not found:
        raise InputError(f"{file}: it holds no array of at least {limits.MIN_SIDE} px a side.")
    return found


def _axes(file: Place, shape: tuple[int, ...], role: str | None) -> str:
    """Infer the axis order: of those with 1, 3 or 4 channels, the one with the largest picture."""
    candidates = _READINGS.get(len(shape), [])
    if len(shape) == 3 and (shape[2] >= shape[0]):
        candidates = ["fyx"] if role in SERIES else ["cyx", "fyx"]
    elif len(shape) == 3 and shape[2] % 3:
        candidates = ["yxc", "yxf"]
    elif len(shape) == 4 and (role == "views" or shape[0] == shape[1]):
        candidates = ["styx", *candidates]
    areas = {}
    for axes in candidates:
        sizes = dict(zip(axes, shape, strict=True))
        if _is_plausible(sizes):
            areas[axes] = sizes["y"] * sizes["x"]
    if not areas or (len(shape) == 6 and 1 not in (shape[2], shape[0] * shape[1])):
        raise InputError(
            f"{file}: an array of shape {shape} is not views (s, t, y, x, channel), "
            "a stack (focus, y, x, channel) or a picture."
        )
    return max(areas, key=areas.__getitem__)


def _is_plausible(sizes: dict[str, int]) -> bool:
    return min(sizes["y"], sizes["x"]) >= limits.MIN_SIDE and sizes.get("c", 1) in (1, 3, 4)


def _frames(
    file: Place, variable: Variable, role: str | None, axes: str = ""
) -> tuple[Frames, dict[str, int], str]:
    """Return the frames in row-major order, the lengths of the frame axes, and the axis order."""
    axes = axes or _axes(file, variable.shape, role)
    sizes = dict(zip(axes, variable.shape, strict=True))
    lengths = {a: sizes[a] // (3 if a == "k" else 1) for a in "stfk" if a in axes}
    limits.check_picture(file, sizes["y"], sizes["x"])
    limits.check_bytes(str(file), math.prod(variable.shape) * variable.dtype.itemsize)
    frames = Frames(
        _Reader(file, variable, axes, lengths, role or "all_focus"),
        range(math.prod(lengths.values())),
        (sizes["y"], sizes["x"], channels_of(role or "all_focus")),
        variable.dtype,
        f"{file.stamp}:{variable.name}:{axes}",
    )
    return frames, lengths, axes


def _part(file: Place, variable: Variable, role: str | None, options: Options) -> Part:
    frames, lengths, axes = _frames(file, variable, role)
    grid, count = (lengths.get("s", 1), lengths.get("t", 1)), len(frames)
    note = f"{variable.name} of shape {variable.shape} is read as ({', '.join(axes)})"
    is_one_row = count > 1 and grid == (1, 1)
    if is_one_row and role != "views" and not options.grid and file.suffix == ".mat":
        limits.check_slices(str(file), count)
        frames = _without_padding(frames)
        if len(frames) < count:
            note += f"; {count - len(frames)} black or repeated slices are dropped"
    if is_one_row and len(frames) > 1 and role in (None, *SERIES):
        layout = "stack" if role == "focal_stack" or "k" in axes else role
        part = series_in(file, frames, Options(layout, options.grid))
    elif grid != (1, 1) and role in (None, "views") and options.grid in (None, grid):
        part = Part({"views": frames}, tuple((s, t) for s, t in np.ndindex(grid)))
    elif len(frames) == 1 and role != "views":
        part = Part({"all_focus" if role in (None, "focal_stack") else role: frames})
    else:
        raise InputError(
            f"{file}: an array of shape {variable.shape} does not fit the {role or 'grid'}."
        )
    return replace(part, notes=(note, *part.notes)) if count > 1 else part


def _without_padding(stack: Frames) -> Frames:
    """Drop the black and repeated slices with which benchmarks pad stacks to one length."""
    first_with: dict[bytes, int] = {}
    for index, frame in enumerate(stack):
        if frame.any():
            first_with.setdefault(hashlib.blake2b(frame.tobytes()).digest(), index)
    return stack[list(first_with.values()) or [0]]


@dataclass(frozen=True)
class _Reader:
    file: Place
    variable: Variable
    axes: str
    lengths: dict[str, int]
    role: str

    def __call__(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        cells = [np.unravel_index(index, tuple(self.lengths.values())) for index in indices]
        # Where frames are interleaved on disk, reading one costs as much as reading all.
        are_apart = self.axes[-1 if self.variable.is_reversed else 0] in self.lengths
        with decoding(self.file), opened(self.file, self.variable) as read_box:
            for batch in [[cell] for cell in cells] if are_apart else [cells]:
                first, last = np.min(batch, axis=0), np.max(batch, axis=0)
                box = read_box(self._index(first, last))
                for cell in batch:
                    within = np.subtract(cell, first)
                    yield self._frame(box[self._index(within, within)])

    def _index(self, first: Any, last: Any) -> tuple[slice, ...]:
        spans = dict(zip(self.lengths, zip(first, last + 1, strict=True), strict=True))
        return tuple(
            slice(*(int(n) * (3 if axis == "k" else 1) for n in spans[axis]))
            if axis in spans
            else slice(None)
            for axis in self.axes
        )

    def _frame(self, box: np.ndarray) -> np.ndarray:
        order = [self.axes.index(axis) for axis in "yxckstf" if axis in self.axes]
        frame = box.transpose(order)
        frame = frame.reshape(*frame.shape[:2], -1).astype(self.variable.dtype)
        return with_channels(frame, self.role, self.file)
