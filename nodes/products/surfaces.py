"""The pixels of each object that lie on its own surface, as a point cloud needs them."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from scipy import ndimage

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.image.depth_values import filled
from lfgraph.image.local_planes import local_planes
from lfgraph.image.oriented_box import box_axes
from lfgraph.image.scaling import resample, shape_within
from lfgraph.nodes._filters.pieces import distance_inside
from lfgraph.nodes.dims import INPUT_PLANE, Array, InputPlane, Positive

ANALYSED_PIXELS = 200_000  # of an object and its surroundings; more add noise, and no shape
FEWEST_POINTS = 16
STEEPENING = 2.5  # at a ball's rim, the last step in depth is 1 + √2 times the one before
FINE_NOISE, COARSE_NOISE = 9, 25  # window sides in pixels; the errors of matching come in patches
NOISE_PEAK = 3  # standard deviations
MIXED_RIM = 3  # pixels on either side of an outline, in which a matcher or a sensor mixes depths
RIM_WINDOW = 4  # pixels; the σ of the planes that continue a surface to its outline
#: Near a round outline, depth goes as the root of the distance from it. So the outer planes fall
#: short by about this many times their lead over the inner ones.
ROUNDING = 2
MOST_TURN = np.pi / 8  # halfway to the box along the diagonal
STEEPEST = 6.0  # pixel widths in depth for each pixel
# Lengths are fractions of the object's width in the picture.
SURROUNDINGS = 0.03, 0.12  # the distances from the mask between which planes are sought
ROUGHEST_PLANE = 0.03
RIM = 0.03  # within which a mask's outline may be wrong
CLUSTER_CELL = 0.02
LARGEST_GAP = 0.25  # in depth, between two parts of one object
# These are fractions of a number of points.
SMALLEST_PLANE = 0.2
SMALLEST_PART = 0.01
MOST_OUTSIDE = 0.005  # on each side of a box
MOST_FLAT = 1 / 3  # of the rim of a round object
LEAST_ON_STEPS = 0.4  # of an outline; its foot lies on the ground, and has none
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


@node(dims=INPUT_PLANE, dtype=np.int32, labels=True)
def surfaces(objects: InputPlane, xyz: Array, *, steepest: Positive = STEEPEST) -> Array:
    """The objects without the background that their masks include, and without flying pixels.

    These are the steps of tabletop segmentation (Rusu 2009): points on the planes around the object
    are removed, and the rest is clustered by Euclidean distance. Flying pixels, which mix an object
    with what lies behind it, would join the clusters, so they are removed first.

    Parameters
    ----------
    objects : ndarray (input_y, input_x), int32
        Each pixel's label; 0 is the background.
    xyz : ndarray (input_y, input_x, coordinate), float32
        Each pixel's place in metres; NaN where it is unknown.
    steepest : float, above 0
        A pixel is flying if it has both a nearer and a farther neighbour at this many times its
        own width. The default is the slope of a surface that is seen at about 10 degrees.

    Returns
    -------
    surfaces : ndarray (input_y, input_x), int32
        Each pixel's label; 0 where it is left out.
    """
    found = np.zeros(objects.shape, np.int32)
    for label, box in enumerate(ndimage.find_objects(objects), 1):
        if box:
            around = with_surroundings(box)
            found[around][_at_any_size(objects[around] == label, xyz[around], steepest)] = label
            if label == 1 and (offset := _misregistration(objects == 1, xyz, steepest)):
                note(
                    f"depth seems to lie about {offset} px beside the picture. If so, sizes and "
                    "clouds are wrong; register the depth to the colour camera first",
                    warning=True,
                )
    return found


def _misregistration(mask: Array, xyz: Array, steepest: float) -> int:
    """By how many pixels the steps in depth miss an object's outline, or 0 if they do not.

    This is chamfer matching: the outline is shifted by up to half its size, to where most of it
    lies on a step. A shift counts if that is much of the outline, and twice as much as without.
    """
    stride = max(1, int(np.sqrt(mask.size / ANALYSED_PIXELS)))
    mask, xyz = mask[::stride, ::stride].astype(np.uint8), xyz[::stride, ::stride]
    is_known, outline = np.isfinite(xyz[..., 2]), mask - cv2.erode(mask, _CROSS)
    if not is_known.any() or outline.sum() < FEWEST_POINTS:
        return 0
    distance = filled(xyz[..., 2], is_known)
    rise = cv2.morphologyEx(distance, cv2.MORPH_GRADIENT, _CROSS)
    is_step = (rise > 2 * steepest * _pixel_angle(xyz) * distance).view(np.uint8)
    left, top, width, height = cv2.boundingRect(outline)
    reach = max(width, height) // 2
    steps = np.pad(cv2.dilate(is_step, None, iterations=2), reach)
    shares = (
        cv2.matchTemplate(
            steps[top : top + height + 2 * reach, left : left + width + 2 * reach],
            outline[top : top + height, left : left + width],
            cv2.TM_CCORR,
        )
        / outline.sum()
    )
    _, best, _, (x, y) = cv2.minMaxLoc(shares)
    is_off = best > max(LEAST_ON_STEPS, 2 * shares[reach, reach])
    return round(stride * np.hypot(x - reach, y - reach)) if is_off else 0


def with_surroundings(box: tuple[slice, ...]) -> tuple[slice, ...]:
    """An object's bounding box, widened to show what lies around it."""
    margin = 2 + round(SURROUNDINGS[1] * max(side.stop - side.start for side in box))
    return tuple(slice(max(side.start - margin, 0), side.stop + margin) for side in box)


