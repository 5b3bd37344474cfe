"""Estimate camera conventions, such as the polarity of depth, once per folder.

Similar scenes of a folder form a group, and a sample of each group votes. A single scene is
unreliable: in a cave, a crop or a ceiling, the cues point the wrong way. The sample depends only on
the scenes' names, so shards, resumed runs and a scene opened by name all agree.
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

from lfgraph.files.place import Place
from lfgraph.image import depth_values, view_order
from lfgraph.image.relief import high_is_near
from lfgraph.image.scaling import eight_bit
from lfgraph.image.view_order import LEFT_FIRST, RIGHT_FIRST
from lfgraph.scenes.dataset import Capture
from lfgraph.scenes.scene import Part, Scene

MIXED = "mixed"
LEAST_MINORITY = 0.27  # the share of contrary evidence above which a group is mixed
CLEAR = 0.3  # the minority's mean evidence must also exceed this
CLEAR_GROUP = 0.75  # summed evidence that a few scenes of one camera rarely reach by chance
LEAST_PARALLAX = 0.01  # pixels between adjacent views
_SAME_FORMATS = {".jpeg": ".jpg", ".tiff": ".tif", ".hdf5": ".h5"}


class Question(NamedTuple):
    """A convention to estimate: `look` measures one scene, and `decide` pools the measurements."""

    role: str
    topic: str
    sample: int
    look: Callable[[Scene], Any]
    decide: Callable[[Sequence[Any]], str]


#: A question's name, and what its scenes share: the dtype of their depth, or their grid shape.
#: Subgroups of depth maps append the file format, and then the size.
Group = tuple[Any, ...]


class FolderConventions:
    """The conventions of one folder, estimated on first use. Only the answers are pickled."""

    def __init__(self, captures: Sequence[Capture]) -> None:
        self._captures = captures
        self._looked_at: dict[Place, str] = {}  # the stamps of the files behind the answers

    @cached_property
    def answers(self) -> dict[Group, str]:
        """The convention of each group, or `MIXED`. A subgroup is listed only if it differs."""
        looks: dict[Group, list[Any]] = defaultdict(list)
        cameras: dict[Group, list[Group]] = defaultdict(list)
        asked, looked_at = Counter[Group](), dict[Place, str]()
        for capture in self._sample():
            roles = {source.role for source in capture.sources}
            quotas = {name: (name, _format_of(capture, q.role)) for name, q in QUESTIONS.items()}
            wanted = {name for name, q in QUESTIONS.items() if asked[quotas[name]] < q.sample}
            if None in roles or roles & {QUESTIONS[name].role for name in wanted}:
                with suppress(Exception):  # a damaged scene is reported when it is processed
                    scene = capture.open()
                    for name, group in _open_questions(scene):
                        asked[quotas[name]] += 1
                        if name in wanted:
                            looks[group].append(QUESTIONS[name].look(scene))
                            cameras[group].append(_camera_of(scene, capture))
                            files = _files_of(capture, QUESTIONS[name].role)
                            looked_at |= {f: scene.stamps[f] for f in files if f.is_local}
        self._looked_at, answers = looked_at, {}
        for group, own in sorted(looks.items()):
            if len(own) > 1:
                answers[group] = QUESTIONS[group[0]].decide(own)
                if group[0] == "depth":
                    others = _depth_by_camera(own, cameras[group], answers[group])
                    answers |= {(*group, *camera): answer for camera, answer in others.items()}
        return answers

    def _sample(self) -> Iterator[Capture]:
        """Sample each depth format separately, so that a camera with few scenes is included."""
        taken = Counter[str]()
        for capture in sorted(self._captures, key=_rank):
            taken[ending := _format_of(capture, "depth")] += 1
            if taken[ending] <= QUESTIONS["depth"].sample:
                yield capture

    def refresh(self) -> None:
        """Discard the answers if any file from which they were estimated has changed."""
        if any(file.stamp != stamp for file, stamp in self._looked_at.items()):
            vars(self).pop("answers", None)

    @property
    def fingerprint(self) -> str:
        """The answers as text, omitting stereo pairs in the default order (left eye first)."""
        return repr({k: v for k, v in self.answers.items() if (k[0], v) != ("pair", LEFT_FIRST)})

    def __call__(self, scene: Scene, capture: Capture) -> Part:
        conventions, notes, warnings = {}, [], []
        for name, group in _open_questions(scene):
            ending, size = _camera_of(scene, capture)
            groups = ((*group, ending, size), (*group, ending), group)
            answer = next((self.answers[one] for one in groups if one in self.answers), "")
            if answer == MIXED:
                topic = QUESTIONS[name].topic
                warnings.append(f"its folder mixes conventions for {topic}, so it is judged alone")
            elif answer:
                conventions[QUESTIONS[name].role] = answer
                notes.append(f"{in_words(name, answer)}, by a vote of scenes in its folder")
        return Part({}, conventions=conventions, notes=tuple(notes), warnings=tuple(warnings))

    def __getstate__(self) -> dict[str, Any]:
        return {"answers": self.answers, "_looked_at": {}}


def with_conventions(captures: Sequence[Capture]) -> list[Capture]:
    """Attach each folder's conventions. Scenes in memory, or alone in a folder, get none."""
    by_folder = defaultdict(list)
    for capture in captures:
        by_folder[capture.folder].append(capture)
    shared = {k: FolderConventions(own) for k, own in by_folder.items() if k and len(own) > 1}
    return [replace(capture, conventions=shared.get(capture.folder)) for capture in captures]


