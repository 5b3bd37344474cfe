"""What belongs to the camera and not to the scene, settled once for a folder of like scenes.

One scene often misleads: a cave, a crop or a ceiling looks like its own opposite. The sample is
fixed by the scenes' names, so that shards, resumed runs and a scene opened by name all agree.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np

from lfgraph.image import depth_values, view_order
from lfgraph.image.relief import high_is_near
from lfgraph.image.scaling import eight_bit
from lfgraph.scenes.dataset import Capture
from lfgraph.scenes.scene import Part, Scene

MIXED = "mixed"
LEAST_MINORITY = 0.27  # of all evidence. One camera's misleading scenes give under half of that
CLEAR = 0.3  # the mean evidence of a minority that is no accident
LEAST_PARALLAX = 0.01  # px a step


class Question(NamedTuple):
    """`look` takes one scene's evidence, and `decide` gives the answer for some."""

    topic: str
    sample: int
    look: Callable[[Scene], Any]
    decide: Callable[[Sequence[Any]], str]


class FolderConventions:
    """The answers for one folder, found when they are first needed. Only they travel to workers."""

    def __init__(self, captures: Sequence[Capture]) -> None:
        self._captures = captures

    @cached_property
    def answers(self) -> dict[tuple[Any, ...], str]:
        """For each role and kind of scene, the convention or `MIXED`."""
        ranked = sorted(
            self._captures, key=lambda c: hashlib.sha256(ascii(c.name).encode()).digest()
        )
        looks: dict[tuple[Any, ...], list[Any]] = defaultdict(list)
        asked = Counter[str]()
        for capture in ranked[: QUESTIONS["depth"].sample]:
            roles = {source.role for source in capture.sources} & {None, *QUESTIONS}
            if any(role is None or asked[role] < QUESTIONS[role].sample for role in roles):
                with suppress(Exception):  # it fails by itself, when its turn comes
                    scene = capture.open()
                    for role, kind in _open_questions(scene):
                        asked[role] += 1
                        if asked[role] <= QUESTIONS[role].sample:
                            looks[kind] += [QUESTIONS[role].look(scene)]
        return {
            kind: QUESTIONS[kind[0]].decide(own) for kind, own in sorted(looks.items()) if own[1:]
        }

    @property
    def fingerprint(self) -> str:
        return repr(self.answers)

    def __call__(self, scene: Scene) -> Part:
        conventions, notes, warnings = {}, [], []
        for role, kind in _open_questions(scene):
            if (answer := self.answers.get(kind)) == MIXED:
                topic = QUESTIONS[role].topic
                warnings.append(f"its folder mixes conventions for {topic}, so it is judged alone")
            elif answer:
                conventions[role] = answer
                notes.append(f"{in_words(role, answer)}, as settled for its folder")
        return Part({}, conventions=conventions, notes=tuple(notes), warnings=tuple(warnings))

    def __getstate__(self) -> dict[str, Any]:
        return {"answers": self.answers}


def with_conventions(captures: Sequence[Capture]) -> list[Capture]:
    """Scenes in memory, and a scene that is alone in its folder, are left to their own guess."""
    by_folder = defaultdict(list)
    for capture in captures:
        by_folder[capture.folder].append(capture)
    shared = {k: FolderConventions(own) for k, own in by_folder.items() if k and len(own) > 1}
    return [replace(capture, conventions=shared.get(capture.folder)) for capture in captures]


def own_guesses(scene: Scene) -> Iterator[str]:
    """A line for each convention that the nodes will have to guess from this scene alone."""
    for role, _ in _open_questions(scene):
        if answer := QUESTIONS[role].decide([QUESTIONS[role].look(scene)]):
            yield f"{in_words(role, answer)}, as guessed from this scene alone"


def in_words(role: str, answer: str) -> str:
    if role == "depth":
        return f"depth: {depth_values.KINDS[answer]}"
    return f"view axes: {answer}" if role == "views" else f"slices: {answer}"