def measured(mask: Array, surface: Array, xyz: Array) -> dict[str, Any]:
    """The centre, size and axes of the box around an object's surface; None if it is tiny.

    Noise moves points along their rays, and so widens the box. Each face is therefore moved in past
    a few points, but no farther than the noise reaches in that direction.
    """
    if np.count_nonzero(surface) < FEWEST_POINTS:
        return dict.fromkeys(("center", "size", "axes"))
    step = max(1, int(np.sqrt(mask.size / ANALYSED_PIXELS)))
    if np.count_nonzero(surface[::step, ::step]) >= FEWEST_POINTS:
        mask, surface, xyz = (array[::step, ::step].copy() for array in (mask, surface, xyz))
    noise = max(_noise(xyz[..., 2], surface, side) for side in (FINE_NOISE, COARSE_NOISE))
    points = _to_the_outline(mask, surface, xyz)
    # A partly seen object has boxes that nearly tie, far apart. The new rim may adjust the box of
    # the points as measured, but it may not swap it for another.
    axes, seen, middle = box_axes(points), box_axes(xyz[surface]), points.mean(axis=0, dtype=float)
    thinnest = axes[np.ptp(axes @ points.T, axis=1).argmin()]
    if np.abs(seen @ thinnest).max() < np.cos(MOST_TURN):
        axes = seen
    reach = NOISE_PEAK * noise * np.abs(axes @ middle) / np.linalg.norm(middle)
    quantiles = np.quantile(axes @ points.T, [0, MOST_OUTSIDE, 1 - MOST_OUTSIDE, 1], axis=1)
    low = np.minimum(quantiles[0] + reach, quantiles[1])
    high = np.maximum(quantiles[3] - reach, quantiles[2])
    center, size = (low + high) / 2 @ axes, high - low
    order = np.argsort(-size)
    first, second = (axis * np.sign(axis[np.abs(axis).argmax()]) for axis in axes[order[:2]])
    axes = np.array([first, second, np.cross(first, second)])
    fields = {"center": center, "size": size[order], "axes": axes}
    return {name: values.round(5).tolist() for name, values in fields.items()}


