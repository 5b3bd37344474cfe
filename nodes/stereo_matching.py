"""Dense disparity from a stereo pair that need not be rectified."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.image import view_order
from lfgraph.image.depth_values import filled
from lfgraph.image.flow import dis_flows
from lfgraph.image.scaling import border_band, eight_bit
from lfgraph.nodes._filters.smoothing import weighted_domain_transform
from lfgraph.nodes.dims import GRID, Array, Shape
from lfgraph.nodes.view_geometry import Order
from lfgraph.scenes.frames import Frames

LEAST_MATCHES = 12
LEAST_SPREAD = 0.6  # px; matches on one plane scatter less than this
BLOCK = 3
FEWEST_LEVELS = 48


@node(dims=("eye", "y", "x", "channel"), dtype=np.uint8, sizes={"eye": 2})
def stereo_pair(input_pair: Frames, shape: Shape) -> Array:
    """The left and the right picture at working size.

    Parameters
    ----------
    input_pair : Frames (2, y, x, channel)
        The left and right pictures, with the sizes and values of their files.
    shape : (int, int)
        The working height and width, in pixels.

    Returns
    -------
    stereo_pair : ndarray (eye, y, x, channel), uint8
        The left and right pictures, in RGB from 0 to 255.
    """
    return eight_bit(input_pair, shape)


@node(dims=GRID, dtype=np.uint8, name="view_grid", sizes={"s": 1, "t": 2})
def pair_grid(stereo_pair: Array) -> Array:
    """A stereo pair as a grid of 1x2 views.

    Parameters
    ----------
    stereo_pair : ndarray (eye, y, x, channel), uint8
        The left and right pictures, in RGB from 0 to 255.

    Returns
    -------
    view_grid : ndarray (s, t, y, x, channel), uint8
        RGB from 0 to 255, at working size.
    """
    return stereo_pair[None]


@node(dims=("index", "axis"), dtype=np.int8, name="view_axes", sizes={"index": 2, "axis": 2})
def pair_axes(
    stereo_pair: Array, input_order: str | None = None, *, order: Order = "auto"
) -> Array:
    """The order of a pair's eyes: whether the second camera is to the right of the first.

    Parameters
    ----------
    stereo_pair : ndarray (eye, y, x, channel), uint8
        The left and right pictures, in RGB from 0 to 255.
    input_order : str, optional
        The order that the files state, or that was estimated for their folder.
    order : str
        "+y+x" says that the left eye comes first, and "+y-x" that the eyes are swapped.

    Returns
    -------
    view_axes : ndarray (index, axis), int8
        The camera's step in (y, x) as each index grows: -1, 0 or 1.
    """
    if order.endswith("x"):
        return view_order.axes_of(order)
    if order != "auto":
        note(f"view_axes.order={order} is ignored, as a pair's eyes lie along x", warning=True)
    evidence = view_order.eye_evidence(stereo_pair)
    if input_order:
        axes = view_order.axes_of(input_order)
        if axes[1, 1] * evidence < view_order.PLAINLY_SWAPPED:
            other = view_order.RIGHT_FIRST if axes[1, 1] > 0 else view_order.LEFT_FIRST
            note(f"the eyes seem swapped (if so, set view_axes.order={other})", warning=True)
        return axes
    if evidence >= view_order.SWAPPED:
        return view_order.axes_of(view_order.LEFT_FIRST)
    note(
        "the eyes seem swapped, so the first picture is taken for the right one "
        f"(if not, set view_axes.order={view_order.LEFT_FIRST})",
        warning=True,
    )
    return view_order.axes_of(view_order.RIGHT_FIRST)


@node(dims=("search",), sizes={"search": 5})
def stereo_search(stereo_pair: Array) -> Array:
    """Estimate the disparity range and the vertical misalignment from matched corners.

    The result is the least and the greatest disparity, followed by (a, b, c) of the right picture's
    vertical offset a*x + b*y + c. If the pair has no parallax, the two disparities are equal.

    Parameters
    ----------
    stereo_pair : ndarray (eye, y, x, channel), uint8
        The left and right pictures, in RGB from 0 to 255.

    Returns
    -------
    stereo_search : ndarray (search), float32
        The range of disparity and the plane of vertical offset, in pixels.
    """
    left, right = _matched_points(stereo_pair)
    if len(left) < LEAST_MATCHES:
        note("the two pictures have too little in common; only colour is used", warning=True)
        return np.zeros(5)
    drop, place = right[:, 1] - left[:, 1], np.column_stack([right, np.ones(len(right))])
    plane = np.array([0, 0, np.median(drop)])
    for tolerance in (4, 2, 1):
        agree = np.abs(place @ plane - drop) <= tolerance
        if agree.sum() < LEAST_MATCHES:
            note("the two pictures are not a stereo pair; only colour is used", warning=True)
            return np.zeros(5)
        plane = np.linalg.lstsq(place[agree], drop[agree])[0]

    disparities = np.sort((left - right)[agree, 0])
    # False matches are isolated, so keep the disparities that have others near them.
    gap = max(1, 0.1 * np.ptp(np.quantile(disparities, [0.05, 0.95])))
    neighbors = np.searchsorted(disparities, disparities + gap) - np.searchsorted(
        disparities, disparities - gap
    )
    disparities = disparities[neighbors >= min(4, neighbors.max())]
    if not _shows_parallax(disparities, (place @ plane - drop)[agree]):
        # All corners may lie on a textured wall, and none on a smooth object in front of it.
        disparities, drops = _dense_matches(stereo_pair, np.median(disparities), plane)
        if not _shows_parallax(disparities, drops, 2):
            note("the two pictures show no parallax; only colour is used", warning=True)
            return np.array([np.median(disparities)] * 2 + [*plane])
    margin = 0.15 * np.ptp(disparities) + 2
    low, high = disparities.min() - margin, disparities.max() + margin
    note(f"disparity is searched from {low:.0f} to {high:.0f} px, {np.median(drop):.1f} px lower")
    return np.array([low, high, *plane])


def _shows_parallax(disparities: Array, drops: Array, caution: float = 1) -> bool:
    """Whether matches scatter more along x than along y, which noise alone would not cause."""
    across, down = (np.ptp(np.quantile(values, [0.01, 0.99])) for values in (disparities, drops))
    return bool(across >= caution * max(LEAST_SPREAD, 1.5 * down))


def _dense_matches(pair: Array, disparity: float, plane: Array) -> tuple[Array, Array]:
    """Disparities and vertical errors by optical flow, where both pictures overlap."""
    slope_x, slope_y, drop = plane
    level = np.array([[1, 0, -disparity], [slope_x, 1 + slope_y, drop - slope_x * disparity]])
    (flow,) = dis_flows([(pair[0], _resampled(pair[1], level, 1, 0))])
    shape = flow.shape[:2]
    flow = flow[~border_band(shape, 0.1) & in_sight(np.full(shape, disparity))]
    if not len(flow):
        return np.array([disparity]), np.zeros(1)
    return disparity - flow[:, 0], flow[:, 1]


def _matched_points(pair: Array) -> tuple[Array, Array]:
    """Matching (x, y) in each picture, from ORB descriptors refined by Lucas-Kanade."""
    greys = [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in pair]
    detector = cv2.ORB_create(2500, nlevels=1, edgeThreshold=10, patchSize=21, fastThreshold=4)
    found = []
    for grey in greys:
        corners = cv2.goodFeaturesToTrack(grey, 1500, 0.002, max(grey.shape) / 130)
        points = [] if corners is None else corners.reshape(-1, 2).tolist()
        found.append(detector.compute(grey, [cv2.KeyPoint(x, y, 21, 0) for x, y in points]))
    if any(descriptors is None for _, descriptors in found):
        return np.empty((0, 2)), np.empty((0, 2))
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(found[0][1], found[1][1])
    left = np.array([found[0][0][match.queryIdx].pt for match in matches], np.float32)
    guess = np.array([found[1][0][match.trainIdx].pt for match in matches], np.float32)
    right, tracked, _ = cv2.calcOpticalFlowPyrLK(
        *greys, left, guess.copy(), winSize=(11, 11), maxLevel=0, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    right = right.reshape(-1, 2)
    close = np.array([match.distance < 48 for match in matches])
    good = close & (tracked.ravel() == 1) & (np.abs(right - guess).max(axis=1) < 2)
    return left[good], right[good]


@node(name="coarse_disparity")
def disparity_from_pair(
    stereo_pair: Array, stereo_search: Array, view_axes: Array | None = None
) -> Array:
    """The disparity of a pair's first picture, by semi-global matching.

    Occluded pixels take the smaller disparity of their neighbours. Pixels that fall outside the
    right picture are filled from regions of similar colour.

    Parameters
    ----------
    stereo_pair : ndarray (eye, y, x, channel), uint8
        The left and right pictures, in RGB from 0 to 255.
    stereo_search : ndarray (search), float32
        The range of disparity and the plane of vertical offset, in pixels.
    view_axes : ndarray (index, axis), int8, optional
        The camera's steps, which show whether the eyes are swapped.

    Returns
    -------
    coarse_disparity : ndarray (y, x), float32
        Working-size pixels per view step; near is positive.
    """
    left, right = stereo_pair
    height, width = left.shape[:2]
    low, high, slope_x, slope_y, drop = stereo_search
    # Mirroring both pictures turns a swapped pair into a normal one.
    if view_axes is not None and view_axes[1, 1] < 0:
        mirrored = np.array([-high, -low, -slope_x, slope_y, drop + slope_x * (width - 1)])
        return disparity_from_pair(stereo_pair[:, :, ::-1].copy(), mirrored)[:, ::-1].copy()
    if low == high:
        return np.full((height, width), low)
    # Shift the right picture by `low`, so that the search starts at 0 even if `low` is negative.
    # Stretch the rows if the baseline is short, or the disparity would have only a few levels.
    stretch = int(np.clip(FEWEST_LEVELS // (high - low), 1, 3))
    low, count = np.floor(low), 16 * int(np.ceil(stretch * (high - low + 1) / 16))
    level = np.array([[1, 0, -low], [slope_x, 1 + slope_y, drop - slope_x * low]])
    one, other = (
        _resampled(left, np.eye(2, 3), stretch, count),
        _resampled(right, level, stretch, count),
    )
    found = _matched(one, other, count)[:, count:-count]
    back = _matched(other[:, ::-1], one[:, ::-1], count)[:, ::-1]
    columns = np.arange(count, found.shape[1] + count)
    returned = np.take_along_axis(back, np.rint(columns - found).astype(int), axis=1)
    known = ((found > 0) & (np.abs(returned - found) <= 1))[:, ::stretch]
    found = found[:, ::stretch] / stretch + low
    known &= (found < high) & in_sight(found)
    known &= cv2.blur(known.astype(np.float32), (7, 7)) > 0.4  # drop isolated matches
    if not known.any():
        note("no pixel of the pair could be matched; only colour is used", warning=True)
        return np.full((height, width), low)

    disparity = filled_from_behind(found, known)
    unseen = ~known & ~in_sight(disparity, 2 * BLOCK)
    spread = weighted_domain_transform(disparity, known, left, width / 8, 100)
    disparity = cv2.medianBlur(np.where(unseen, spread, disparity), 5)
    if stretch > 1:  # matching noise is large relative to so short a range
        disparity = weighted_domain_transform(disparity, known, left, stretch * width / 100, 400)
    return disparity


def _resampled(picture: Array, to_source: Array, stretch: int, margin: int) -> Array:
    """A warped picture with margins, since the matcher skips as many columns as it searches."""
    transform = to_source @ [[1 / stretch, 0, -margin / stretch], [0, 1, 0], [0, 0, 1]]
    size = (stretch * picture.shape[1] + 2 * margin, picture.shape[0])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, transform, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _matched(one: Array, other: Array, count: int) -> Array:
    """Semi-global matching: disparities from 0 to `count`, and -1 where no match is reliable."""
    matcher = cv2.StereoSGBM_create(
        numDisparities=count,
        blockSize=BLOCK,
        P1=8 * 3 * BLOCK**2,
        P2=32 * 3 * BLOCK**2,
        uniquenessRatio=10,
        speckleWindowSize=one.size // 4000,
        speckleRange=1,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    return matcher.compute(one, other).astype(np.float32) / 16


def in_sight(disparity: Array, margin: int = BLOCK) -> Array:
    """The mask of pixels whose match lies inside the right picture."""
    partner = np.arange(disparity.shape[1]) - disparity
    return (partner >= margin) & (partner < disparity.shape[1] - margin)


def filled_from_behind(disparity: Array, known: Array) -> Array:
    """Fill each unknown pixel with the smaller of the known disparities to its left and right."""
    columns, last = np.arange(disparity.shape[1]), disparity.shape[1] - 1
    before = np.maximum.accumulate(np.where(known, columns, 0), axis=1)
    after = np.minimum.accumulate(np.where(known, columns, last)[:, ::-1], axis=1)[:, ::-1]
    marked = np.where(known, disparity, np.inf)
    behind = np.minimum(*(np.take_along_axis(marked, side, axis=1) for side in (before, after)))
    return filled(behind, np.isfinite(behind)).astype(np.float32)
