"""The matting Laplacian (Levin et al. 2008) on the unknown pixels, and conjugate gradients on it.

Planes are flat and padded, with `width` pixels a row. The unknown pixels are covered by runs of
`RUN` pixels, which begin at `starts`. Each pixel has a row of the matrix as a 5x5 stencil, and the
stencils of a run lie side by side, so that the product with a vector compiles to SIMD.
"""

import numpy as np

from lfgraph.nodes._kernels.jit import kernel
from lfgraph.nodes.dims import Array

RUN = 16
CENTER = 12  # of the 25 entries of a stencil


@kernel
def window_models(colors: Array, centers: Array, width: int, epsilon: float) -> Array:
    """Each 3x3 window's mean colour, and the upper triangle of (covariance + epsilon / 9)^-1."""
    models = np.empty((len(centers), 9), np.float32)
    for k in range(len(centers)):
        r = g = b = rr = rg = rb = gg = gb = bb = 0.0
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                j = np.uint64(centers[k] + dy * width + dx)
                x, y, z = float(colors[j, 0]), float(colors[j, 1]), float(colors[j, 2])
                r, g, b = r + x, g + y, b + z
                rr, rg, rb = rr + x * x, rg + x * y, rb + x * z
                gg, gb, bb = gg + y * y, gb + y * z, bb + z * z
        r, g, b = r / 9, g / 9, b / 9
        rr, gg, bb = (
            (rr + epsilon) / 9 - r * r,
            (gg + epsilon) / 9 - g * g,
            (bb + epsilon) / 9 - b * b,
        )
        rg, rb, gb = rg / 9 - r * g, rb / 9 - r * b, gb / 9 - g * b
        c0, c1, c2 = gg * bb - gb * gb, rb * gb - rg * bb, rg * gb - rb * gg
        scale = 1 / (rr * c0 + rg * c1 + rb * c2)
        models[k, 0], models[k, 1], models[k, 2] = r, g, b
        models[k, 3], models[k, 4], models[k, 5] = c0 * scale, c1 * scale, c2 * scale
        models[k, 6] = (rr * bb - rb * rb) * scale
        models[k, 7] = (rg * rb - rr * gb) * scale
        models[k, 8] = (rr * gg - rg * rg) * scale
    return models


@kernel
def stencils(
    colors: Array, unknown: Array, starts: Array, models: Array, model_at: Array, width: int
) -> Array:
    """The Laplacian's rows (Eq. 12), with dims (run, 25 * RUN). A known pixel has zeros.

    `model_at` has the index into `models` of the window around each pixel, or -1 if there is none.
    """
    rows = np.zeros((len(starts), 25 * RUN), np.float32)
    for run in range(len(starts)):
        for lane in range(RUN):
            i = starts[run] + lane
            if not unknown[i]:
                continue
            for wy in range(3):
                for wx in range(3):
                    center = i + (wy - 1) * width + wx - 1
                    if model_at[center] < 0:
                        continue
                    m = models[model_at[center]]
                    x, y, z = colors[i, 0] - m[0], colors[i, 1] - m[1], colors[i, 2] - m[2]
                    u = m[3] * x + m[4] * y + m[5] * z
                    v = m[4] * x + m[6] * y + m[7] * z
                    w = m[5] * x + m[7] * y + m[8] * z
                    r, g, b = m[0], m[1], m[2]
                    for dy in range(3):
                        for dx in range(3):
                            j = np.uint64(center + (dy - 1) * width + dx - 1)
                            affinity = (
                                np.float32(1)
                                + u * (colors[j, 0] - r)
                                + v * (colors[j, 1] - g)
                                + w * (colors[j, 2] - b)
                            )
                            entry = np.uint64((5 * (wy + dy) + wx + dx) * RUN + lane)
                            rows[run, entry] -= affinity * np.float32(1 / 9)
            total = np.float32(0)  # each row sums to zero, which rounding must not spoil
            for k in range(25):
                total += rows[run, k * RUN + lane]
            rows[run, CENTER * RUN + lane] -= total
    return rows


@kernel
def _multiply(rows: Array, starts: Array, width: int, plane: Array, out: Array) -> None:
    one, run_length = np.uint64(1), np.uint64(RUN)
    for run in range(len(starts)):
        row, first = rows[run], np.uint64(run * RUN)
        corner = np.uint64(starts[run] - 2 * width - 2)
        for lane in range(np.uint64(out.size // len(starts))):
            total, entry = np.float32(0), np.uint64(lane)
            for dy in range(5):
                j = corner + np.uint64(dy * width) + np.uint64(lane)
                for _ in range(5):
                    total += row[entry] * plane[j]
                    entry += run_length
                    j += one
            out[first + np.uint64(lane)] = total


@kernel
def conjugate_gradients(
    rows: Array, starts: Array, width: int, right: Array, inverse: Array, alpha: Array, steps: int
) -> Array:
    """The change to `alpha` that solves the rows for `right`, with a Jacobi preconditioner.

    `right`, the `inverse` of the diagonal and the result have a value for each pixel of each run.
    """
    product, change = np.zeros_like(right), np.zeros_like(right)
    residual, direction, plane = np.zeros_like(right), np.zeros_like(right), np.zeros_like(alpha)
    _multiply(rows, starts, width, alpha, product)
    energy, momentum = np.float32(0), np.float32(0)
    for i in range(len(right)):
        residual[i] = right[i] - product[i]
        energy += residual[i] * residual[i] * inverse[i]
    for _ in range(steps):
        if energy < 1e-12:
            break
        for i in range(len(right)):
            direction[i] = residual[i] * inverse[i] + momentum * direction[i]
        for run in range(len(starts)):
            to, source = np.uint64(starts[run]), np.uint64(run * RUN)
            for lane in range(RUN):
                plane[to + np.uint64(lane)] = direction[source + np.uint64(lane)]
        _multiply(rows, starts, width, plane, product)
        curvature = np.float32(0)
        for i in range(len(right)):
            curvature += direction[i] * product[i]
        length, previous, energy = energy / curvature, energy, np.float32(0)
        for i in range(len(right)):
            change[i] += length * direction[i]
            residual[i] -= length * product[i]
            energy += residual[i] * residual[i] * inverse[i]
        momentum = energy / previous
    return change
