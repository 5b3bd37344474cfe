"""Arrays in `.npy`, HDF5 and MATLAB files. Their shape says what they hold."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lfgraph.errors import InputError, some
from lfgraph.files.place import Place
from lfgraph.io.array_files import Variable, opened, variables
from lfgraph.io.names import role_of
from lfgraph.io.pictures import decoding
from lfgraph.scenes import limits
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.roles import channels_of, with_channels
from lfgraph.scenes.scene import Part, merged

# Axes: s and t are the grid, f the focus, c the channel, and k the channels of all slices in a row.
_READINGS = {
    2: ["yx"],
    3: ["yxc", "yxk"],
    4: ["fyxc", "yxcf", "fcyx", "styx"],
    5: ["styxc", "stcyx", "yxcst"],
    6: ["stfyxc"],
}


def read(file: Place, role: str | None = None, grid: tuple[int, int] | None = None) -> Part:
    """One array, in the role given or that its shape implies, or several named by role."""
    with decoding(file):
        found = [v for v in variables(file) if sum(n >= limits.MIN_SIDE for n in v.shape) >= 2]
    roles = {variable: _named_role(variable.name) for variable in found}
    if role is not None and role in roles.values():
        found = [variable for variable in found if roles[variable] == role]
    elif len(found) > 1 and any(roles.values()):
        found = [variable for variable in found if roles[variable]]
    if not found:
        raise InputError(f"{file}: it holds no array of at least {limits.MIN_SIDE} px a side.")
    parts = [_part(file, v, role or (roles[v] if found[1:] else None), grid) for v in found]
    if len(merged(parts).frames) < len(found):
        raise InputError(
            f"{file}: it holds several arrays ({some(v.name for v in found)}); "
            "name them LF, focal_stack, all_focus, depth or mask."
        )
    return merged(parts)


def _named_role(name: str) -> str | None:
    name = name.rpartition("/")[2]
    role = "views" if name.lower() in ("lf", "light_field") else role_of(name)[1]
    return "all_focus" if role == "picture" else role


def _axes(file: Place, shape: tuple[int, ...], role: str | None) -> str:
    """The first reading in which the picture is large enough, and has 1, 3 or 4 channels."""
    candidates = _READINGS.get(len(shape), [])
    if len(shape) == 3 and (shape[2] >= shape[0]):
        candidates = ["cyx"] * (role not in ("views", "focal_stack")) + ["fyx"]
    elif len(shape) == 3 and shape[2] % 3:
        candidates = ["yxc", "yxf"]
    elif len(shape) == 4 and (role == "views" or shape[0] == shape[1]):
        candidates = ["styx", *candidates]
    for axes in candidates:
        sizes = dict(zip(axes, shape, strict=True))
        fits = min(sizes["y"], sizes["x"]) >= limits.MIN_SIDE and sizes.get("c", 1) in (1, 3, 4)
        if fits and (len(axes) < 6 or 1 in (sizes["f"], sizes["s"] * sizes["t"])):
            return axes
    raise InputError(
        f"{file}: an array of shape {shape} is not views (s, t, y, x, channel), "
        "a stack (focus, y, x, channel) or a picture."
    )


def _part(file: Place, variable: Variable, role: str | None, grid: tuple[int, int] | None) -> Part:
    axes = _axes(file, variable.shape, role)
    sizes = dict(zip(axes, variable.shape, strict=True))
    lengths = {a: sizes[a] // (3 if a == "k" else 1) for a in axes if a in "stfk"}
    count, own = math.prod(lengths.values()), (lengths.get("s", 1), lengths.get("t", 1))
    if own == (1, 1) and grid and role in (None, "views") and math.prod(grid) == count:
        own = grid  # the views lie in one row of frames
    if count > 1 or role == "views":
        shaped = "views" if own != (1, 1) else "focal_stack"
        if role not in (None, shaped) or (grid not in (None, own) and role in (None, "views")):
            raise InputError(
                f"{file}: an array of shape {variable.shape} does not fit the {role or 'grid'}; "
                "views along one axis need their own --grid ROWSxCOLUMNS."
            )
        role = shaped
    role = role or "all_focus"
    limits.check_grid(str(file), *own)
    limits.check_slices(str(file), count if role == "focal_stack" else 1)
    limits.check_picture(str(file), sizes["y"], sizes["x"])
    limits.check_bytes(str(file), math.prod(variable.shape) * variable.dtype.itemsize)

    frames = Frames(
        _Reader(file, variable, axes, lengths, role),
        range(count),
        (sizes["y"], sizes["x"], channels_of(role)),
        variable.dtype,
        f"{file.fingerprint}:{variable.name}",
    )
    notes = [f"{variable.name} of shape {variable.shape} is read as the {role}"]
    if role == "focal_stack" and file.suffix == ".mat":
        frames = _without_padding(frames)
        notes += [f"{count - len(frames)} black or repeated slices are dropped"] * (
            count > len(frames)
        )
        role = role if len(frames) > 1 else "all_focus"
    cells = np.ndindex(own) if role == "views" else ()
    return Part({role: frames}, tuple((s, t) for s, t in cells), notes=tuple(notes))


def _without_padding(stack: Frames) -> Frames:
    """Benchmarks pad stacks to one length. This is the one place where opening reads pixels."""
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