def _open_questions(scene: Scene) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """The roles whose convention the files leave open, each with what makes scenes alike."""
    kinds: dict[str, Any] = {}
    if "depth" in scene:
        kinds["depth"] = scene.frames["depth"].dtype.str
    if "views" in scene and not scene.is_stereo:
        kinds["views"] = scene.grid_shape
    if "focal_stack" in scene and not (scene.far_first or "depth" in scene or "views" in scene):
        kinds["focal_stack"] = None
    return ((role, (role, kind)) for role, kind in kinds.items() if role not in scene.conventions)


def _is_mixed(evidence: Sequence[float], least: float = LEAST_MINORITY) -> bool:
    clipped = np.clip(evidence, -1, 1)
    minority = min((clipped[clipped > 0], -clipped[clipped < 0]), key=np.sum)
    is_large = minority.sum() > least * np.abs(clipped).sum() and len(minority) >= min(
        2, len(clipped) / 2
    )
    return bool(is_large and minority.mean() > CLEAR)


def _look_at_depth(scene: Scene) -> depth_values.Look:
    (frame,) = scene.frames["depth"]
    return depth_values.look_at(frame[..., 0])


def _decide_depth(looks: Sequence[depth_values.Look]) -> str:
    kind, evidence = depth_values.kind_of(looks), [look.brightness for look in looks]
    if kind == "distance" and all(
        look.belief >= depth_values.LIKELY for look in looks
    ):  # the values say so themselves
        return MIXED if len(looks) >= 10 and _is_mixed(evidence, 1.5 * LEAST_MINORITY) else kind
    return MIXED if _is_mixed(evidence) else kind


def _look_at_views(scene: Scene) -> tuple[str, float]:
    grid = np.array(scene.grid)
    chosen = view_order.within_span(grid, 7)
    shape, views = scene.working_shape(), scene.frames["views"][chosen]
    ends = view_order.ends_of(grid[chosen], lambda indices: eight_bit(views[indices], shape))
    axes, disparity = view_order.unsigned_axes(view_order.shifts_of(ends))
    if np.abs(disparity).mean() < LEAST_PARALLAX:
        return "", 0.0
    return view_order.order_of(axes), view_order.sign_evidence(axes, disparity, lambda: ends)


def _decide_views(looks: Sequence[tuple[str, float]]) -> str:
    orders = Counter(order for order, _ in looks if order)
    if not orders:
        return ""
    ((order, count),) = orders.most_common(1)
    evidence = [value for own, value in looks if own == order]
    if count < (1 - LEAST_MINORITY) * orders.total() or _is_mixed(evidence):
        return MIXED
    sign = -1 if np.clip(evidence, -1, 1).sum() < 0 else 1
    return view_order.order_of(sign * view_order.axes_of(order))


def _look_at_stack(scene: Scene) -> float:
    stack = scene.frames["focal_stack"]
    chosen = np.unique(np.linspace(0, len(stack) - 1, 6).round().astype(int))
    slices = eight_bit(stack[chosen], scene.working_shape())
    details = (cv2.Laplacian(frame[..., 1], cv2.CV_32F) for frame in slices)
    energy = (
        np.array([cv2.GaussianBlur(np.abs(detail), (0, 0), 8) + 0.1 for detail in details]) ** 4
    )
    return high_is_near(np.tensordot(chosen, energy, 1) / energy.sum(axis=0))


def _decide_stack(evidence: Sequence[float]) -> str:
    if _is_mixed(evidence):
        return MIXED
    return "near first" if np.clip(evidence, -1, 1).sum() < 0 else "far first"


QUESTIONS = {
    "depth": Question("depth", 48, _look_at_depth, _decide_depth),
    "views": Question("the view axes", 9, _look_at_views, _decide_views),
    "focal_stack": Question("the order of slices", 12, _look_at_stack, _decide_stack),
}
