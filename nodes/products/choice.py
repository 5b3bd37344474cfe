"""The map of the objects that the user points at."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from scipy import ndimage

from lfgraph.core.annotations import FileName
from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.errors import InputError
from lfgraph.image.depth_values import filled
from lfgraph.image.scaling import resample, resize, resize_mask
from lfgraph.network.prompted import DEFAULT_MODEL, Prompt, proposals
from lfgraph.network.sizes import GRID
from lfgraph.nodes._filters.clicks import Click, Point, Proposal, change_by, stability, without_halo
from lfgraph.nodes._filters.decisions import evened
from lfgraph.nodes.dims import INPUT_PLANE, Array, InputPlane, InputRgb, Shape
from lfgraph.nodes.products.cutout import otsu_threshold
from lfgraph.nodes.semantic.outline import guided_map

Box = tuple[float, float, float, float]

REACH = 0.05  # of the long side: how far from a chosen object its map is kept
INSIDE = 0.9  # the share of an object that must lie in a box
STRAY = 0.01  # the share of a region that is left out of its extent, on each side
SLACK = 0.2  # of a box's width and height: how far its objects may stay from each of its sides


@node(dims=INPUT_PLANE)
def choice(
    salient_map: Array,
    salient_objects: InputPlane,
    picture: InputRgb,
    shape: Shape,
    *,
    points: Any = None,
    exclude: Any = None,
    box: Any = None,
    use_objects: bool = True,
    model: FileName = DEFAULT_MODEL,
    device: str = "auto",
) -> Array:
    """The map, corrected by clicks and a box.

    A box keeps the salient objects in it, and points on salient objects keep only those. Any other
    point adds the piece under it, and `exclude` removes one. SAM 2.1 (Ravi et al. 2024) finds such
    pieces, and the object of a box that salient objects do not fill. It needs the extra `semantic`.

    Parameters
    ----------
    salient_map : ndarray (input_y, input_x), float32
        The graph's map before the choice, in [0, 1].
    salient_objects : ndarray (input_y, input_x), int32
        The labels of its objects.
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.
    shape : (int, int)
        The working height and width, in pixels.
    points : list of (x, y), optional
        Pixels that belong to the result. They count from the upright input's top left corner.
    exclude : list of (x, y), optional
        Pixels that do not belong to it.
    box : (left, top, right, bottom), optional
        In the same pixels. With no click and no box, the map stays as it is.
    use_objects : bool
        If false, the points and the box start from an empty map, and SAM answers each.
    model : str
        A SAM 2 model on the Hugging Face hub, or a folder.
    device : str
        Where it runs: "cpu", "cuda", "cuda:N" or "mps". "auto" is a GPU where torch finds one.

    Returns
    -------
    choice : ndarray (input_y, input_x), float32
        The map of what was chosen, in [0, 1].
    """
    prompt = checked_prompt(points, exclude, box, picture.shape[:2])
    edit = _Edit(salient_map, salient_objects > 0, picture, shape, model, device)
    adding = [Click(point, True) for point in prompt.points]
    removing = [Click(point, False) for point in prompt.exclude]
    objects = salient_objects if use_objects else np.zeros_like(salient_objects)
    if prompt.box:
        outside = [one for one in adding if not _is_in(prompt.box, one.point)]
        pointed = _territory(objects, [objects[one.pixel] for one in outside], shape)
        boxed = _objects_in(prompt.box, objects)
        edit.keep(np.maximum(pointed, _within(prompt.box, _territory(objects, boxed, shape))))
        if _gaps(np.isin(objects[_window(prompt.box)], boxed)).max() > SLACK:
            # A box alone can give a vessel without its content. The map vouches for the middle.
            middle = Click(tuple(np.reshape(prompt.box, (2, 2)).mean(axis=0).tolist()), True)
            inside = [one.point for one in adding if one not in outside]
            edit.add_box(prompt.box, inside or ([middle.point] if objects[middle.pixel] else []))
    elif adding and not use_objects:
        edit.keep(np.zeros_like(edit.map))
    else:
        # A point that puts back what `exclude` took away is no choice among the objects.
        removing = edit.obey(removing)
        if labels := [objects[one.pixel] for one in adding if edit.mask[one.pixel]]:
            edit.keep(_territory(objects, labels, shape))
    edit.obey(adding + removing, prompt.box)
    return edit.map


class _Edit:
    """A map and its mask at the input's size, while they are corrected. SAM works at `shape`."""

    def __init__(
        self, saliency: Array, mask: Array, picture: Array, shape: Shape, model: str, device: str
    ) -> None:
        self.map, self.mask = resize(saliency, mask.shape).astype(np.float32), mask
        self._picture, self._shape, self._model, self._device = picture, shape, model, device
        self._scale = np.divide(mask.shape, shape)[::-1]
        # `exclude` also takes what the map is unsure of, since such a thing has gaps in the mask.
        self._faint = otsu_threshold(self.map) / 2
        self._done: list[Click] = []

    def keep(self, share: Array) -> None:
        self.map *= share
        self.mask &= share > 0.5

    def add_box(self, box: Sequence[float], points: list[Point]) -> None:
        """Add the proposal that SAM is surest of, and that best fills the box."""
        window = _window(np.divide(box, np.tile(self._scale, 2)).tolist())

        def merit(proposal: Proposal) -> float:
            log_odds = proposal[0][window]
            return proposal[1] * stability(log_odds) * (1 - _gaps(log_odds > 0).max())

        log_odds, _ = max(self._proposals(Prompt(points, box)), key=merit)
        # Only the sides change, so that SAM's doubt stays for the confidence.
        log_odds = np.copysign(log_odds, evened(log_odds, max(log_odds.shape) / GRID))
        is_found = log_odds[window].max() > 0
        self._apply(_described("box", box), without_halo(log_odds) if is_found else None, True, box)

    def obey(self, clicks: list[Click], box: Sequence[float] | None = None) -> list[Click]:
        """Apply each click at which the mask is wrong, and return the others.

        Those wait, since one may be there to correct the piece of a later click.
        """
        waiting = list(clicks)
        while click := next(filter(self._is_needed, waiting), None):
            waiting.remove(click)
            small = Click(tuple(click.point / self._scale), click.adds)
            mask = resize_mask(self.mask, self._shape)
            doubt = np.abs(resize(self.map, self._shape) - 0.5) < 0.5 - self._faint
            if not click.adds:
                mask |= doubt
            mask[small.pixel] = not click.adds
            change = change_by(mask, doubt, small, self._done, self._segment)
            limit = box if box and click.adds and _is_in(box, click.point) else None
            self._apply(_described("point", click.point), change, click.adds, limit)
            self._done.append(small)
        return waiting

    def _is_needed(self, click: Click) -> bool:
        is_in = self.mask[click.pixel]
        return not is_in if click.adds else bool(is_in or self.map[click.pixel] > self._faint)

    def _apply(
        self, what: str, change: Array | None, adds: bool, box: Sequence[float] | None
    ) -> None:
        if change is None:
            note(f"nothing was found at {what}", warning=True)
            return
        note(f"{what} was segmented by {self._model}")
        change = guided_map(change, self._picture)
        change = _within(box, change) if box else change
        self.map += change * (np.float32(adds) - self.map)
        self.mask[change > 0.5] = adds

    def _segment(self, on: Sequence[Point], off: Sequence[Point]) -> list[Proposal]:
        points, exclude = ([tuple(self._scale * point) for point in some] for some in (on, off))
        return self._proposals(Prompt(points, None, exclude))

    def _proposals(self, prompt: Prompt) -> list[Proposal]:
        masks, qualities = proposals(self._picture, prompt, self._model, self._device)
        return list(zip((resize(mask, self._shape) for mask in masks), qualities, strict=True))


