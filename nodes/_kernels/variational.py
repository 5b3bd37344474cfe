"""One pyramid level of the variational flow.

Every plane is flat, with a border of `PAD` pixels and an odd row pitch. A pixel's four
neighbours are then at fixed offsets, and have the other parity. So the red and the black
half of each array are contiguous, and every loop here is a plain vector loop.
Indices are unsigned, which spares Numba its check for negative ones.
"""

import numpy as np

from lfgraph.nodes._kernels.jit import kernel

PAD = 2
F, U = np.float32, np.uint64
EPSILON = F(1e-6)
RELAXATION = F(1.8)
DAMPING = F(0.05)
TILE = 2048  # pixels of one colour that are swept while they are in the cache
LINE = 16  # floats in a cache line; rows and tiles start on one, so that few loads straddle two

# Rows of the linear system, for each pixel.
LEFT, RIGHT, UP, DOWN, GAIN_U, GAIN_V, FORCE_U, FORCE_V, COUPLING = range(9)


@kernel
def refine(
    first: np.ndarray,
    second: np.ndarray,
    flow: np.ndarray,
    inside: np.ndarray,
    shape: tuple[int, int, int],
    smoothness: float,
    warps: int,
    sweeps: int,
) -> None:
    """Improve `flow` (2, pixel) in place. `shape` is (height, width, pitch)."""
    pitch, pixels = shape[2], inside.size
    blend, residual = np.empty_like(first), np.empty_like(first)
    tensor = np.zeros((5, pixels), F)
    edges = np.zeros((2, pixels), F)
    half = (pixels // 2 // LINE + 1) * LINE
    system, step = np.zeros((2, 9, half), F), np.zeros((2, 2, half), F)
    for _ in range(warps):
        _warp(first, second, flow, shape, blend, residual)
        _data_term(blend, residual, inside, pitch, tensor)
        _edge_weights(flow, inside, pitch, F(smoothness), edges)
        for color in range(2):
            _assemble(tensor, edges, flow, pitch, F(smoothness), color, system[color])
        step[:] = 0
        _relax(system, step, pitch, sweeps)
        for axis in range(2):
            for k in range(pixels // 2):
                flow[axis, 2 * k] += step[0, axis, k]
                flow[axis, 2 * k + 1] += step[1, axis, k]


@kernel
def _warp(
    first: np.ndarray,
    second: np.ndarray,
    flow: np.ndarray,
    shape: tuple[int, int, int],
    blend: np.ndarray,
    residual: np.ndarray,
) -> None:
    """Warp `second` by the flow. Pixels that leave the picture get a residual of 0."""
    height, width, pitch = shape
    at = np.empty(pitch, np.uint32)
    weights = np.empty((3, pitch), F)
    for row in range(height + 2 * PAD):
        y = min(max(row - PAD, 0), height - 1)
        for column in range(pitch):
            x = min(max(column - PAD, 0), width - 1)
            i = U((y + PAD) * pitch + x + PAD)
            to_x, to_y = F(x) + flow[0, i], F(y) + flow[1, i]
            near_x = min(max(to_x, F(0)), F(width - 1))
            near_y = min(max(to_y, F(0)), F(height - 1))
            left, top = np.int32(near_x), np.int32(near_y)
            at[column] = (top + PAD) * pitch + left + PAD
            weights[0, column], weights[1, column] = near_x - F(left), near_y - F(top)
            weights[2, column] = F(near_x == to_x) * F(near_y == to_y)
        for plane in range(len(first)):
            for column in range(pitch):
                i, j = U(row * pitch + column), U(at[column])
                across, down = weights[0, column], weights[1, column]
                a, b = second[plane, j], second[plane, j + U(1)]
                c, d = second[plane, j + U(pitch)], second[plane, j + U(pitch + 1)]
                upper, lower = a + across * (b - a), c + across * (d - c)
                change = (upper + down * (lower - upper) - first[plane, i]) * weights[2, column]
                residual[plane, i] = change
                blend[plane, i] = first[plane, i] + F(0.6) * change


@kernel
def _data_term(
    blend: np.ndarray, residual: np.ndarray, inside: np.ndarray, pitch: int, tensor: np.ndarray
) -> None:
    """The robustly weighted products xx, yy, xy, xt and yt, averaged over the planes."""
    one, two, up, far = U(1), U(2), U(pitch), U(2 * pitch)
    share, end = F(0.5 / len(blend)), inside.size - PAD * pitch
    for start in range(PAD * pitch, end, TILE):
        stop = min(start + TILE, end)
        tensor[:, start:stop] = 0
        for plane in range(len(blend)):
            b, r = blend[plane], residual[plane]
            for i in range(U(start), U(stop)):
                dx = (b[i - two] - b[i + two] + F(8) * (b[i + one] - b[i - one])) * F(1 / 12)
                dy = (b[i - far] - b[i + far] + F(8) * (b[i + up] - b[i - up])) * F(1 / 12)
                weight = inside[i] * share / np.sqrt(r[i] * r[i] + EPSILON)
                tensor[0, i] += weight * dx * dx
                tensor[1, i] += weight * dy * dy
                tensor[2, i] += weight * dx * dy
                tensor[3, i] += weight * dx * r[i]
                tensor[4, i] += weight * dy * r[i]


@kernel
def _edge_weights(
    flow: np.ndarray, inside: np.ndarray, pitch: int, smoothness: float, edges: np.ndarray
) -> None:
    """The smoothness weights between each pixel and its right and lower neighbours."""
    u, v, one, up = flow[0], flow[1], U(1), U(pitch)
    for i in range(U(PAD * pitch), U(inside.size - PAD * pitch)):
        right, below = inside[i] * inside[i + one], inside[i] * inside[i + up]
        ux, vx, uy, vy = u[i + one] - u[i], v[i + one] - v[i], u[i + up] - u[i], v[i + up] - v[i]
        gradient = right * (ux * ux + vx * vx) + below * (uy * uy + vy * vy)
        weight = F(0.5) * smoothness / np.sqrt(gradient + EPSILON)
        edges[0, i], edges[1, i] = right * weight, below * weight


@kernel
def _assemble(
    tensor: np.ndarray,
    edges: np.ndarray,
    flow: np.ndarray,
    pitch: int,
    smoothness: float,
    color: int,
    system: np.ndarray,
) -> None:
    """The equations for the flow's increment, at the pixels of one colour."""
    u, v, one, up = flow[0], flow[1], U(1), U(pitch)
    for k in range(U(pitch), U(u.size // 2 - pitch)):
        i = U(2) * k + U(color)
        left, right, above, below = edges[0, i - one], edges[0, i], edges[1, i - up], edges[1, i]
        diagonal = left + right + above + below + DAMPING * smoothness
        pull_u = left * (u[i - one] - u[i]) + right * (u[i + one] - u[i])
        pull_u += above * (u[i - up] - u[i]) + below * (u[i + up] - u[i])
        pull_v = left * (v[i - one] - v[i]) + right * (v[i + one] - v[i])
        pull_v += above * (v[i - up] - v[i]) + below * (v[i + up] - v[i])
        system[LEFT, k], system[RIGHT, k] = left, right
        system[UP, k], system[DOWN, k] = above, below
        system[GAIN_U, k] = RELAXATION / (tensor[0, i] + diagonal)
        system[GAIN_V, k] = RELAXATION / (tensor[1, i] + diagonal)
        system[FORCE_U, k], system[FORCE_V, k] = pull_u - tensor[3, i], pull_v - tensor[4, i]
        system[COUPLING, k] = tensor[2, i]


@kernel
def _relax(system: np.ndarray, step: np.ndarray, pitch: int, sweeps: int) -> None:
    """Red-black successive over-relaxation (SOR), with temporal tiling.

    All sweeps pass over one tile while it is in the cache, each a row behind the previous one. The
    result equals that of whole sweeps.
    """
    lag, end = pitch // 2 + 1, step.shape[2] - 1 - pitch
    behind = (lag // LINE + 1) * LINE
    for tile in range(0, end + 2 * sweeps * behind, TILE):
        for half in range(2 * sweeps):
            start, color = tile - half * behind, half % 2
            stop, start = min(start + TILE, end), max(start, pitch)
            if start < stop:
                _sweep(system[color], step[color], step[1 - color], color, lag, start, stop)


@kernel
def _sweep(
    s: np.ndarray, own: np.ndarray, other: np.ndarray, color: int, lag: int, start: int, stop: int
) -> None:
    for k in range(U(start), U(stop)):
        right = k + U(color)
        left, up, down = right - U(1), right - U(lag), right + U(lag - 1)
        sum_u = s[FORCE_U, k] + s[LEFT, k] * other[0, left] + s[RIGHT, k] * other[0, right]
        sum_u += s[UP, k] * other[0, up] + s[DOWN, k] * other[0, down]
        sum_v = s[FORCE_V, k] + s[LEFT, k] * other[1, left] + s[RIGHT, k] * other[1, right]
        sum_v += s[UP, k] * other[1, up] + s[DOWN, k] * other[1, down]
        du = (F(1) - RELAXATION) * own[0, k] + s[GAIN_U, k] * (sum_u - s[COUPLING, k] * own[1, k])
        own[1, k] = (F(1) - RELAXATION) * own[1, k] + s[GAIN_V, k] * (sum_v - s[COUPLING, k] * du)
        own[0, k] = du
