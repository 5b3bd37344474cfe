"""A graph on every scene of a data set."""

import threading
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from lfgraph.core.cache import Cache, Memory
from lfgraph.core.labelled.display import Form, Layout, shown_step, united
from lfgraph.core.labelled.many_scenes import stacked
from lfgraph.core.labelled.one_scene import layouts_of, swept_values
from lfgraph.core.logged import outcomes, plain
from lfgraph.core.sweeps import Programs
from lfgraph.errors import InputError, some
from lfgraph.image.scaling import binary_mask
from lfgraph.scenes.dataset import Capture, DataSet
from lfgraph.scenes.frames import Frames

TRUTH = "truth"
SCENE_BYTES = 2**28  # of one scene's outputs, which its variables share


def lazy_data_set(
    programs: Programs, scenes: DataSet, shape: tuple[int, int] | None, cache: Cache | None
) -> xr.Dataset:
    within, layouts, unreadable = survey(programs, scenes, shape)
    openers = [partial(BoundScene, programs, capture, cache) for capture in scenes.captures]
    coords = {"scene": np.array(list(scenes), object), **swept_values(programs)}
    coords["set"] = ("scene", np.array(list(scenes.sets.values()), object))
    resources = next(iter(programs.programs.values())).all_resources
    dataset = stacked(openers, layouts, within, coords, resources)
    return dataset.assign_attrs(unreadable="; ".join(unreadable))


def survey(
    programs: Programs, scenes: DataSet, shape: tuple[int, int] | None
) -> tuple[Layout, list[Layout | None], list[str]]:
    """From the headers: the layout that holds every scene, each one's own, and any errors."""
    program = next(iter(programs.programs.values()))
    finders = [
        find for choices in program.nodes.values() for n in choices for find in n.files.values()
    ]
    layouts: dict[Any, list[Layout]] = {}
    each: list[Layout | None] = []
    unreadable = []
    for capture in scenes.captures:
        try:
            scene = capture.renewed().open()
            # Like scenes have one layout, and planning each of thousands would take long.
            shapes = tuple((role, frames.shape) for role, frames in scene.frames.items())
            kind = (shapes, scene.grid, tuple(find(scene) is None for find in finders))
            if kind not in layouts:
                own = layouts_of(programs, programs.plans(scene))
                layouts[kind] = [with_truth(one, scene.frames.get("mask")) for one in own]
            each.append(layouts[kind][0])
        except (InputError, OSError) as error:  # it raises again when it is computed
            each.append(None)
            unreadable.append(str(error))
    if not layouts:
        raise InputError(f"no scene can be read: {some(unreadable, 2)}")
    return united([one for own in layouts.values() for one in own], shape), each, unreadable


def with_truth(own: Layout, mask: Frames | None) -> Layout:
    if mask is None or TRUTH in own.forms:
        return own
    form = Form(("truth_y", "truth_x"), np.dtype(bool), "The scene's true mask, for scoring.")
    sizes = dict(zip(form.dims, mask.frame_shape, strict=False))
    return own._replace(forms={**own.forms, TRUTH: form}, sizes=own.sizes | sizes)


def truth_of(mask: Frames | None, within: Layout) -> np.ndarray | None:
    return None if mask is None else within.slot(TRUTH, {}).filled(binary_mask(*mask))


class BoundScene:
    """One scene's outputs, computed in this thread when they are asked for."""

    def __init__(self, programs: Programs, capture: Capture, cache: Cache | None) -> None:
        self._given, self._scene = (programs, capture, cache), capture.renewed().open()
        self._plans, self._lock = programs.plans(self._scene), threading.Lock()
        self._cache = cache or Cache(limit=SCENE_BYTES, memory=Memory())

    def read(self, name: str, swept: Mapping[str, int], within: Layout) -> np.ndarray | None:
        with self._lock:  # a second thread would repeat the steps that the first is running
            plan = self._plans.at(swept)
            if name == TRUTH and name not in plan.program.nodes:
                return truth_of(self._scene.frames.get("mask"), within)
            if not plan.has(name):
                return None
            step = shown_step(plan, name, within)
            return step.function(*map(plain, outcomes(plan.steps, step.inputs, self._cache)))

    def __reduce__(self) -> Any:
        return BoundScene, self._given

    def __sizeof__(self) -> int:
        """It tells Dask to bring the tasks to a scene, and not the scene to other workers."""
        return SCENE_BYTES // 4