@node(dims=INPUT_PLANE, name="saliency")
def chosen_map(choice: InputPlane, input_shape: Shape) -> Array:
    """The map of what was chosen, under the name that the products read.

    Parameters
    ----------
    choice : ndarray (input_y, input_x), float32
        The map of what was chosen, in [0, 1].
    input_shape : (int, int)
        The input's height and width, in pixels.

    Returns
    -------
    saliency : ndarray (input_y, input_x), float32
        The map, in [0, 1].
    """
    return resize(choice, input_shape)


@node(dims=INPUT_PLANE)
def judged_choice(
    choice: InputPlane, judged_map: Array, salient_objects: InputPlane, shape: Shape
) -> Array:
    """The map that a choice's confidence is read from.

    A click does not make an object surer. So around each salient object that was kept whole, this
    is the map that the graph's own confidence reads. Elsewhere it is the choice.

    Parameters
    ----------
    choice : ndarray (input_y, input_x), float32
        The map of what was chosen, in [0, 1].
    judged_map : ndarray (y, x), float32
        What `confidence` reads without a choice, in [0, 1].
    salient_objects : ndarray (input_y, input_x), int32
        The labels of the objects before the choice.
    shape : (int, int)
        The working height and width, in pixels.

    Returns
    -------
    judged_choice : ndarray (input_y, input_x), float32
        In [0, 1].
    """
    choice = resize(choice, salient_objects.shape)
    is_chosen = choice > otsu_threshold(choice)
    sizes = np.bincount(salient_objects.ravel())
    is_whole = np.bincount(salient_objects[is_chosen], minlength=len(sizes)) > INSIDE * sizes
    whole = [label for label in np.flatnonzero(is_whole).tolist() if label]
    if not whole:
        return choice
    is_kept = _surroundings(salient_objects, whole, shape) > 0.5
    is_added = is_chosen & (salient_objects == 0)
    return np.where(is_kept & ~is_added, resize(judged_map, choice.shape), choice)


