"""From what the user has chosen to what the page shows. It knows nothing of Panel."""

import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import xarray as xr

from lfgraph.core.cache import Cache
from lfgraph.core.stages import INPUT
from lfgraph.errors import LfgraphError, some, without_secrets
from lfgraph.evaluate.scores import score
from lfgraph.evaluate.tables import HEADINGS, direction
from lfgraph.graphs.recipe import with_settings
from lfgraph.image.color_scales import Scale
from lfgraph.report.explorer.frames import OVERLAYS, Frame, frame_of, overlay
from lfgraph.report.explorer.outputs import (
    REFOCUSED,
    STORED_MAP,
    TRUE_MASK,
    Computer,
    Outputs,
    Slice,
)
from lfgraph.report.explorer.point import Focus, Point, focus_at
from lfgraph.report.explorer.source import Source

SIDES = ("left", "right")
SCORES = ("s_measure", "max_f", "weighted_f", "max_e", "mae")


class Superseded(BaseException):
    """The user has chosen something else. No handler of errors should catch it."""


@dataclass(frozen=True)
class Choice:
    """`outputs` and `positions` are by side. A side with no output shows a fitting one."""

    scene: str
    outputs: Mapping[str, str] = field(default_factory=dict)
    positions: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    overlays: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)  # by "node.parameter"
    point: Point | None = None
    aperture: float = 1


class Session:
    """One user's view of a source. `on_step` is that of `Computer`."""

    def __init__(
        self, source: Source, cache: Cache | None, on_step: Callable[[str, float], None]
    ) -> None:
        self._source, self._computer = source, Computer(cache, on_step)
        self._bound: dict[tuple[str, str], Outputs] = {}
        self._made: dict[str, Any] = {}  # for each part of the page, what it was made from

    def updates(self, choice: Choice) -> Iterator[tuple[str, Frame]]:
        """The parts of the page that have changed, each as soon as it is computed."""
        self._computer.ran, start = [], time.perf_counter()
        try:
            outputs = self._outputs(choice.scene, choice.settings)
        except Exception as error:
            self._made.clear()
            yield from ((side, _failure(error)) for side in SIDES)
            yield from ((part, {}) for part in ("overlays", "focus", "scores", "remarks"))
            return
        names = {
            side: choice.outputs.get(side) or _default(side, outputs, choice) for side in SIDES
        }
        positions = {dim: at for own in choice.positions.values() for dim, at in own.items()}
        swept = {dim: at for dim, at in positions.items() if dim in outputs.swept}
        base = (choice.scene, repr(choice.settings))
        point = (choice.point, choice.aperture, swept)
        found_map = outputs.first_of(*_maps(names, choice))
        is_scored = bool(choice.settings) or "map" in choice.overlays or found_map in names.values()

        parts: list[tuple[str, Any, Callable[[], Frame]]] = [
            ("menu", names, partial(_menu, outputs, names))
        ]
        for side, name in names.items():
            own = choice.positions.get(side, {})
            inputs = (name, own, point if name == REFOCUSED else None)
            parts.append((side, inputs, partial(_side, outputs, name, own, choice, swept)))
        parts += [
            ("focus", point, partial(_focus, outputs, choice, swept)),
            (
                "overlays",
                (choice.overlays, found_map, swept),
                partial(_overlays, outputs, choice, found_map, swept),
            ),
            (
                "scores",
                (is_scored, found_map, swept),
                partial(self._scores, outputs, choice, found_map if is_scored else None, swept),
            ),
        ]
        for part, inputs, make in parts:
            if self._made.get(part) != (base, inputs):
                self._made.pop(part, None)
                yield "pending", {"part": part}
                try:
                    frame = make()
                except Exception as error:
                    frame = _failure(error)
                yield part, frame
                self._made[part] = (base, inputs)
        lines = [*((line, True) for line in self._source.warnings), *outputs.notes]
        yield "remarks", {"lines": lines}
        if ran := list(dict.fromkeys(self._computer.ran)):
            seconds = time.perf_counter() - start
            yield "ran", {"text": f"Ran {some(ran, 4)} in {seconds:.2f} s", "all": ", ".join(ran)}

    def _outputs(self, scene: str, settings: Mapping[str, Any]) -> Outputs:
        """Those of the latest settings are held, and those of none."""
        key = (scene, repr(settings))
        if key not in self._bound:
            graph = with_settings(self._source.graph, settings)
            self._bound = {
                k: own
                for k, own in self._bound.items()
                if k[0] == scene and (not settings or k[1] == "{}")
            }
            self._bound[key] = Outputs(self._source, scene, graph, self._computer)
        return self._bound[key]

    def _scores(
        self, outputs: Outputs, choice: Choice, name: str | None, swept: Mapping[str, int]
    ) -> Frame:
        if TRUE_MASK not in outputs:
            return {"text": "This scene has no true mask."}
        if name is None:
            return {"text": "Show the map, or change a setting, to score it."}
        truth = outputs.values_of(TRUE_MASK, {})
        now = score(outputs.values_of(name, swept), truth)
        if not choice.settings:
            return {"rows": [[HEADINGS[key], f"{now[key]:.3f}"] for key in SCORES]}
        before = score(self._outputs(choice.scene, {}).values_of("saliency", swept), truth)
        changes = {key: round(float(now[key] - before[key]), 3) for key in SCORES}
        return {
            "rows": [[HEADINGS[k], f"{now[k]:.3f}", f"{changes[k] + 0:+.3f}"] for k in SCORES],
            "gains": [changes[key] * direction(key) for key in SCORES],
        }