def own_guesses(scene: Scene) -> Iterator[str]:
    """Describe each convention that the nodes will have to estimate from this scene alone."""
    for name, _ in _open_questions(scene):
        if answer := QUESTIONS[name].decide([QUESTIONS[name].look(scene)]):
            yield f"{in_words(name, answer)}, as guessed from this scene alone"


def in_words(question: str, answer: str) -> str:
    if question == "depth":
        return f"depth: {depth_values.KINDS[answer]}"
    if question == "pair":
        return f"the {'left' if answer == LEFT_FIRST else 'right'} eye is first"
    return f"view axes: {answer}" if question == "views" else f"slices: {answer}"


def _open_questions(scene: Scene) -> Iterator[tuple[str, Group]]:
    """The conventions that the scene's files do not state, each with the scene's group."""
    kinds: dict[str, Any] = {}
    if "depth" in scene:
        kinds["depth"] = scene.frames["depth"].dtype.str
    if "views" in scene:
        kinds["pair" if scene.is_stereo else "views"] = scene.grid_shape
    if "focal_stack" in scene and not (scene.far_first or "depth" in scene or "views" in scene):
        kinds["focal_stack"] = None
    for name, kind in kinds.items():
        if QUESTIONS[name].role not in scene.conventions:
            yield name, (name, kind)


def _rank(capture: Capture) -> bytes:
    return hashlib.sha256(ascii(capture.name).encode()).digest()


def _files_of(capture: Capture, role: str) -> list[Place]:
    return [file for one in capture.sources if one.role in (role, None) for file in one.places]


def _format_of(capture: Capture, role: str) -> str:
    """The extension of a separate depth file, or "". Other roles are not grouped by format."""
    files = [one.places[0] for one in capture.sources if one.role == role == "depth"]
    return _SAME_FORMATS.get(files[0].suffix, files[0].suffix) if files else ""


def _camera_of(scene: Scene, capture: Capture) -> Group:
    depth = scene.frames.get("depth")
    return _format_of(capture, "depth"), depth and depth.frame_shape[:2]


def _depth_by_camera(
    looks: Sequence[depth_values.Look], cameras: Sequence[Group], usual: str
) -> dict[Group, str]:
    """The answers of the (format,) and (format, size) subgroups that differ from their parent's.

    Each file format is assumed to come from its own camera, and a format with one file gets no
    answer. Sizes can coincide by chance, so a size needs clear evidence. Sizes that occur only once
    are pooled in one subgroup.
    """
    formats: dict[str, dict[Any, list[depth_values.Look]]] = defaultdict(lambda: defaultdict(list))
    counts = Counter(cameras)
    for look, (ending, size) in zip(looks, cameras, strict=True):
        formats[ending][size if counts[ending, size] > 1 else None].append(look)
    answers: dict[Group, str] = {}
    for ending, sizes in sorted(formats.items()):
        together = [look for own in sizes.values() for look in own]
        common = _decide_depth(together) if len(together) > 1 else ""
        by_size = {size: _clear_answer(own, common) for size, own in sizes.items()}
        rest = by_size.pop(None, common)
        if rest != usual:
            answers[(ending,)] = rest
        answers |= {(ending, size): own for size, own in sorted(by_size.items()) if own != rest}
    return answers


def _clear_answer(looks: Sequence[depth_values.Look], common: str) -> str:
    """The answer of these depth maps if their evidence is clear, otherwise `common`."""
    own = _decide_depth(looks)
    evidence = np.clip([look.brightness for look in looks], -1, 1).sum()
    is_clear = len(looks) > 1 and own != MIXED and abs(evidence) > CLEAR_GROUP
    differs = common == MIXED or (own == "bright") != (common == "bright")
    return own if is_clear and differs else common


def _is_mixed(evidence: Sequence[float], least: float = LEAST_MINORITY) -> bool:
    clipped = np.clip(evidence, -1, 1)
    minority = min((clipped[clipped > 0], -clipped[clipped < 0]), key=np.sum)
    has_weight = minority.sum() > least * np.abs(clipped).sum()
    has_members = len(minority) >= min(2, len(clipped) / 2)
    return bool(has_weight and has_members and minority.mean() > CLEAR)


def _look_at_depth(scene: Scene) -> depth_values.Look:
    (frame,) = scene.frames["depth"]
    return depth_values.look_at(frame[..., 0])


def _decide_depth(looks: Sequence[depth_values.Look]) -> str:
    kind, evidence = depth_values.kind_of(looks), [look.brightness for look in looks]
    # If the values clearly look like distances, more contrary evidence is tolerated.
    if kind == "distance" and all(look.belief >= depth_values.LIKELY for look in looks):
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


def _look_at_pair(scene: Scene) -> float:
    return view_order.eye_evidence(eight_bit(scene.frames["views"], scene.working_shape()))


def _decide_pair(evidence: Sequence[float]) -> str:
    if _is_mixed(evidence):
        return MIXED
    return RIGHT_FIRST if np.clip(evidence, -1, 1).sum() < view_order.SWAPPED else LEFT_FIRST


QUESTIONS = {
    "depth": Question("depth", "depth", 48, _look_at_depth, _decide_depth),
    "views": Question("views", "the view axes", 9, _look_at_views, _decide_views),
    "pair": Question("views", "the order of eyes", 9, _look_at_pair, _decide_pair),
    "focal_stack": Question(
        "focal_stack", "the order of slices", 12, _look_at_stack, _decide_stack
    ),
}