def _to_the_outline(mask: Array, surface: Array, xyz: Array) -> Array:
    """The surface's points (n, 3), with its rim and the flying pixels beside it put in place.

    The rim decides the box. Its rays are as exact as the mask, but its depth is the worst of all,
    being mixed with the background's. So it takes the depth that continues the surface within.
    """
    distance, reach = xyz[..., 2], MIXED_RIM + 1
    is_known = np.isfinite(distance)
    step = STEEPEST * _pixel_angle(xyz) * distance  # the most that a surface recedes in a pixel
    behind = cv2.dilate(np.where(is_known, distance, 0), None, iterations=reach)
    is_flying = (
        mask & ~surface & (distance_inside(~surface) <= reach) & (behind - distance > reach * step)
    )
    inward = distance_inside(surface | is_flying)
    core = surface & (inward > MIXED_RIM)
    rim = (surface | is_flying) & ~core & (distance_inside(~core) <= 2 * reach)
    if not rim.any():
        return xyz[surface]
    inverse = local_planes(1 / distance, core, rim, RIM_WINDOW)  # linear on a plane
    # A plane that was fitted across a gap could lead anywhere, but mixing only moves pixels back.
    nearest = cv2.erode(np.where(surface, distance, np.inf), None, iterations=reach)[rim]
    placed = 1 / np.clip(
        inverse, 1 / (distance + step)[rim], 1 / np.minimum(nearest, distance[rim])
    )
    points = xyz[rim] * (placed / distance[rim])[:, None]
    # A rim that lies farther away is wider. Its depth stays, since a crease can look round too.
    ahead = points.mean(axis=0) / np.linalg.norm(points.mean(axis=0))
    shortfall = _shortfall(distance, surface & (inward > 3 * MIXED_RIM), rim, placed)
    points += shortfall * (points - np.outer(points @ ahead, ahead))
    return np.vstack([xyz[surface & ~rim], points])


def _shortfall(distance: Array, inner: Array, rim: Array, placed: Array) -> float:
    """The fraction by which a rim lies beyond the distances at which planes have `placed` it.

    A round object recedes ever faster, so planes from farther in fall shorter, nearly all around
    it. On flat faces they agree.
    """
    is_reached = rim & (distance_inside(~inner) <= 3 * RIM_WINDOW)
    if not is_reached.any():
        return 0.0
    lead = placed[is_reached[rim]] * local_planes(1 / distance, inner, is_reached, RIM_WINDOW) - 1
    return ROUNDING * float(np.clip(np.quantile(lead, MOST_FLAT), 0, RIM))


def _noise(distance: Array, surface: Array, side: int = FINE_NOISE) -> float:
    """The standard deviation of a surface's distances about their local means, from the MAD."""
    window = np.ones((side, side), np.uint8)
    is_inner = cv2.erode(surface.view(np.uint8), window).view(bool)
    if not is_inner.any():
        return 0.0
    residuals = (distance - cv2.blur(np.where(surface, distance, 0), window.shape))[is_inner]
    return 1.48 * float(np.median(np.abs(residuals - np.median(residuals))))


def _at_any_size(mask: Array, xyz: Array, steepest: float) -> Array:
    """Analyse a sample of a large object, and keep the pixels that lie near the samples kept."""
    shape = shape_within(mask.shape, ANALYSED_PIXELS)
    if shape == mask.shape:
        return _surface(mask, xyz, steepest)
    small = cv2.resize(xyz, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    is_kept = _surface(resample(mask, shape), small, steepest)
    if not is_kept.any():
        return np.zeros_like(mask)
    kept = np.where(is_kept, small[..., 2], np.nan)
    kept = cv2.resize(kept, mask.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return mask & (np.abs(xyz[..., 2] - kept) <= steepest * _pixel_angle(small) * kept)


def _surface(mask: Array, xyz: Array, steepest: float) -> Array:
    is_known = np.isfinite(xyz[..., 2])
    inside, angle = mask & is_known, _pixel_angle(xyz)
    if inside.sum() < FEWEST_POINTS or not angle:
        return np.zeros_like(mask)
    distance = filled(xyz[..., 2], is_known)
    side = max(cv2.boundingRect(mask.view(np.uint8))[2:])
    width = side * angle * float(np.median(distance[inside]))

    outside = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3) / side
    ring = is_known & (outside > SURROUNDINGS[0]) & (outside < SURROUNDINGS[1])
    removals = [_flying(distance, inside, steepest * angle)]
    removals += _on_planes(distance, ring, ROUGHEST_PLANE * width)
    for removed in removals:
        # An object may itself be flat against a wall, or be seen edge on.
        if np.sum(inside & ~removed) >= max(FEWEST_POINTS, inside.sum() / 4):
            inside &= ~removed
    cell = max(CLUSTER_CELL, steepest / side) * width
    is_rim = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3) <= 1 + RIM * side
    inside[inside] = _main_clusters(xyz[inside], is_rim[inside], cell, LARGEST_GAP * width)
    return inside


