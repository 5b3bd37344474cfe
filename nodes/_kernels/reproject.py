"""Forward warping of a map to another camera, given each pixel's disparity."""

import numpy as np

from lfgraph.nodes._kernels.jit import kernel

UNSEEN = np.float32(-1e9)


@kernel
def reproject(disparity: np.ndarray, down: float, across: float) -> np.ndarray:
    """For each pixel of the other view, the (x, y) of the central view that it shows.

    A z-buffer keeps the nearest surface. Disocclusions are filled from the farther of the surfaces
    on their two sides, along the direction of parallax.
    """
    height, width = disparity.shape
    seen = np.full((height, width), UNSEEN, np.float32)
    for y in range(height):
        for x in range(width):
            own = disparity[y, x]
            row, column = y - own * down, x - own * across
            # Splat onto all adjacent pixels, so that slanted surfaces have no cracks.
            for v in range(max(int(np.floor(row)), 0), min(int(np.ceil(row)) + 1, height)):
                for u in range(max(int(np.floor(column)), 0), min(int(np.ceil(column)) + 1, width)):
                    seen[v, u] = max(seen[v, u], own)

    sources = np.empty((height, width, 2), np.float32)
    longer = max(abs(down), abs(across), 1e-6)
    for y in range(height):
        for x in range(width):
            row, column, own = y, x, seen[y, x]
            if own == UNSEEN:
                for sign in (-1.0, 1.0):
                    for steps in range(1, max(height, width)):
                        v = y + round(sign * steps * down / longer)
                        u = x + round(sign * steps * across / longer)
                        if not (0 <= v < height and 0 <= u < width):
                            break
                        if seen[v, u] != UNSEEN:
                            if own == UNSEEN or seen[v, u] < own:
                                row, column, own = v, u, seen[v, u]
                            break
                if own == UNSEEN:
                    own = disparity[y, x]
            sources[y, x, 0], sources[y, x, 1] = column + own * across, row + own * down
    return sources
