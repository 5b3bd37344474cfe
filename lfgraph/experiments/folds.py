"""Which scenes each fold of a cross-validation holds out."""

import json
import numbers
from collections.abc import Mapping

import numpy as np
from natsort import natsorted

from lfgraph.errors import InputError, some
from lfgraph.files.place import PathLike, Place
from lfgraph.scenes.dataset import DataSet


def assigned(scenes: DataSet, folds: int | Mapping[str, int], seed: int) -> dict[str, int]:
    """Each scene's fold. Drawn folds depend only on the scenes' names and the seed."""
    names = natsorted(scenes)
    if isinstance(folds, Mapping):
        if missing := [name for name in names if name not in folds]:
            raise InputError(f"the given folds leave out {some(missing)}.")
        for name in names:
            if not isinstance(folds[name], numbers.Integral) or folds[name] < 0:
                raise InputError(f"a fold is a whole number from 0; {name} has {folds[name]!r}.")
        if len({folds[name] for name in names}) < 2:
            raise InputError("the given folds put every scene into one; it takes two or more.")
        return {name: int(folds[name]) for name in names}
    if not isinstance(folds, numbers.Integral):
        raise InputError("folds is a number, or a dict with each scene's fold.")
    if not 2 <= folds <= len(names):
        raise InputError(
            f"{folds} folds cannot be made of {len(names)} scenes; "
            "it takes two or more, with a scene in each."
        )
    drawn = np.random.default_rng(seed).permutation(len(names)) % folds
    return dict(zip(names, drawn.tolist(), strict=True))


def training_scenes(scenes: DataSet, folds: Mapping[str, int], held_out: int) -> DataSet:
    """The scenes of all other folds, with no way back to the held-out ones."""
    return DataSet([scenes.capture(name) for name, fold in folds.items() if fold != held_out])


def read_folds(path: PathLike) -> dict[str, int]:
    try:
        folds = json.loads(Place.at(path).stat().read())
    except ValueError:
        folds = None
    if not isinstance(folds, dict):
        raise InputError(f'{path}: a file of folds is JSON such as {{"scene1": 0, "scene2": 1}}.')
    return folds
