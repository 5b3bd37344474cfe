"""Classify a file by its pixels as photograph, mask or depth map, when its name is ambiguous."""

from typing import Literal, NamedTuple

import numpy as np

from lfgraph.files.place import Place
from lfgraph.image.scaling import as_eight_bit
from lfgraph.io.pictures import Page, picture_frames
from lfgraph.scenes.channels import GREY_TOLERANCE

SIDE = 64
MOST_LABELS = 8  # in a mask, this many colours cover nearly all pixels


class Glance(NamedTuple):
    shape: tuple[int, int]
    kind: Literal["labels", "grey", "color"]


def glance_at(file: Place) -> Glance:
    (frame,) = picture_frames([Page(file)], "all_focus")
    step = max(1, max(frame.shape) // SIDE)
    colors = as_eight_bit(frame[::step, ::step]).reshape(-1, 3)
    counts = np.sort(np.unique(colors // 4, axis=0, return_counts=True)[1])
    if counts[-MOST_LABELS:].sum() > 0.95 * len(colors):
        return Glance(frame.shape[:2], "labels")
    is_grey = np.ptp(colors, axis=1).mean() < GREY_TOLERANCE / 4 * colors.max()
    return Glance(frame.shape[:2], "grey" if is_grey else "color")
