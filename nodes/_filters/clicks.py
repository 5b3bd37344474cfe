"""The piece of a picture that a click adds to a map, or removes from it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from lfgraph.nodes._filters.pieces import (
    connected_to,
    dilated,
    disc,
    distance_inside,
    distance_to_outline,
    opened,
)
from lfgraph.nodes.dims import Array

Point = tuple[float, float]
#: A mask as log-odds, and the IoU that SAM predicts for it.
Proposal = tuple[Array, float]
#: From points on a thing, and points off it, to SAM's proposals.
Segmenter = Callable[[Sequence[Point], Sequence[Point]], Iterable[Proposal]]

SLIVER = 0.006  # of the long side: by so much, two outlines of the same thing differ
CRUMB = 0.1  # of a removed piece's area
SURE = 2.0  # log-odds
OWN_QUALITY = 0.3  # in place of a predicted IoU, for a proposal that is not SAM's


class Click(NamedTuple):
    """A click at (x, y), in pixels of the mask."""

    point: Point
    adds: bool

    @property
    def pixel(self) -> tuple[int, int]:
        return int(self.point[1]), int(self.point[0])


def change_by(
    mask: Array, doubt: Array, click: Click, done: Sequence[Click], segment: Segmenter
) -> Array | None:
    """What a click changes, as a plane in [0, 1], or None if SAM sees nothing there.

    Of each proposal, only the connected piece under the click counts, so the rest of the mask
    stays as it is. No piece may undo a click that is `done`. A thing that the map is in `doubt`
    of may be removed as well, wherever on it the click falls.
    """
    wrong = mask != click.adds
    opposed = [other for other in done if other.adds != click.adds]
    found = list(_proposals(mask, click, [other.point for other in opposed], segment))
    if not click.adds and (unsure := _opened(doubt))[click.pixel]:
        found.append((np.where(unsure, np.inf, -np.inf), OWN_QUALITY))
    dab = _dab(click, mask.shape)
    if not wrong[dab].all():  # just move the outline past the click
        found.append((np.where(dab, np.inf, -np.inf), OWN_QUALITY))
    pieces = []
    for log_odds, quality in found:
        piece = _piece_at(wrong & (log_odds > 0), click)
        if piece.any() and not any(piece[other.pixel] for other in opposed):
            # People add whole things. They remove distinct parts, and seldom most of the mask.
            size = piece.sum()
            distinct = stability(log_odds[piece]) * (1 - size / max(mask.sum(), 1))
            prior = size if click.adds else distinct * np.sqrt(size)
            pieces.append((quality * prior * _aim(piece, wrong, click), piece, log_odds))
    if not pieces:
        return None
    _, piece, log_odds = max(pieces, key=lambda found: found[0])
    if not click.adds:
        piece = piece | _crumbs(piece, wrong)
    change = _with_slivers(piece, wrong).astype(np.float32)
    if click.adds:  # keep SAM's doubt, for the confidence, but leave no seam
        inner = cv2.erode(piece.view(np.uint8), _disc(piece.shape)).view(bool)
        change[inner] = expit(log_odds[inner])
    return change


def without_halo(log_odds: Array) -> Array:
    """A proposal's probability, cleared outside it, where matting would take in what is unsure."""
    near = dilated(log_odds > 0, SLIVER * max(log_odds.shape))
    return near * expit(log_odds)


def stability(log_odds: Array) -> float:
    """The share of a mask that a higher threshold keeps (Kirillov et al. 2023), but never 0."""
    return float((np.sum(log_odds > SURE) + 1) / (np.sum(log_odds > 0) + 1))


def _proposals(
    mask: Array, click: Click, opposed: list[Point], segment: Segmenter
) -> Iterator[Proposal]:
    """What the click may mean: a thing of its own, or the difference from a corrected object.

    SAM is told of the object by one point, so it may answer with a mere part. Such a proposal
    therefore counts only as far as it covers the present mask.
    """
    yield from segment([click.point], opposed)
    if not mask.any():
        return
    depth = distance_to_outline(mask)
    if click.adds:
        corrected = segment([_peak(depth), click.point], opposed)
    else:
        rows, columns = np.indices(mask.shape)
        away = np.hypot(columns - click.point[0], rows - click.point[1])
        corrected = segment([_peak(depth * away), *opposed], [click.point])
    for log_odds, quality in corrected:
        covered = float(np.mean(log_odds[mask] > 0))
        yield (log_odds if click.adds else -log_odds), quality * covered


def _dab(click: Click, shape: tuple[int, ...]) -> Array:
    dot = np.zeros(shape, np.uint8)
    dot[click.pixel] = 1
    return cv2.dilate(dot, _disc(shape), iterations=2).view(bool)


def _peak(values: Array) -> Point:
    x, y = cv2.minMaxLoc(values)[3]
    return float(x), float(y)


def _aim(piece: Array, wrong: Array, click: Click) -> float:
    """How likely the click is from someone who means this piece, and aims at its middle.

    It is low at the piece's edge, and for a thick piece also beside the mask's present outline.
    """
    radius = distance_to_outline(piece).max()
    window = (2 * int(radius) + 1,) * 2
    share = cv2.blur(piece.astype(np.float32), window, borderType=cv2.BORDER_CONSTANT)
    clearance = distance_inside(wrong)[click.pixel]
    return float(share[click.pixel] / share.max() * min(clearance, radius) / radius) ** 4


def _piece_at(region: Array, click: Click) -> Array:
    """The region's connected piece under a click. A sliver does not connect two pieces."""
    if not region[click.pixel]:
        return np.zeros_like(region)
    thick = _opened(region)
    if not thick[click.pixel]:
        return _component(region & ~thick, click)
    body = _component(thick, click)
    return _component(body | (region & ~thick), click)


def _crumbs(piece: Array, mask: Array) -> Array:
    """The parts of a mask that hung on a piece, and are much smaller than it."""
    loose = connected_to(_beside(piece), mask & ~piece)
    labels = cv2.connectedComponents(loose.view(np.uint8))[1]
    sizes = np.bincount(labels.ravel())
    return loose & (sizes < CRUMB * min(piece.sum(), np.sum(mask & ~piece)))[labels]


def _with_slivers(piece: Array, wrong: Array) -> Array:
    """The piece, the slivers that it would leave beside it, and the soft rim beyond those."""
    near = cv2.dilate(piece.view(np.uint8), _disc(piece.shape), iterations=3).view(bool)
    stays = _opened(wrong & ~piece)
    return piece | (near & ~stays & (wrong | ~_beside(stays)))


def _beside(region: Array) -> Array:
    return cv2.dilate(region.view(np.uint8), None).view(bool)


def _component(region: Array, click: Click) -> Array:
    labels = cv2.connectedComponents(region.view(np.uint8))[1]
    return labels == labels[click.pixel]


def _opened(region: Array) -> Array:
    return opened(region, SLIVER * max(region.shape))


def _disc(shape: tuple[int, ...]) -> Array:
    return disc(SLIVER * max(shape))