def checked_prompt(points: Any, exclude: Any, box: Any, shape: Shape | None = None) -> Prompt:
    """The clicks and the box as plain numbers. They must lie in a picture of `shape`, if given."""
    on, off = checked_points(points, shape), checked_points(exclude, shape, "exclude")
    if both := set(on) & set(off):
        raise InputError(f"{_described('point', both.pop())} is both added and excluded.")
    return Prompt(on, checked_box(box, shape), off)


def checked_points(points: Any, shape: Shape | None = None, name: str = "points") -> list[Point]:
    """Points as a list of (x, y), which lie in a picture of `shape`. One point may come alone."""
    values = _numbers(() if points is None else points)
    if values is None or (values.size and (values.ndim not in (1, 2) or values.shape[-1] != 2)):
        raise InputError(f"{name} takes a list of (x, y) in pixels, not {points!r}.")
    found = [(x, y) for x, y in values.reshape(-1, 2).tolist()]
    for x, y in found:
        if shape and not (0 <= x < shape[1] and 0 <= y < shape[0]):
            raise InputError(f"the point {x:g},{y:g} lies outside {_picture(shape)}.")
    return found


def checked_box(box: Any, shape: tuple[int, ...] | None = None) -> Box | None:
    """A box as (left, top, right, bottom), without what lies outside a picture of `shape`."""
    if box is None:
        return None
    values = _numbers(box)
    if values is None or values.shape != (4,) or np.any(values[2:] <= values[:2]):
        raise InputError(
            "box takes (left, top, right, bottom) in pixels, with left < right and top < bottom, "
            f"not {box!r}."
        )
    clipped = np.clip(values, 0, shape[1::-1] * 2) if shape else values
    if shape and np.any(clipped[2:] <= clipped[:2]):
        raise InputError(f"{_described('box', list(values))} lies outside {_picture(shape)}.")
    left, top, right, bottom = clipped.tolist()
    return left, top, right, bottom


def _numbers(given: Any) -> Array | None:
    try:
        values = np.asarray(given, float)
    except (TypeError, ValueError):
        return None
    return values if np.isfinite(values).all() else None


def _picture(shape: tuple[int, ...]) -> str:
    return f"the picture, in which x runs from 0 to {shape[1] - 1} and y from 0 to {shape[0] - 1}"


def _described(kind: str, values: Sequence[float]) -> str:
    return f"the {kind} " + ",".join(f"{value:g}" for value in values)


def _is_in(box: Sequence[float], point: Sequence[float]) -> bool:
    return box[0] <= point[0] < box[2] and box[1] <= point[1] < box[3]


def _window(box: Sequence[float]) -> tuple[slice, slice]:
    return slice(int(box[1]), math.ceil(box[3])), slice(int(box[0]), math.ceil(box[2]))


def _within(box: Sequence[float], plane: Array) -> Array:
    kept = np.zeros_like(plane)
    kept[_window(box)] = plane[_window(box)]
    return kept


def _gaps(region: Array) -> Array:
    """How far a region stays from each side of its array, as fractions of the width and height."""
    gaps = []
    for profile in (region.sum(axis=0), region.sum(axis=1)):
        for along in (profile, profile[::-1]):
            gaps.append(np.mean(np.cumsum(along) <= STRAY * along.sum()))
    return np.array(gaps)


def _objects_in(box: Sequence[float], objects: Array) -> list[int]:
    """The labels of the salient objects in a box."""
    within = objects[_window(box)]
    sizes = np.bincount(objects.ravel())
    is_enclosed = np.bincount(within.ravel(), minlength=len(sizes)) >= INSIDE * np.maximum(sizes, 1)
    return [label for label in np.flatnonzero(is_enclosed).tolist() if label]


def _territory(objects: Array, labels: list[int], shape: Shape) -> Array:
    """A mask of the pixels near these objects and nearer to no other, to keep soft edges."""
    if not (labels := sorted(set(labels) - {0})):
        return np.zeros(objects.shape, np.float32)
    chosen = ", ".join(map(str, labels))
    note(f"chosen from the salient objects: {chosen}; for a part of one, give --box")
    return _surroundings(objects, labels, shape)


def _surroundings(objects: Array, labels: list[int], shape: Shape) -> Array:
    # Dilate before downsampling, which could otherwise miss a thin object.
    cell = np.ones((-(-objects.shape[0] // shape[0]),) * 2, np.uint8)
    small = resample(cv2.dilate(objects.astype(np.uint8), cell).astype(np.int32), shape)
    is_near = ndimage.distance_transform_edt(small == 0) <= REACH * max(shape)
    is_own = np.isin(filled(small, small > 0), labels) & is_near
    return resize(is_own.astype(np.float32), objects.shape)
