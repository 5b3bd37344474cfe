"""A graph's outputs as a network reads them: at one shape, with channels first, and mirrored."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from lfgraph.core.labelled.plain import INPUT_PLANE, PLANE
from lfgraph.image.scaling import resample, resize

Dims = tuple[str, ...]
#: For each array, the axes that a mirror image reorders, with their new order, or None to reverse.
Orders = list[dict[int, np.ndarray | None]] | None
CHANNELS = ("channel", "rgba")
#: The dims along which the camera moves. A mirror image reverses the horizontal movement.
VIEW_DIMS = frozenset({"s", "t", "view", "eye"})


def plane_axis(dims: Dims) -> int | None:
    """The axis at which (y, x) begins, or None if the output is not picture-shaped."""
    return next((at for at, two in enumerate(pairwise(dims)) if two in (PLANE, INPUT_PLANE)), None)


def evenly(length: int, count: int) -> np.ndarray:
    """`count` evenly spaced indices below `length`, which are symmetric about the middle."""
    middle = (length - 1) / 2
    steps = np.linspace(-middle, middle, count) if count > 1 else np.zeros(1)
    return np.rint(np.rint(steps - middle % 1) + np.ceil(middle)).astype(int).clip(0, length - 1)


def channels_first(
    values: np.ndarray, dims: Dims, shape: tuple[int, int], sizes: Mapping[str, int]
) -> np.ndarray:
    """An output as (..., channel, y, x) at `shape`, and with the lengths in `sizes`.

    A plane gets one channel. 8-bit values stay so, to save memory; others become finite float32.
    """
    for axis, dim in enumerate(dims):
        if dim in sizes and sizes[dim] != values.shape[axis]:
            values = values.take(evenly(values.shape[axis], sizes[dim]), axis)
    if values.dtype.kind in "fb":
        values = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    if (at := plane_axis(dims)) is not None:
        if values.dtype == np.uint8 and dims[at + 2 :] == ("channel",):  # quicker than by plane
            frames = [resize(frame, shape) for frame in values.reshape(-1, *values.shape[at:])]
            values = np.reshape(frames, (*values.shape[:at], *shape, -1))
        values = np.moveaxis(resample(values, shape, at), (at, at + 1), (-2, -1))
        others = dims[:at] + dims[at + 2 :]
        colors = [axis for axis, dim in enumerate(others) if dim in CHANNELS]
        values = np.moveaxis(values, colors[0], -3) if colors else values[..., None, :, :]
    return np.array(values, np.uint8 if values.dtype == np.uint8 else np.float32, order="C")


def mirrored_orders(
    dims: Sequence[Dims],
    arrays: Sequence[np.ndarray],
    view_axes: np.ndarray | None,
    view_positions: np.ndarray | None,
) -> Orders:
    """How to make the mirror image of a scene's arrays, which `channels_first` gave.

    The camera on the left then stands on the right, or else parallax would change its sign. The
    result is None where there is no such image: the mask belongs to the central view, which in a
    pair or an even grid has no mirror partner, and vectors would have to change their sign.
    """
    orders: list[dict[int, np.ndarray | None]] = []
    for own, array in zip(dims, arrays, strict=True):
        moving, at = VIEW_DIMS.intersection(own), plane_axis(own)
        if "axis" in own or (moving and at is None):
            return None
        leading = [dim for dim in own if dim not in (*PLANE, *INPUT_PLANE, *CHANNELS)]
        if not moving:
            orders.append({} if at is None else {-1: None})
        elif moving == {"s", "t"} and view_axes is not None:
            axis = leading.index("st"[int(np.abs(view_axes[:, 1]).argmax())])
            if array.shape[axis] % 2 == 0:
                return None
            orders.append({-1: None, axis: None})
        elif moving == {"view"} and view_positions is not None:
            is_partner = (view_positions[:, None] == view_positions * [1, -1]).all(axis=-1)
            if not is_partner.any(axis=1).all():
                return None
            orders.append({-1: None, leading.index("view"): is_partner.argmax(axis=1)})
        else:
            return None
    return orders
