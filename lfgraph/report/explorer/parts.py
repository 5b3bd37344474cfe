"""The parts of the page for one `Choice`. Each is a frame made from a scene's outputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import xarray as xr

from lfgraph.core.stages import INPUT
from lfgraph.evaluate.scores import score
from lfgraph.evaluate.tables import HEADINGS, direction
from lfgraph.image.color_scales import Scale
from lfgraph.report.explorer.frames import Frame, frame_of, overlay
from lfgraph.report.explorer.outputs import REFOCUSED, STORED_MAP, TRUE_MASK, Outputs, Slice
from lfgraph.report.explorer.point import Point, focus_at

SIDES = ("left", "right")
SCORES = ("s_measure", "max_f", "weighted_f", "max_e", "mae")


@dataclass(frozen=True)
class Choice:
    """The user's selections. `outputs` and `positions` are by side; unset sides use a default."""

    scene: str
    outputs: Mapping[str, str] = field(default_factory=dict)
    positions: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    overlays: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)  # by "node.parameter"
    point: Point | None = None
    aperture: float = 1


class Parts:
    """Builds the page's parts. `unedited` returns the outputs without the choice's settings."""

    def __init__(self, choice: Choice, outputs: Outputs, unedited: Callable[[], Outputs]) -> None:
        self._choice, self._outputs, self._unedited = choice, outputs, unedited
        positions = {
            dim: at for side in SIDES for dim, at in choice.positions.get(side, {}).items()
        }
        self._swept = {dim: at for dim, at in positions.items() if dim in outputs.swept}
        # Use a run's stored map, until the user edits a setting or selects `saliency`.
        is_edited = choice.settings or "saliency" in choice.outputs.values()
        preferred = ("saliency", STORED_MAP) if is_edited else (STORED_MAP, "saliency")
        self._map = outputs.first_of(*preferred)
        fitting = {
            "left": outputs.first_of("input views", "input focal_stack", "input all_focus"),
            "right": self._map or outputs.first_of("depth", "all_focus"),
        }
        self._names = {k: choice.outputs.get(k) or fitting[k] or next(iter(outputs)) for k in SIDES}
        is_shown = "map" in choice.overlays or self._map in self._names.values()
        self._scored = self._map if is_shown or choice.settings else None

    def makers(self) -> dict[str, tuple[Any, Callable[[], Frame]]]:
        """For each part: its inputs besides the scene and settings, and its builder."""
        choice, swept = self._choice, self._swept
        lens = (choice.point, choice.aperture, swept)
        sides = {
            side: (
                (name, lens if name == REFOCUSED else choice.positions.get(side)),
                partial(self._side, side),
            )
            for side, name in self._names.items()
        }
        return {
            "menu": (self._names, self._menu),
            **sides,
            "focus": (lens, self._focus),
            "overlays": ((choice.overlays, self._map, swept), self._overlays),
            "scores": ((self._scored, swept), self._scores),
        }

    def _menu(self) -> Frame:
        """The menu of outputs: for each stage, a dict from menu text to output name."""
        stages: dict[str, dict[str, str]] = {}
        for name, (stage, description, _) in self._outputs.items():
            stages.setdefault(stage, {})[f"{name} — {description}" if description else name] = name
        stages.setdefault(INPUT, {})[f"{REFOCUSED} — Focused on the point you click."] = REFOCUSED
        if absent := {*self._names.values()} - {*self._outputs, REFOCUSED}:
            stages["Not in this scene"] = {name: name for name in sorted(absent)}
        return {"stages": stages, "names": self._names}

    def _side(self, side: str) -> Frame:
        name = self._names[side]
        if name == REFOCUSED:
            return {"name": name} | self._refocused(self._choice.point or (0.5, 0.5))
        if name not in self._outputs:
            return {"name": name, "text": f"This scene has no {name}."}
        shown = self._outputs.slice(name, self._choice.positions.get(side, {}))
        about = {"name": name, "caption": self._outputs[name].description}
        return about | frame_of(shown) | {"sliders": shown.sliders}

    def _focus(self) -> Frame:
        point = self._choice.point
        return {} if point is None else self._refocused(point) | {"point": point}

    def _refocused(self, point: Point) -> Frame:
        focus = focus_at(self._outputs, self._swept, point, self._choice.aperture)
        if focus is None:
            return {"text": "This scene has no depth, so it cannot be refocused."}
        array = xr.DataArray(focus.picture, dims=("y", "x", "channel"))
        about = {"caption": focus.caption, "cuts": focus.cuts, "has_aperture": focus.has_aperture}
        return frame_of(Slice(array, Scale("gray", 0, 255), [])) | about

    def _overlays(self) -> Frame:
        names = {
            "map": self._map,
            "regions": self._outputs.first_of("regions", "cells"),
            "true mask": self._outputs.first_of(TRUE_MASK),
        }
        layers, lacking = [], []
        for kind in self._choice.overlays:
            if name := names[kind]:
                layers.append(overlay(kind, self._outputs.values_of(name, self._swept)))
            else:
                lacking.append(kind)
        return {
            "layers": layers,
            "text": f"This scene has no {' or '.join(lacking)}." if lacking else "",
        }

    def _scores(self) -> Frame:
        """The map's scores, and after an edit their changes from the unedited graph."""
        if TRUE_MASK not in self._outputs:
            return {"text": "This scene has no true mask."}
        if self._scored is None:
            return {"text": "Show the map, or change a setting, to score it."}
        truth = self._outputs.values_of(TRUE_MASK, {})
        now = score(self._outputs.values_of(self._scored, self._swept), truth)
        rows = [[HEADINGS[key], f"{now[key]:.3f}"] for key in SCORES]
        if not self._choice.settings:
            return {"rows": rows}
        before = score(self._unedited().values_of(self._scored, self._swept), truth)
        changes = {key: round(float(now[key] - before[key]), 3) for key in SCORES}
        return {
            "rows": [
                [*row, f"{changes[key]:+z.3f}"] for row, key in zip(rows, SCORES, strict=True)
            ],
            "gains": [changes[key] * direction(key) for key in SCORES],
        }
