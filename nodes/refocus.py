"""A focal stack from views, by shift and add."""

import cv2
import numpy as np

from lfgraph.core.errors import GraphError
from lfgraph.core.frames import Frames
from lfgraph.core.node import node
from lfgraph.core.scene import Scene
from lfgraph.nodes._kernel import kernel
from lfgraph.nodes.dims import STACK, Array, Plane, Views

F, U = np.float32, np.uint64


def _count_planes(scene: Scene, *, slices: int) -> dict[str, int]:
    if slices < 2:
        raise GraphError(f"focal_planes.slices must be at least 2, not {slices}.")
    return {"focus": len(scene.frames.get("focal_stack", range(slices)))}


@node(dims=("focus",), sizes=_count_planes)
def focal_planes(disparity: Plane, input_stack: Frames | None = None, *, slices: int = 12) -> Array:
    """Disparities to focus at, from far to near over the scene's own range.

    A scene with a stack of its own has as many planes as slices, since they share a dim.
    """
    far, near = np.quantile(disparity, [0.01, 0.99])
    return np.linspace(far, near, len(input_stack or range(slices)))


@node(dims=STACK, dtype=np.uint8, name="focal_stack", over=("frames", "focus"))
def refocused_stack(views: Views, view_positions: Array, focal_planes: Array) -> Array:
    """The mean of the views, shifted so that each focal plane in turn stands still."""
    stack = np.empty((len(focal_planes), *views.shape[1:]), np.uint8)
    for frame, plane in zip(stack, focal_planes, strict=True):
        shifts = (-plane * view_positions).astype(F)
        _shift_and_add(views.reshape(*views.shape[:2], -1), shifts, frame.reshape(len(frame), -1))
    return stack


def shifted(view: Array, position: Array, plane: float) -> Array:
    """One view, moved so that what lies on a focal plane is where the central view has it."""
    shift = np.column_stack([np.eye(2), plane * position[::-1]])
    return cv2.warpAffine(view, shift, view.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


@kernel
def _shift_and_add(views: Array, shifts: Array, frame: Array) -> None:
    """Rows hold x and the three channels together. Beyond the edge, the edge repeats."""
    count, height, length = views.shape
    total, line = np.empty(length, F), np.empty(length, F)
    for y in range(height):
        total[:] = 0
        for view in range(count):
            top, left = int(np.floor(shifts[view, 0])), int(np.floor(shifts[view, 1]))
            down, across = F(shifts[view, 0] - top), F(shifts[view, 1] - left)
            upper = views[view, min(max(y + top, 0), height - 1)]
            lower = views[view, min(max(y + top + 1, 0), height - 1)]
            for i in range(U(length)):
                line[i] = F(upper[i]) + down * (F(lower[i]) - F(upper[i]))
            start = min(max(-3 * left, 0), length)
            stop = max(min(length - 3 * left - 3, length), start)
            source = U(max(start + 3 * left, 0))
            for i in range(U(stop - start)):
                near, far = line[source + i], line[source + i + U(3)]
                total[U(start) + i] += near + across * (far - near)
            for x in range(start):
                total[x] += line[x % 3]
            for x in range(stop, length):
                total[x] += line[length - 3 + x % 3]
        for i in range(U(length)):
            frame[y, i] = np.uint8(total[i] / F(count) + F(0.5))