def _pixel_angle(xyz: Array) -> float:
    """A pixel's width at a distance of 1, or 0 if no two neighbours are known."""
    angles = np.diff(xyz[..., 0] / xyz[..., 2], axis=1)
    angles = angles[np.isfinite(angles)]
    return float(angles.mean()) if angles.size else 0.0


def _flying(distance: Array, inside: Array, slope: float) -> Array:
    """The pixels that lie far from both their nearest and their farthest neighbour.

    A surface that curves away may be steeper, if the step before leads up to it.
    """
    nearest, farthest = cv2.erode(distance, _CROSS), cv2.dilate(distance, _CROSS)
    apart = np.minimum(distance - nearest, farthest - distance)
    before, step = nearest - cv2.erode(nearest, _CROSS), slope * distance
    allowed = np.clip(STEEPENING * before, step, STEEPENING * step)
    return apart > allowed + 2 * _noise(distance, inside)


def _on_planes(distance: Array, ring: Array, roughest: float) -> Iterator[Array]:
    """For each large plane in the ring, such as a table or a wall, the mask of its pixels.

    Planes are found by RANSAC, in the inverse distance, which is linear in a plane's pixels.
    """
    random, inverse = np.random.default_rng(0), 1 / distance
    rows, columns = np.nonzero(ring)
    chosen = random.permutation(len(rows))[:2000]
    pixels = np.column_stack([rows[chosen], columns[chosen], np.ones(len(chosen))])
    values = inverse[rows[chosen], columns[chosen]].astype(float)
    fewest = max(FEWEST_POINTS, SMALLEST_PLANE * len(chosen))
    while len(values) >= fewest:
        triples = random.integers(len(values), size=(200, 3))
        planes = (np.linalg.pinv(pixels[triples]) @ values[triples, None])[..., 0]
        errors = np.minimum(np.abs(planes @ pixels.T - values) / values**2, roughest)
        is_inlier = errors[errors.sum(axis=1).argmin()] < roughest
        if is_inlier.sum() < fewest:
            return
        is_close = is_inlier
        for _ in range(3):  # the foot of a wall is among a floor's first inliers
            plane = np.linalg.lstsq(pixels[is_close], values[is_close])[0]
            residuals = np.abs(pixels @ plane - values)
            scatter = np.median(residuals[is_inlier])
            is_close = is_inlier & (residuals <= 3 * scatter)
        down, across = np.ogrid[: distance.shape[0], : distance.shape[1]]
        error = np.abs(plane[0] * down + plane[1] * across + plane[2] - inverse)
        yield error <= np.clip(5 * scatter, roughest / 10 * inverse**2, roughest * inverse**2)
        pixels, values = pixels[~is_inlier], values[~is_inlier]


def _main_clusters(points: Array, is_rim: Array, cell: float, gap: float) -> Array:
    """Whether each point is in the largest cluster, or in another part of the same object.

    A part lies within `gap` of the others in depth. One that is mostly at the rim could be
    background, so it counts only if it is neither behind nor before them.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    cells = np.clip((points - np.median(points, axis=0)) // cell, -999, 999).astype(int) + 999
    _, first, cell_of = np.unique(
        np.ravel_multi_index(tuple(cells.T), (2000,) * 3), return_index=True, return_inverse=True
    )
    pairs = KDTree(cells[first]).query_pairs(1, p=np.inf, output_type="ndarray")
    touching = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(first),) * 2)
    count, cluster_of = connected_components(touching, directed=False)
    labels, distance = cluster_of[cell_of], points[:, 2]

    shares = np.bincount(labels) / len(labels)
    is_kept = np.arange(count) == shares.argmax()
    for label in np.argsort(-shares)[1 : np.sum(shares >= SMALLEST_PART)]:
        kept, own = distance[is_kept[labels]], distance[labels == label]
        if np.mean(is_rim[labels == label]) < 0.5:
            is_kept[label] = own.min() < kept.max() + gap and own.max() > kept.min() - gap
        else:
            is_kept[label] = kept.min() - cell < np.median(own) < kept.max() + cell
    return is_kept[labels]
