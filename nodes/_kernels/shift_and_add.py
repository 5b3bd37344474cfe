"""The mean of shifted views."""

import numpy as np

from lfgraph.nodes._kernels.jit import kernel

F, U = np.float32, np.uint64


@kernel
def shift_and_add(views: np.ndarray, shifts: np.ndarray, frame: np.ndarray, bias: float) -> None:
    """Write the mean of bilinearly shifted views to `frame`, replicating their borders.

    The last axis interleaves x and the three channels. `bias` is added to the mean, so that an
    integer frame is rounded.
    """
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
            frame[y, i] = total[i] / F(count) + F(bias)
