"""The parts of the page. Each is made by a method of `Viewer`, from plain values of the state."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr
from cachetools import LRUCache

from lfgraph.core.stages import INPUT, ORDER
from lfgraph.errors import InputError, some
from lfgraph.evaluate.disparity_scores import DISPARITY_SCORES, disparity_scores
from lfgraph.evaluate.tables import HEADINGS, direction
from lfgraph.graphs.scene import scene_graph
from lfgraph.image.color_scales import Scale
from lfgraph.nodes.dims import PLANE
from lfgraph.report.explorer import differences
from lfgraph.report.explorer.fields import default_weights, fields_of
from lfgraph.report.explorer.methods import GraphMethod
from lfgraph.report.explorer.outputs import STORED, GraphOutputs, Listed, OpenScene, Outputs
from lfgraph.report.explorer.pictures import Frame, Overlay, Picture, is_table, table_of
from lfgraph.report.explorer.point import focus_at
from lfgraph.report.explorer.slices import Slicer
from lfgraph.report.explorer.state import Point, Side, State, Variant
from lfgraph.scenes.scene import WORKING_SIZE

SCORES = ("s_measure", "max_f", "weighted_f", "max_e", "mae")
REFOCUSED = "refocused here"
#: What is scored under each of these outputs. Under any other, it is the map.
_SCORED = {
    **{name: name for name in ("saliency", "full_disparity", "disparity", "coarse_disparity")},
    differences.MAP_ERRORS: "saliency",
    differences.DISPARITY_ERRORS: "full_disparity",
}
_SUITABLE = {
    "left": ("input views", "input focal_stack", "input all_focus"),
    "right": ("saliency", "depth", "all_focus"),
}
Lens = tuple[Point, float]  # the clicked point, and the aperture


class Part(NamedTuple):
    """What the page gets, and the picture from which it may ask for details and values."""

    frame: Frame
    picture: Picture | Overlay | None = None


class Request(NamedTuple):
    """A method of `Viewer` and its arguments. With the scene, they decide a part."""

    make: Callable[..., Part]
    arguments: tuple[Any, ...]


def requests(state: State) -> dict[str, Request]:
    """The parts that a state shows, in the order in which they are made."""
    sides, right = state.sides, state.right.variant
    lens = (state.point or (0.5, 0.5), state.aperture)
    found: dict[str, tuple[Any, ...]] = {}
    for name, side in sides.items():
        found[f"{name} menu"] = (Viewer.menu, name, side.variant)
    if state.tab == "settings":
        found["fields"] = (Viewer.fields, state.edited.unedited)
    for name, side in sides.items():
        found[name] = (Viewer.side, name, side, lens if side.output == REFOCUSED else None)
    if state.point and state.tab == "point":
        found["point"] = (Viewer.point, right, lens)
    for name, side in sides.items() if state.overlays else ():
        found[f"{name} overlay"] = (Viewer.overlay, side.variant, state.overlays)
    if state.shows_difference:
        found["difference"] = (Viewer.difference, state.left, state.right, state.reference)
    on_left, on_right = (_SCORED.get(side.output) for side in sides.values())
    found["right scores"] = (Viewer.scores, right, on_right or "saliency", state.reference)
    if (left := state.left.variant) != right or on_left not in (None, on_right or "saliency"):
        reference = state.reference if left == right else left
        found["left scores"] = (Viewer.scores, left, on_left or "saliency", reference)
    if state.tab == "settings":
        found["weights"] = (Viewer.weights, state.edited.unedited)
    # Remarks come from all that has been computed, so they follow every other part.
    found["remarks"] = (Viewer.remarks, state)
    return {name: Request(make, tuple(arguments)) for name, (make, *arguments) in found.items()}


class Viewer:
    """Makes the parts for one scene, and holds what they have in common."""

    def __init__(self, opened: OpenScene) -> None:
        self.opened, self._source, self._slicer = opened, opened.source, Slicer()
        self._outputs: LRUCache = LRUCache(8)

    @property
    def files(self) -> set[Path]:
        """The local files that the parts so far depend on."""
        graphs = (own for own in self._outputs.values() if isinstance(own, GraphOutputs))
        return {*self.opened.files, *(file for own in graphs for file in own.files)}

    def outputs(self, variant: Variant) -> Outputs:
        if variant not in self._outputs:
            self._outputs[variant] = self.opened.outputs(variant)
        found: Outputs = self._outputs[variant]
        return found

    def menu(self, name: str, variant: Variant) -> Part:
        """The outputs by stage, each with its description."""
        order = [STORED, *ORDER[:-1], differences.TRUTH, ORDER[-1]]
        stages: dict[str, dict[str, str]] = {stage: {} for stage in order}
        for output, (stage, description) in self._listed(variant).items():
            stages[stage][output] = description
        frame = {
            "stages": {stage: own for stage, own in stages.items() if own},
            "suitable": self._shown(name, Side(variant)),
            "scene": self.opened.name,
            "input_shape": self.opened.scene.input_shape if self.opened.inputs else None,
        }
        return Part(frame)

    def side(self, name: str, side: Side, lens: Lens | None) -> Part:
        shown, listed = self._shown(name, side), self._listed(side.variant)
        label, outputs = self._source.label_of(side.variant), self.outputs(side.variant)
        if shown not in listed:
            return Part({"name": shown, "text": f"{label} has no {shown} for this scene."})
        about: Frame = {"name": shown, "caption": listed[shown].description}
        about["title"] = f"{self.opened.name}: {shown}"
        if not shown.startswith("input "):
            about["title"] += f" of {label}"
        if lens is not None:
            frame, picture = self.point(side.variant, lens)
            return Part(about | {k: value for k, value in frame.items() if k != "cuts"}, picture)
        if shown == differences.MAP_ERRORS:
            return _drawn(differences.map_errors(outputs), about)
        if shown == differences.DISPARITY_ERRORS:
            return _drawn(differences.disparity_errors(outputs), about)
        array, scale, sliders = self._slicer(outputs, shown, dict(side.positions))
        about["sliders"] = [one._asdict() for one in sliders]
        if is_table(array):
            return Part(about | {"table": table_of(array)})
        return _drawn(Picture(array, scale), about)

    def point(self, variant: Variant, lens: Lens) -> Part:
        outputs = self.outputs(variant)
        if not isinstance(outputs, GraphOutputs):  # stored maps hold no depth
            if (key := ("graph of", variant)) not in self._outputs:
                method = self._source.graph_of(variant, self.opened.name)
                method = method or GraphMethod(scene_graph(), None, WORKING_SIZE)
                self._outputs[key] = GraphOutputs(self.opened, method)
            outputs = self._outputs[key]
        if (focus := focus_at(outputs, *lens)) is None:
            return Part({"text": "This scene has no depth, so it cannot be refocused."})
        array = xr.DataArray(focus.picture, dims=(*PLANE, "channel"))
        about = {"caption": focus.caption, "cuts": focus.cuts, "has_aperture": focus.has_aperture}
        return _drawn(Picture(array, Scale("gray", 0, 255)), about)

    def overlay(self, variant: Variant, kinds: tuple[str, ...]) -> Part:
        outputs, layers = self.outputs(variant), {}
        if "map" in kinds and "saliency" in outputs:
            layers["map"] = outputs.levels() > 127
        if "true mask" in kinds and self.opened.has("mask"):
            layers["true mask"] = self.opened.scorer.mask
        if "regions" in kinds and (name := outputs.first_of("regions", "cells")):
            layers["regions"] = outputs.array(name).values
        lacking = [kind for kind in kinds if kind not in layers]
        about = {"text": f"There is no {' or '.join(lacking)} to outline."} if lacking else {}
        return _drawn(Overlay(layers), about) if layers else Part(about)

    def difference(self, left: Side, right: Side, reference: Variant) -> Part:
        """The right picture minus the left, if both show one plane. Otherwise, that of the maps."""
        name = self._shown("right", right)
        sides = [(self.outputs(side.variant), side) for side in (right, left)]
        is_shared = name == self._shown("left", left) and all(name in own for own, _ in sides)
        if is_shared and name != "saliency":
            one, other = (self._slicer(own, name, dict(s.positions)).array for own, s in sides)
            if one.ndim == 2 and one.shape == other.shape and not is_table(one):
                words = f"{self.opened.name}: {name}, the right minus the left"
                about = {
                    "name": "difference",
                    "title": words,
                    "caption": "Red is more on the right.",
                }
                return _drawn(differences.of_planes(one.values, other.values), about)
        if reference == right.variant:
            return Part({"text": "Edit a setting, or choose a method on the left, to compare."})
        maps = (self.outputs(variant).levels() for variant in (right.variant, reference))
        first, second = map(self._source.label_of, (right.variant, reference))
        about = {
            "name": "difference",
            "title": f"{self.opened.name}: the difference of the maps",
            "caption": f"Red is more salient in {first}. Blue is more salient in {second}.",
        }
        return _drawn(differences.of_maps(*maps), about)

    def scores(self, variant: Variant, output: str, reference: Variant) -> Part:
        """The scores of a map or a disparity, and their changes from those of `reference`."""
        outputs = self.outputs(variant)
        if output not in outputs:
            return Part({})
        what = "The map" if output == "saliency" else output
        label = self._source.label_of(variant)
        frame: Frame = {"title": f"{what} of {label}, on {self.opened.name}"}
        if output == "saliency":
            frame["confidence"] = outputs.confidence()
        if not (now := self._scores(outputs, output)):
            truth = "mask" if output == "saliency" else "disparity"
            return Part(frame | {"text": f"This scene has no true {truth}."})
        headings = HEADINGS | DISPARITY_SCORES
        frame["cells"] = [{"heading": headings[k], "value": f"{now[k]:.3f}"} for k in now]
        if reference != variant and (before := self._scores_if_any(reference, output)):
            frame["reference"] = self._source.label_of(reference)
            for cell, key in zip(frame["cells"], now, strict=True):
                change = round(now[key] - before[key], 3) + 0.0
                sign = -1 if key in DISPARITY_SCORES else direction(key)
                cell |= {
                    "change": f"{change:+.3f}",
                    "is_gain": change * sign > 0 if change else None,
                }
        return Part(frame)

    def fields(self, variant: Variant) -> Part:
        if (method := self._source.graph_of(variant, self.opened.name)) is None:
            return Part({"text": f"{variant.method} has no graph to edit."})
        return Part(fields_of(self.opened, method, variant))

    def weights(self, variant: Variant) -> Part:
        method = self._source.graph_of(variant, self.opened.name)
        return Part({"defaults": default_weights(self.opened, method, variant) if method else {}})

    def remarks(self, state: State) -> Part:
        """Each side's warnings and notes, and the nodes that ran for the right side."""
        frame: Frame = {}
        said: set[tuple[str, bool]] = set()
        for name, side in reversed(state.sides.items()):
            outputs = self._outputs.get(side.variant)
            lines = [line for line in (outputs.remarks if outputs else ()) if line not in said]
            said |= {*lines} if side.variant == state.left.variant else set()
            frame[name] = lines
        outputs = self._outputs.get(state.right.variant)
        if isinstance(outputs, GraphOutputs) and (ran := outputs.ran):
            frame["ran"] = f"Ran {some(ran, 4)} on {self.opened.name}, in {outputs.seconds:.2f} s"
            frame["all_ran"] = ", ".join(ran)
        return Part(frame)

    def file(self, name: str, state: State) -> tuple[str, bytes]:
        """The name and the bytes of a PNG file with a picture of the page, at its full size."""
        make, arguments = requests(state)[name]
        frame, picture = make(self, *arguments)
        if not isinstance(picture, Picture):
            raise InputError("there is no picture to save.")
        side, shown = state.sides.get(name), frame.get("name", "refocused")
        written = self.outputs(side.variant).file_of(shown) if side else None
        return f"{self.opened.name}-{shown.replace(' ', '-')}.png", written or picture.file()

    def _listed(self, variant: Variant) -> dict[str, Listed]:
        outputs = self.outputs(variant)
        refocused = {REFOCUSED: Listed(INPUT, "Focused on the point you click.")}
        return outputs.listed | refocused | differences.listed_errors(outputs)

    def _shown(self, name: str, side: Side) -> str:
        outputs = self.outputs(side.variant)
        return side.output or outputs.first_of(*_SUITABLE[name]) or next(iter(outputs.listed))

    def _scores(self, outputs: Outputs, output: str) -> dict[str, float]:
        if output == "saliency":
            scores = outputs.scores()
            return {key: float(scores[key]) for key in SCORES if scores}
        if not self.opened.has("true_disparity"):
            return {}
        return disparity_scores(outputs.array(output).values, differences.true_disparity(outputs))

    def _scores_if_any(self, variant: Variant, output: str) -> dict[str, float]:
        """A failure of the other method must not hide the scores of this one."""
        try:
            return self._scores(self.outputs(variant), output)
        except Exception:
            return {}


def _drawn(picture: Picture | Overlay, about: Frame) -> Part:
    return Part(about | picture.frame(), picture)
