"""The oriented bounding box of the visible surface of an object."""

import numpy as np

MOST_POINTS = 20_000
STARTS, KEPT, ROUNDS, TRIES = 1500, 32, 12, 30  # rotations in the search, and in each refinement


def box_axes(points: np.ndarray) -> np.ndarray:
    """The axes, as rows, of the box around points (n, 3) whose sides have the least sum.

    Principal axes would lean towards the faces that show the most pixels. The least volume, which
    libraries offer, is ambiguous for a box of which two faces are seen: the box along their
    diagonal has the same. The rotation is found by a random search with a fixed seed.
    """
    from scipy.spatial import ConvexHull
    from scipy.spatial.transform import Rotation

    random = np.random.default_rng(0)
    sample = points[random.choice(len(points), min(len(points), MOST_POINTS), replace=False)]
    sample = sample - sample.mean(axis=0, dtype=float)
    corners = sample[ConvexHull(sample, qhull_options="QJ").vertices]  # QJ allows a flat object
    corners = corners[np.unique((random.normal(size=(1000, 3)) @ corners.T).argmax(axis=1))]

    def lengths(rotations: np.ndarray) -> np.ndarray:
        return np.ptp(rotations @ corners.T, axis=-1).sum(axis=-1)

    starts = Rotation.from_quat(random.normal(size=(STARTS, 4))).as_matrix()
    best = starts[np.argsort(lengths(starts))[:KEPT]]
    for angle in np.geomspace(0.1, 0.001, ROUNDS):
        turns = Rotation.from_rotvec([(0, 0, 0), *random.normal(0, angle, (TRIES, 3))])
        tried = turns.as_matrix() @ best[:, None]
        best = tried[np.arange(KEPT), lengths(tried).argmin(axis=1)]
    return best[lengths(best).argmin()]
