"""The map of the objects that the user points at."""

from typing import Any

import cv2
import numpy as np
from scipy import ndimage
from scipy.special import expit

from lfgraph.core.annotations import FileName
from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.errors import InputError
from lfgraph.image.depth_values import filled
from lfgraph.image.scaling import resample, resize
from lfgraph.network.prompted import DEFAULT_MODEL, Prompt, proposals
from lfgraph.nodes.dims import INPUT_PLANE, Array, InputPlane, InputRgb, Shape

Point = tuple[float, float]
Box = tuple[float, float, float, float]

REACH = 0.05  # of the long side: how far from a chosen object its map is kept
INSIDE = 0.9  # the share of an object that must lie in a box
FILLED = 0.5  # the share of a box that the box around its objects must fill


@node(dims=INPUT_PLANE)
def choice(
    salient_map: Array,
    salient_objects: InputPlane,
    picture: InputRgb,
    shape: Shape,
    *,
    points: Any = None,
    box: Any = None,
    use_objects: bool = True,
    model: FileName = DEFAULT_MODEL,
    device: str = "auto",
) -> Array:
    """The map of the objects at some points, or in a box.

    A point on a salient object, or a box that such objects fill, keeps their part of the map.
    Anything else is segmented by SAM 2.1 (Ravi et al. 2024), which needs the extra `semantic`.
    Each point chooses an object, except that the points in a box belong to the box's object.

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
        In pixels of the upright input, from its top left corner.
    box : (left, top, right, bottom), optional
        In the same pixels. With neither points nor a box, the map stays as it is.
    use_objects : bool
        If false, SAM answers every prompt. That can separate things within one salient object.
    model : str
        A SAM 2 model on the Hugging Face hub, or a folder.
    device : str
        Where it runs: "cpu", "cuda", "cuda:N" or "mps". "auto" is a GPU where torch finds one.

    Returns
    -------
    choice : ndarray (input_y, input_x), float32
        The map of what was chosen, in [0, 1].
    """
    full_shape = picture.shape[:2]
    prompts = _prompts(checked_points(points, full_shape), checked_box(box, full_shape))
    if not prompts:
        return resize(salient_map, full_shape)
    meant = [_objects_meant(prompt, salient_objects) if use_objects else [] for prompt in prompts]
    labels = sorted({label for some in meant for label in some})
    result = np.zeros(full_shape, np.float32)
    if labels:
        note(f"chosen from the salient objects: {', '.join(map(str, labels))}")
        result = resize(salient_map, full_shape) * _territory(salient_objects, labels, shape)
    for prompt in (prompt for prompt, some in zip(prompts, meant, strict=True) if not some):
        note(f"{_described(prompt)} was segmented by {model}")
        masks, scores = proposals(picture, prompt, model, device)
        others = salient_objects if use_objects else np.zeros(shape, np.int32)
        best = _best_proposal(masks, scores, resample(others, masks.shape[1:]))
        if best.max() <= 0:
            note(f"nothing was found at {_described(prompt)}", warning=True)
        # A sum leaves no seam between two objects that touch, where each has a probability of 1/2.
        result += resize(expit(resize(best, shape)), full_shape)
    return np.minimum(result, 1, out=result)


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


def checked_points(points: Any, shape: tuple[int, ...] | None = None) -> list[Point]:
    """Points as a list of (x, y), which lie in a picture of `shape`. One point may come alone."""
    values = _numbers(() if points is None else points)
    if values is None or (values.size and (values.ndim not in (1, 2) or values.shape[-1] != 2)):
        raise InputError(f"points takes a list of (x, y) in pixels, not {points!r}.")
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
        raise InputError(f"{_described(Prompt(box=list(values)))} lies outside {_picture(shape)}.")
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


def _described(prompt: Prompt) -> str:
    kind, values = ("box", prompt.box) if prompt.box else ("point", prompt.points[0])
    return f"the {kind} " + ",".join(f"{value:g}" for value in values)


def _prompts(points: list[Point], box: Box | None) -> list[Prompt]:
    if box is None:
        return [Prompt([point]) for point in points]
    inside = [(x, y) for x, y in points if box[0] <= x < box[2] and box[1] <= y < box[3]]
    return [Prompt(inside, box), *(Prompt([point]) for point in points if point not in inside)]


def _objects_meant(prompt: Prompt, objects: Array) -> list[int]:
    """The labels of the salient objects that match a prompt; empty if none does."""
    clicked = sorted({int(objects[int(y), int(x)]) for x, y in prompt.points})
    if 0 in clicked:
        return []
    if prompt.box is None:
        return clicked
    left, top, right, bottom = map(round, prompt.box)
    within = objects[top:bottom, left:right]
    enclosed = [
        label
        for label, place in enumerate(ndimage.find_objects(objects), 1)
        if place and np.sum(within == label) >= INSIDE * np.sum(objects[place] == label)
    ]
    labels = clicked or enclosed
    if not labels or not set(labels) <= set(enclosed):
        return []
    _, _, width, height = cv2.boundingRect(np.isin(within, labels).view(np.uint8))
    return labels if width * height >= FILLED * within.size else []


def _territory(objects: Array, labels: list[int], shape: Shape) -> Array:
    """A mask of the pixels near these objects and nearer to no other, to keep soft edges."""
    # Dilate before downsampling, which could otherwise miss a thin object.
    cell = np.ones((-(-objects.shape[0] // shape[0]),) * 2, np.uint8)
    small = resample(cv2.dilate(objects.astype(np.uint8), cell).astype(np.int32), shape)
    is_near = ndimage.distance_transform_edt(small == 0) <= REACH * max(shape)
    is_own = np.isin(filled(small, small > 0), labels) & is_near
    return resize(is_own.astype(np.float32), objects.shape)


def _best_proposal(masks: Array, scores: Array, salient_objects: Array) -> Array:
    """The mask with the largest area times predicted IoU, which favours whole objects.

    The prompt matched no salient object, so masks that cover one are ranked last.
    """
    sizes = np.bincount(salient_objects.ravel())
    covered = np.array(
        [np.bincount(salient_objects[mask > 0], minlength=len(sizes)) for mask in masks]
    )
    is_apart = np.all(2 * covered[:, 1:] <= sizes[1:], axis=1) & covered.any(axis=1)
    return masks[np.lexsort((scores * covered.sum(axis=1), is_apart))[-1]]
