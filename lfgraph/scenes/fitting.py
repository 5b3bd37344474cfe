"""Fit a scene's planes to its picture: their orientation, and the scale of a true disparity."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from lfgraph.image.orientation import QUARTER_TURNS, upright
from lfgraph.image.scaling import Array, eight_bit, resize
from lfgraph.scenes.frames import Frames, Reader
from lfgraph.scenes.roles import PICTURES
from lfgraph.scenes.scene import Part, have_one_shape, merged

EDGE_SHAPE = (64, 64)  # edges are compared at this size, which hides a depth sensor's parallax
CLEAR_LEAD = 0.1  # the difference between two edge correlations that counts as decisive
#: The roles that are registered to the picture, pixel by pixel.
PLANES = {"depth": "depth map", "mask": "mask"}
KITTI_LEVELS = 256  # in a pixel of disparity


def fitted(part: Part) -> Part:
    """Rotate or mirror the depth map and the mask where needed to match the picture.

    A camera stores pixels in sensor orientation, with an EXIF tag that says how to rotate them. A
    map made from the stored pixels needs the same rotation, and one made from the upright picture
    does not. Neither has a tag, so their shapes and edges decide.
    """
    pictures = [part.frames[role] for role in reversed(PICTURES) if role in part.frames]
    for role in PLANES:
        if pictures and role in part.frames:
            part = merged([part, _fitted(role, part.frames[role], pictures[0])])
    return _in_pixels(part)


def _in_pixels(part: Part) -> Part:
    """Decode a true disparity in integers, in which 0 means unknown."""
    truth = part.frames.get("true_disparity")
    if truth is None or truth.dtype.kind != "u":
        return part
    reader, mark = partial(_read_disparity, truth.reader), f"{truth.fingerprint}:pixels"
    frames = {
        "true_disparity": replace(truth, reader=reader, dtype=np.dtype("f4"), fingerprint=mark)
    }
    if truth.dtype.itemsize == 1:
        doubt = (
            "the true disparity has 8 bits, and is taken as pixels; if it is scaled, give floats"
        )
        return merged([part, Part(frames, warnings=(doubt,))])
    said = f"a true disparity with integers over 255 is divided by {KITTI_LEVELS}, as KITTI's is"
    return merged([part, Part(frames, notes=(said,))])


def _read_disparity(reader: Reader, indices: Sequence[int]) -> Iterator[Array]:
    for frame in reader(indices):
        levels = np.float32(KITTI_LEVELS if frame.max() > 255 else 1)
        yield np.where(frame > 0, frame / levels, np.nan).astype(np.float32)


def _fitted(role: str, plane: Frames, picture: Frames) -> Part:
    what, shape = PLANES[role], picture.frame_shape
    if picture.orientation != 1 and plane.orientation == 1:
        turned = _turned(plane, picture.orientation)
        lead = _lead(turned, plane, picture)
        done = f"the {what} was {'turned' if lead > 0 else 'not turned'} by the picture's EXIF tag"
        frames = {role: turned} if lead > 0 else {}
        if abs(lead) < CLEAR_LEAD:
            return Part(frames, warnings=(f"{done}; their edges hardly tell whether it should be",))
        return Part(frames, notes=(done,)) if frames else Part({})
    is_across = have_one_shape(plane.frame_shape[1::-1], shape)
    if role == "depth" and is_across and not have_one_shape(plane.frame_shape, shape):
        one, other = (_turned(plane, orientation) for orientation in QUARTER_TURNS)
        if abs(lead := _lead(one, other, picture)) > CLEAR_LEAD:
            done = f"the {what} lay across the picture, and was turned a quarter to fit its edges"
            return Part({role: one if lead > 0 else other}, warnings=(done,))
    return Part({})


def _turned(frames: Frames, orientation: int) -> Frames:
    height, width = upright(np.broadcast_to(0, frames.frame_shape[:2]), orientation).shape
    return replace(
        frames,
        reader=partial(_read_turned, frames.reader, orientation),
        frame_shape=(height, width, frames.frame_shape[2]),
        fingerprint=f"{frames.fingerprint}:turned{orientation}",
        orientation=orientation,
    )


def _read_turned(reader: Reader, orientation: int, indices: Sequence[int]) -> Iterator[Array]:
    return (np.ascontiguousarray(upright(frame, orientation)) for frame in reader(indices))


def _lead(one: Frames, other: Frames, picture: Frames) -> float:
    """How much better `one` fits the picture than `other`: by aspect ratio, or else by edges."""
    fits = [have_one_shape(frames.frame_shape, picture.frame_shape) for frames in (one, other)]
    if fits[0] != fits[1]:
        return 1 if fits[0] else -1
    edges = _edges(eight_bit(picture[[len(picture) // 2]], EDGE_SHAPE)[0].astype(np.float32))
    first, second = (np.sum(edges * _edges(_ranks(*frames))) for frames in (one, other))
    return float(first - second)


def _ranks(plane: Array) -> Array:
    """The rank transform of a map, which removes the effect of units, holes and far outliers."""
    step = max(1, min(plane.shape[:2]) // (2 * EDGE_SHAPE[0]))
    values = np.nan_to_num(plane[::step, ::step, 0])
    ranks = np.searchsorted(np.sort(values, axis=None), values).astype(np.float32)
    return resize(ranks, EDGE_SHAPE)[..., None]


def _edges(picture: Array) -> Array:
    """Vertical and horizontal edge strength, band-pass filtered and scaled to unit norm."""
    strength = np.sqrt(np.abs(np.stack(np.gradient(picture, axis=(0, 1)), axis=2)).sum(axis=3))
    strength = cv2.GaussianBlur(strength, (0, 0), 1) - cv2.GaussianBlur(strength, (0, 0), 5)
    return strength / (np.linalg.norm(strength) + 1e-6)