def _maps(names: Mapping[str, str], choice: Choice) -> tuple[str, ...]:
    """The map that is scored and overlaid: a run's own, until the user turns to the graph's."""
    is_new = choice.settings or "saliency" in names.values()
    return ("saliency", STORED_MAP) if is_new else (STORED_MAP, "saliency")


def _default(side: str, outputs: Outputs, choice: Choice) -> str:
    if side == "left":
        wanted: tuple[str, ...] = ("input views", "input focal_stack", "input all_focus")
    else:
        wanted = (*_maps({}, choice), "depth", "all_focus")
    return outputs.first_of(*wanted) or next(iter(outputs))


def _menu(outputs: Outputs, names: Mapping[str, str]) -> Frame:
    """For each stage, its outputs by their lines in the list."""
    stages: dict[str, dict[str, str]] = {}
    for name, output in outputs.items():
        stages.setdefault(output.stage, {})[f"{name} — {output.description}".rstrip(" —")] = name
    stages.setdefault(INPUT, {})[f"{REFOCUSED} — Focused on the point that you click."] = REFOCUSED
    if absent := {name: name for name in names.values() if name not in (*outputs, REFOCUSED)}:
        stages["Not in this scene"] = absent
    return {"stages": stages, "names": names}


def _side(
    outputs: Outputs,
    name: str,
    positions: Mapping[str, int],
    choice: Choice,
    swept: Mapping[str, int],
) -> Frame:
    if name == REFOCUSED:
        focus = focus_at(outputs, swept, choice.point or (0.5, 0.5), choice.aperture)
        return {"name": name} | _refocused(focus)
    if name not in outputs:
        return {"name": name, "text": f"This scene has no {name}."}
    shown = outputs.slice(name, positions)
    about = {"name": name, "caption": outputs[name].description, "sliders": shown.sliders}
    return about | frame_of(shown)


def _refocused(focus: Focus | None) -> Frame:
    if focus is None:
        return {"text": "This scene has no depth, so it cannot be refocused."}
    array = xr.DataArray(focus.picture, dims=("y", "x", "channel"))
    return frame_of(Slice(array, Scale("gray", 0, 255), [])) | {"caption": focus.caption}


def _focus(outputs: Outputs, choice: Choice, swept: Mapping[str, int]) -> Frame:
    if choice.point is None:
        return {}
    focus = focus_at(outputs, swept, choice.point, choice.aperture)
    more = {"cuts": focus.cuts, "has_aperture": focus.has_aperture} if focus else {}
    return _refocused(focus) | more | {"point": choice.point}


def _overlays(
    outputs: Outputs, choice: Choice, found_map: str | None, swept: Mapping[str, int]
) -> Frame:
    names = {
        kind: found_map if kind == "map" else outputs.first_of(*OVERLAYS[kind][0])
        for kind in choice.overlays
    }
    return {"layers": [overlay(kind, outputs, name, swept) for kind, name in names.items() if name]}


def _failure(error: Exception) -> Frame:
    """A fault in a node's own code comes with its traceback."""
    if isinstance(error, LfgraphError | OSError):
        return {"error": without_secrets(str(error))}
    lines = traceback.format_exception(error, limit=-3)
    return {"error": without_secrets(lines[-1].strip()), "details": without_secrets("".join(lines))}
