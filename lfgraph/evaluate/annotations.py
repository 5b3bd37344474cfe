"""Tools for data sets: majority voting over annotations, and the distribution of objects."""

from collections.abc import Iterable, Sequence

import numpy as np

from lfgraph.errors import InputError, some
from lfgraph.evaluate.masks import find_masks, mask_frames
from lfgraph.files.place import PathLike, Place
from lfgraph.image.scaling import binary_mask, resize
from lfgraph.io.encoding import png
from lfgraph.scenes.pairing import pair_up

SIDE = 128


def majority_vote(masks: Sequence[np.ndarray], *, votes: int | None = None) -> np.ndarray:
    """Make one mask from several annotations of a scene.

    Parameters
    ----------
    masks : list of array (y, x)
        Each is foreground above half its largest value. Their sizes may differ.
    votes : int, optional
        How many must agree; by default, over half.

    Returns
    -------
    ndarray (y, x), bool
        At the size of the first mask.

    Examples
    --------
    >>> lfgraph.majority_vote([np.array([[1, 1]]), np.array([[1, 0]]), np.array([[255, 0]])])
    array([[ True, False]])
    """
    votes = len(masks) // 2 + 1 if votes is None else votes
    if not 1 <= votes <= len(masks):
        raise InputError(f"{len(masks)} masks cannot give {votes} votes.")
    shape = np.shape(masks[0])[:2]
    return np.sum([_share(mask, shape) > 0.5 for mask in masks], axis=0) >= votes


def vote_folders(folders: Sequence[PathLike], out: PathLike, *, votes: int | None = None) -> int:
    """Write `out/<scene>.png` from one folder of masks per annotator; return the scene count."""
    first, *others = everyone = [find_masks(folder) for folder in folders]
    paired = [first, *(pair_up(first, masks) for masks in others)]
    for folder, own, matched in zip(folders, everyone, paired, strict=True):
        if missing := first.keys() - matched.keys():
            raise InputError(f"{folder} has no mask for {some(sorted(missing))}.")
        if extra := own.keys() - pair_up(own, first).keys():
            raise InputError(f"{folders[0]} has no mask for {some(sorted(extra))}.")
    targets = {name: Place.at(out) / f"{name}.png" for name in first}
    if there := [target.name for target in targets.values() if target.exists()]:
        raise InputError(f"{out} already holds {some(there)}; choose another --out.")
    for name, target in targets.items():
        masks = [next(iter(mask_frames(found[name]))) for found in paired]
        target.write(png(majority_vote(masks, votes=votes) * np.uint8(255)))
    return len(targets)


def object_locations(masks: PathLike | Iterable[PathLike]) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the masks, and the centroid (y, x) in [0, 1] of each non-empty one."""
    found, total, centres = find_masks(masks), np.zeros((SIDE, SIDE)), []
    for mask in found.values():
        share = _share(next(iter(mask_frames(mask))), (SIDE, SIDE))
        total += share
        if share.any():
            centres.append(
                (np.indices(share.shape) + 0.5).reshape(2, -1) @ share.ravel() / share.sum()
            )
    return total / len(found), np.reshape(centres, (-1, 2)) / SIDE


def _share(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return resize(binary_mask(mask).astype(np.float32), shape)
