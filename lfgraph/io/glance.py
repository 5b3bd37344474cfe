"""Tell photographs from depth maps, masks and second eyes by their pixels."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.image.scaling import Array, finite
from lfgraph.io.layouts import arrays
from lfgraph.io.names import ARRAYS, PICTURES
from lfgraph.io.pictures import Page, contents_of, picture_frames
from lfgraph.scenes import resemblance
from lfgraph.scenes.channels import GREY_TOLERANCE
from lfgraph.scenes.roles import ASIDE
from lfgraph.scenes.scene import have_one_shape

SIDE = 160
MOST_LABELS = 16  # in a mask, this many colours cover nearly all pixels
#: The upper quartile of a depth map's second differences, as a share of its range of values.
#: A Kinect's is under 0.045 and usually 0.01, and a photograph's is usually 0.1.
MOST_ROUGHNESS = 0.05
LOOKS = 3  # files of one kind that are opened


class Glance(NamedTuple):
    """What a file looks like. A smooth picture of 8 bits is `ASIDE`: it may be any kind of map."""

    role: Literal["all_focus", "depth", "mask", "aside"] = "all_focus"
    shape: tuple[int, int] = (0, 0)
    has_color: bool = True
    roughness: float = np.inf

    @property
    def is_map(self) -> bool:
        return self.role != "all_focus"


def glance_at(file: Place) -> Glance:
    """Look at a file's pixels. A damaged file, or one with many frames, passes for a picture."""
    with suppress(InputError):  # a damaged file fails its own scene later
        if file.suffix in ARRAYS and (frames := arrays.lone_frame(file)):
            return _glance(*frames)
        if file.suffix in PICTURES and len((contents := contents_of(file)).pictures) == 1:
            raw = contents.values if contents.header and not contents.header.has_color else None
            page = Page(file, contents.pictures[0] if raw is None else raw)
            return _glance(*picture_frames([page], "all_focus").original)
    return Glance()


def are_maps(files: Sequence[Place]) -> bool:
    """Whether most of a sample of like files are no photographs."""
    return resemblance.mostly([glance_at(files[at]).is_map for at in _sample(len(files))])


def role_beside(pairs: Sequence[tuple[Place, Place]]) -> str | None:
    """What the second file of each pair is to the first: "depth", "mask", or `ASIDE` if in doubt.

    The result is None if the first are no photographs, or the second are photographs too.
    """
    votes = Counter(_role_beside(*map(glance_at, pairs[at])) for at in _sample(len(pairs)))
    return votes.most_common(1)[0][0] if votes else None


def are_eyes(pairs: Sequence[tuple[Place, Place]], is_said: bool = False) -> bool:
    """Whether pairs of photographs show parallax; or only one scene, if their names say stereo."""
    test = resemblance.are_related if is_said else resemblance.show_parallax
    with suppress(InputError):
        both = (picture_frames([*map(Page, pairs[at])], "views") for at in _sample(len(pairs)))
        return resemblance.mostly([test(*resemblance.greys(frames, (0, 1))) for frames in both])
    return False


def _sample(count: int) -> list[int]:
    return sorted({round(at) for at in np.linspace(0, count - 1, min(LOOKS, count))})


def _role_beside(picture: Glance, other: Glance) -> str | None:
    # A grey photograph may be smooth too, but then so is the next one from its camera.
    is_smoother = (
        picture.has_color or other.role == "mask" or other.roughness < picture.roughness / 3
    )
    if not (other.is_map and is_smoother) or picture.role == "mask":
        return None
    return other.role if have_one_shape(picture.shape, other.shape) else ASIDE


def _glance(frame: Array) -> Glance:
    step, shape = max(1, max(frame.shape) // SIDE), frame.shape[:2]
    colors = finite(frame[::step, ::step]).astype(np.float32)
    has_color = bool(np.ptp(colors, axis=2).mean() > GREY_TOLERANCE / 4 * abs(colors).max())
    values, counts = np.unique(colors @ [1, 2**16, 2**32], return_counts=True)
    roughness = _roughness(colors.mean(axis=2))
    is_whole = frame.dtype == np.uint8 or (colors.max() <= 255 and not np.any(colors % 1))
    is_few = np.sort(counts)[-MOST_LABELS:].sum() > 0.99 * counts.sum()
    if is_few and roughness == 0 and (is_whole or (len(values) < 3 and values[0] == 0)):
        return Glance("mask", shape, has_color, roughness)
    if not has_color and is_whole and _is_nearly_binary(colors):
        return Glance("mask", shape, has_color, roughness)
    if not has_color and frame.dtype != np.uint8 and roughness < MOST_ROUGHNESS:
        return Glance("depth", shape, has_color, roughness)
    is_one_channel = not has_color or len(values) <= 256  # perhaps in false colour
    is_smooth = is_one_channel and roughness < MOST_ROUGHNESS / 2
    return Glance("aside" if is_smooth else "all_focus", shape, has_color, roughness)


def _is_nearly_binary(values: Array) -> bool:
    """Whether a picture is black and white but for its edges, as a mask is after resizing."""
    black, white = np.mean(values < 16), np.mean(values > 239)
    return bool(1 - black - white < min(0.05, white))


def _roughness(values: Array) -> float:
    """The upper quartile of the second differences over the range of values. 0 may be a hole."""
    is_known = (values[:, 2:] != 0) & (values[:, 1:-1] != 0) & (values[:, :-2] != 0)
    if not is_known.any():
        return 0
    spread = np.ptp(np.quantile(values[values != 0], [0.05, 0.95]))
    return float(np.quantile(abs(np.diff(values, 2))[is_known], 0.75) / (spread + 1e-12))
