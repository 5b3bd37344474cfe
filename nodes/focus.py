"""Focal stacks: alignment, a focus measure, the all-in-focus picture and depth from focus."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.image import alignment
from lfgraph.image.scaling import eight_bit, resize
from lfgraph.nodes._filters.smoothing import domain_transform
from lfgraph.nodes.dims import (
    INPUT_PICTURE,
    PICTURE,
    STACK,
    Array,
    Positive,
    Rgb,
    RgbStack,
    Shape,
)
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.scene import Scene

PER_SLICE = ("focus", "y", "x")
QUANTIZATION = 0.5  # the energy that rounding to 8 bits gives a smooth patch
ROUNDING = 0.1  # the same, in the finer detail that `focus_gain` measures
HALF_VOTE = 0.3  # the `focus_gain` at which a pixel's vote counts half
LEAST_DEFOCUS = 0.25
_AFFINE = {"affine_row": 2, "affine_column": 3}


def _count_slices(scene: Scene) -> dict[str, int]:
    return {"focus": len(scene.frames["focal_stack"])}


@node(dims=STACK, dtype=np.uint8, name="focal_stack", sizes=_count_slices)
def supplied_stack(input_stack: Frames, shape: Shape) -> Array:
    """The scene's focal slices at working size, in 8-bit RGB.

    Parameters
    ----------
    input_stack : Frames (focus, y, x, channel)
        The scene's slices, with the sizes and values of their files.
    shape : (int, int)
        The working height and width, in pixels.

    Returns
    -------
    focal_stack : ndarray (focus, y, x, channel), uint8
        The slices, in RGB from 0 to 255.
    """
    return eight_bit(input_stack, shape)


@node(dims=("focus", "affine_row", "affine_column"), dtype=np.float64, sizes=_AFFINE)
def slice_alignment(working_stack: RgbStack, input_picture: Frames | None = None) -> Array:
    """The similarity transform of each slice, due to focus breathing or a macro rail.

    The reference is the scene's picture, or else the middle slice. If the slices move far, the one
    with the narrowest field of view is used.

    Parameters
    ----------
    working_stack : ndarray (focus, y, x, channel), uint8
        The slices as they were supplied, in RGB from 0 to 255.
    input_picture : Frames (1, y, x, channel), optional
        The scene's picture, with the size and values of its file.

    Returns
    -------
    slice_alignment : ndarray (focus, affine_row, affine_column), float64
        From (x, y, 1) in the reference to (x, y) in each slice, in fractions of width and height.
    """
    greys = working_stack[..., 1]
    transforms = alignment.stack_transforms(greys)
    if move := alignment.largest_move(transforms):
        note(f"the slices move by up to {move:.1%} of the picture's side, and were aligned")
        if input_picture is not None:
            picture = eight_bit(input_picture, greys.shape[1:])[0, ..., 1]
            return alignment.referred_to(picture, greys, transforms)
    return transforms


@node(dims=STACK, dtype=np.uint8, name="focal_stack")
def aligned_stack(working_stack: RgbStack, slice_alignment: Array) -> Array:
    """The scene's focal slices, registered to one another.

    Parameters
    ----------
    working_stack : ndarray (focus, y, x, channel), uint8
        The slices as they were supplied, in RGB from 0 to 255.
    slice_alignment : ndarray (focus, affine_row, affine_column), float64
        From (x, y, 1) in the reference to (x, y) in each slice, in fractions of width and height.

    Returns
    -------
    focal_stack : ndarray (focus, y, x, channel), uint8
        The slices, in RGB from 0 to 255.
    """
    return np.array(list(map(alignment.aligned, working_stack, slice_alignment)))


@node(dims=(), dtype=bool)
def far_first(input_stack: Frames | None = None, input_far_first: bool | None = None) -> bool:
    """Whether the slices are known to run from far to near, as refocused ones do.

    Parameters
    ----------
    input_stack : Frames (focus, y, x, channel), optional
        The scene's slices, with the sizes and values of their files.
    input_far_first : bool, optional
        True if the files say that the slices run from far to near.

    Returns
    -------
    far_first : ndarray (), bool
        Whether the slices are known to run from far to near.
    """
    return input_stack is None or bool(input_far_first)


@node(dims=PER_SLICE)
def sharpness(focal_stack: RgbStack, *, radius: Positive = 2.0) -> Array:
    """The focus measure of each slice: the energy of its Laplacian, in a Gaussian window.

    Parameters
    ----------
    focal_stack : ndarray (focus, y, x, channel), uint8
        The slices, in RGB from 0 to 255.
    radius : float, above 0
        The σ over which the energy is pooled, in pixels.

    Returns
    -------
    sharpness : ndarray (focus, y, x), float32
        The energy of fine detail, in squared grey levels.
    """
    energies = np.empty(focal_stack.shape[:3], np.float32)
    for energy, frame in zip(energies, focal_stack, strict=True):
        detail = cv2.Laplacian(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), cv2.CV_32F)
        cv2.GaussianBlur(detail * detail, (0, 0), radius, dst=energy)
    return energies


@node(dims=(), name="defocus")
def defocus_of_views(parallax: Array) -> Array:
    """The `defocus` of a stack refocused from views, which is taken to be their parallax.

    Parameters
    ----------
    parallax : ndarray (), float32
        The spread of disparity in pixels per view step; 0 if there is none.

    Returns
    -------
    defocus : ndarray (), float32
        How much the focus differs from place to place; 0 if it does not.
    """
    return parallax


@node(dims=(), name="defocus", only_with="input_stack")
def defocus_of_stack(sharpness: Array) -> float:
    """How much the best-focused slice varies across the picture; 0 if within the noise.

    Parameters
    ----------
    sharpness : ndarray (focus, y, x), float32
        The energy of fine detail, in squared grey levels.

    Returns
    -------
    defocus : ndarray (), float32
        How much the focus differs from place to place; 0 if it does not.
    """
    blocks = np.log([resize(energy, (8, 8)) + QUANTIZATION for energy in sharpness])
    change = blocks - blocks.mean(axis=0)
    change -= np.median(change, axis=(1, 2), keepdims=True)
    # The noise in a block's energy grows as the block gets smaller.
    noise = 16 / np.sqrt(sharpness[0].size / 64)
    if (amount := float(np.ptp(change, axis=0).max())) > max(LEAST_DEFOCUS, noise):
        return amount
    note("the slices do not differ in focus, so they tell nothing of depth", warning=True)
    return 0.0


def _shares(sharpness: Array) -> Array:
    """Per-pixel blending weights of the slices, proportional to their sharpness to the 8th."""
    relative = (sharpness + QUANTIZATION) / (sharpness.max(axis=0) + QUANTIZATION)
    relative = np.square(np.square(np.square(np.maximum(relative, 1e-3))))
    return relative / relative.sum(axis=0)


@node(dims=PICTURE, dtype=np.uint8, name="all_focus")
def merged_stack(focal_stack: RgbStack, sharpness: Array) -> Array:
    """The all-in-focus picture by focus stacking: the slices blended by their sharpness.

    Parameters
    ----------
    focal_stack : ndarray (focus, y, x, channel), uint8
        The slices, in RGB from 0 to 255.
    sharpness : ndarray (focus, y, x), float32
        The energy of fine detail, in squared grey levels.

    Returns
    -------
    all_focus : ndarray (y, x, channel), uint8
        The picture at working size, in RGB from 0 to 255.
    """
    return np.rint(np.einsum("fyx,fyxc->yxc", _shares(sharpness), focal_stack, dtype=np.float32))


@node(dims=INPUT_PICTURE, dtype=np.uint8, name="picture")
def full_merged_stack(
    input_stack: Frames, sharpness: Array, input_shape: Shape, slice_alignment: Array | None = None
) -> Array:
    """The all-in-focus picture by focus stacking, at the stack's own size.

    Parameters
    ----------
    input_stack : Frames (focus, y, x, channel)
        The scene's slices, with the sizes and values of their files.
    sharpness : ndarray (focus, y, x), float32
        The energy of fine detail, in squared grey levels.
    input_shape : (int, int)
        The input's height and width, in pixels.
    slice_alignment : ndarray (focus, affine_row, affine_column), float64, optional
        From (x, y, 1) in the reference to (x, y) in each slice, in fractions of width and height.

    Returns
    -------
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.
    """
    merged = blended_slices(input_stack, sharpness, input_shape, slice_alignment)
    if input_stack.dtype == np.uint8:
        return cv2.convertScaleAbs(merged)
    return eight_bit([merged], input_shape)[0]


def blended_slices(
    frames: Frames, sharpness: Array, shape: Shape, transforms: Array | None = None
) -> Array:
    """The slices weighted by their sharpness, as float32 with the values of their files."""
    merged = np.zeros((*shape, 3), np.float32)
    for index, (frame, share) in enumerate(zip(frames, _shares(sharpness), strict=True)):
        if transforms is not None:
            frame = alignment.aligned(frame, transforms[index])
        weighted = resize(np.dstack([share] * 3), shape)  # NumPy broadcasts slowly along channels
        merged += np.multiply(weighted, frame, out=weighted)
    return merged


@node(dims=PER_SLICE)
def focusness(
    sharpness: Array, all_focus: Rgb, *, reach: Positive = 0.1, tolerance: Positive = 60.0
) -> Array:
    """Each slice's focus at each pixel relative to the sharpest slice's, in [0, 1].

    An edge-aware filter (the domain transform) propagates sharpness into textureless areas, over
    `reach` times the long side. It stops at colour edges stronger than `tolerance`.

    Parameters
    ----------
    sharpness : ndarray (focus, y, x), float32
        The energy of fine detail, in squared grey levels.
    all_focus : ndarray (y, x, channel), uint8
        The picture at working size, in RGB from 0 to 255.
    reach : float, above 0
        How far sharpness spreads, as a fraction of the long side.
    tolerance : float, above 0
        The step in colour that stops it, in levels summed over the channels.

    Returns
    -------
    focusness : ndarray (focus, y, x), float32
        In [0, 1], where 1 is the sharpest slice.
    """
    guide = cv2.GaussianBlur(all_focus, (0, 0), 1)
    spread = domain_transform(np.sqrt(sharpness), guide, reach * max(guide.shape), tolerance)
    return spread / np.maximum(spread.max(axis=0), 1e-6)


@node(dims=PER_SLICE)
def focus_gain(focal_stack: RgbStack, *, radius: Positive = 0.7) -> Array:
    """The log of how much more fine detail a slice has at a pixel than the most blurred slice.

    A ratio of energies does not depend on the local contrast, so a faint texture counts as much as
    a strong edge beside it. The energy of the noise is added to both, so that plain areas give 0.

    Parameters
    ----------
    focal_stack : ndarray (focus, y, x, channel), uint8
        The slices, in RGB from 0 to 255.
    radius : float, above 0
        The σ over which the energy is pooled, in pixels.

    Returns
    -------
    focus_gain : ndarray (focus, y, x), float32
        A natural logarithm; 0 or more.
    """
    energies = np.empty(focal_stack.shape[:3], np.float32)
    for energy, frame in zip(energies, focal_stack, strict=True):
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32)
        detail = grey - cv2.GaussianBlur(grey, (0, 0), 1)
        cv2.GaussianBlur(detail * detail, (0, 0), radius, dst=energy)
    least = energies.min(axis=0)
    noise = np.float32(ROUNDING + np.quantile(least[::3, ::3], 0.25))
    return np.log((energies + noise) / (least + noise))


@node(only_with="input_stack")
def focus_certainty(focus_gain: Array, defocus: Array) -> Array:
    """How much the slices differ in focus at each pixel, and so how well its depth is measured.

    Parameters
    ----------
    focus_gain : ndarray (focus, y, x), float32
        A natural logarithm; 0 or more.
    defocus : ndarray (), float32
        How much the focus differs from place to place; 0 if it does not.

    Returns
    -------
    focus_certainty : ndarray (y, x), float32
        In [0, 1). It is low in plain areas, whose depth is filled in from around them.
    """
    if not defocus:
        return np.zeros(focus_gain.shape[1:])
    peak = focus_gain.max(axis=0)
    return peak / (peak + 1)


@node()
def focus_index(
    focus_gain: Array,
    all_focus: Rgb,
    defocus: Array,
    *,
    reach: Positive = 0.1,
    tolerance: Positive = 30.0,
) -> Array:
    """Where along the stack each pixel is sharpest, by cost-volume filtering (Hosni et al. 2013).

    Every pixel has at most one vote, shared among the slices by their `focus_gain`. The votes are
    pooled within areas of like colour by the domain transform, and a soft argmax gives a position
    between the slices. Since no pixel outvotes its neighbours, a strong edge does not lend its
    depth to what lies behind it.

    Parameters
    ----------
    focus_gain : ndarray (focus, y, x), float32
        A natural logarithm; 0 or more.
    all_focus : ndarray (y, x, channel), uint8
        The picture at working size, in RGB from 0 to 255.
    defocus : ndarray (), float32
        How much the focus differs from place to place; 0 if it does not.
    reach : float, above 0
        How far votes spread, as a fraction of the long side.
    tolerance : float, above 0
        The step in colour that stops them, in levels summed over the channels.

    Returns
    -------
    focus_index : ndarray (y, x), float32
        In [0, 1], from the first slice to the last.
    """
    if not defocus:
        return np.zeros(focus_gain.shape[1:])
    votes = focus_gain / (focus_gain.max(axis=0) + np.float32(HALF_VOTE))
    guide = cv2.GaussianBlur(all_focus, (0, 0), 0.7)
    votes = domain_transform(votes, guide, reach * max(guide.shape), tolerance)
    votes -= votes.min(axis=0) - np.float32(1e-4)
    peak = np.square(np.square(votes / votes.max(axis=0)))
    places = np.linspace(0, 1, len(peak), dtype=np.float32)
    return cv2.medianBlur(np.tensordot(places, peak, 1) / peak.sum(axis=0), 5)
