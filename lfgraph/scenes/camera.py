"""What a camera file or the user states of a scene's camera, and how it applies to the scene."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lfgraph.errors import InputError
from lfgraph.scenes.frames import DepthScale, Frames
from lfgraph.scenes.scene import Intrinsics, Part, Scene, merged

#: How far a principal point lies from the picture's centre at most, as a fraction of its sides.
#: Intrinsics that were calibrated at half the picture's size give 0.25.
OFF_CENTER = 0.15
RESIZE_TOLERANCE = 0.015  # relative, on the aspect ratio of a picture that was resized
AGREEMENT = 0.01  # relative: how far the user's values lie from the files' without a warning


@dataclass(frozen=True, repr=False)
class Camera(Part):
    """A part without frames, which states how a scene's pixels and values turn into metres.

    Attributes
    ----------
    file : str
        The camera file's name. It is empty if the user is the source.
    lens : Intrinsics, optional
    rig : (float, float), optional
        (a, b), such that a + b * disparity is the inverse of the distance in metres.
    shape : (int, int), optional
        The height and width of the picture in whose pixels `lens` and `rig` are, if it is stated.
    unit : float, optional
        The metres that a value of 1 in the depth map stands for.
    needs_integers : bool
        Whether the unit follows from the file only if the depth map holds integers.
    """

    frames: Any = field(default_factory=dict)
    file: str = ""
    lens: Intrinsics | None = None
    rig: tuple[float, float] | None = None
    shape: tuple[int, int] | None = None
    unit: float | None = None
    needs_integers: bool = False


def stated_camera(intrinsics: Any = None, unit: float | None = None) -> Camera | None:
    """Check the user's `intrinsics` and `unit`. None if neither is given."""
    if intrinsics is None and unit is None:
        return None
    lens = None if intrinsics is None else intrinsics_of(intrinsics)
    if intrinsics is not None and not (lens and is_valid(lens)):
        raise InputError(
            "intrinsics are fx, fy, cx, cy in pixels, with fx and fy above 0, or a 3x3 camera "
            f"matrix; not {' '.join(str(intrinsics).split())}."
        )
    if unit is not None and not (np.isreal(unit) and np.ndim(unit) == 0 and 0 < unit < math.inf):
        raise InputError(
            "unit is the metres that a value of 1 in the depth map stands for, such as 0.001 for "
            f"millimetres; not {unit!r}."
        )
    return Camera(lens=lens, unit=None if unit is None else float(unit))


def intrinsics_of(values: Any) -> Intrinsics | None:
    """Read (fx, fy, cx, cy), or a camera matrix by rows or by columns. None for anything else.

    The matrix may be the corner of a 3x4 projection or of a 4x4 matrix.
    """
    try:
        numbers = np.asarray(values, float).ravel()
    except (TypeError, ValueError):
        return None
    if numbers.size == 4:
        return Intrinsics(*numbers.tolist())
    if numbers.size in (9, 12, 16):
        corner = numbers.reshape(-1, 3 if numbers.size == 9 else 4)[:3, :3]
        for (fx, _, cx), (zero, fy, cy), last in (corner.tolist(), corner.T.tolist()):
            if zero == 0 and last == [0, 0, 1] and (cx, cy) != (0, 0):  # a pose has no (cx, cy)
                return Intrinsics(fx, fy, cx, cy)
    return None


def is_valid(lens: Intrinsics) -> bool:
    return all(map(math.isfinite, lens)) and lens.fx > 0 and lens.fy > 0


def calibrated(scene: Scene, cameras: Sequence[Camera | None]) -> Scene:
    """Give a scene the intrinsics, unit and rig of the first camera that states each.

    The user's statement replaces what the scene's own files say. A camera file only adds to it.
    """
    given = list(filter(None, cameras))
    files = [camera for camera in given if camera.file]
    result = _with_cameras(scene, given)
    if len(files) == len(given):
        return result
    warnings = _contradictions(result, _with_cameras(scene, files))
    return replace(result, warnings=(*result.warnings, *warnings))


def _contradictions(given: Scene, by_files: Scene) -> Iterator[str]:
    """Where what the user states differs from what the files would have given."""
    if "depth" in given:
        used, stated = given.frames["depth"].scale, by_files.frames["depth"].scale
        if used and stated and not np.allclose(used, stated, rtol=AGREEMENT, atol=0):
            is_unit = stated == DepthScale(0, stated.gain)
            theirs = f"{stated.gain:g} m" if is_unit else "another scale"
            yield f"the unit {used.gain:g} m is used as given, but the scene's files say {theirs}"
    lenses = given.intrinsics, by_files.intrinsics
    if lenses[0] and lenses[1] and not np.allclose(lenses[0], lenses[1], rtol=AGREEMENT):
        theirs = ",".join(f"{value:g}" for value in lenses[1])
        yield f"the intrinsics are used as given, but the scene's files say {theirs}"


def _with_cameras(scene: Scene, cameras: Sequence[Camera]) -> Scene:
    for camera in cameras:
        parts = [scene, _unit(scene, camera), _geometry(scene, camera)]
        scene = replace(scene, **vars(merged(parts)))
    return scene


def _unit(scene: Scene, camera: Camera) -> Part:
    depth = scene.frames.get("depth")
    if camera.unit is None or (camera.file and (depth is None or depth.scale)):
        return Part({})
    if depth is None:
        return Part({}, warnings=("the unit is not used, since the scene has no depth map",))
    if camera.file and not _can_have_unit(depth, camera):
        doubt = f"{camera.file} does not settle the unit of a depth map of {depth.dtype}"
        return Part({}, warnings=(f"{doubt}; give --unit",))
    frames = replace(
        depth,
        scale=DepthScale(0, camera.unit),
        fingerprint=f"{depth.fingerprint}:unit{camera.unit}",
    )
    said = f"a value of 1 is {camera.unit:g} m, as {_source_of(camera)}"
    return Part({"depth": frames}, notes=(f"depth: {said}",), conventions={"depth": "distance"})


def _can_have_unit(depth: Frames, camera: Camera) -> bool:
    """No sensor gives 8 bits, so such a map is a preview of the one that the file describes."""
    return depth.dtype.itemsize > 1 and not (camera.needs_integers and depth.dtype.kind == "f")


def _geometry(scene: Scene, camera: Camera) -> Part:
    """The camera's intrinsics and rig, in the pixels of the scene's picture."""
    lens = None if camera.file and scene.intrinsics else camera.lens
    rig = camera.rig if "views" in scene and not scene.calibration else None
    if not (lens or rig) or (camera.file and not scene.frames.keys() & {"depth", "views"}):
        return Part({})
    height, width = scene.input_shape
    shape = camera.shape or _shape_around(scene, camera)
    doubt = f"the principal point is far from the centre of the picture ({width}x{height})"
    if shape is None and camera.file:
        advice = "it may be of another resolution; if not, give --intrinsics"
        return Part({}, warnings=(f"{camera.file} is not used, since {doubt}: {advice}",))
    warnings = () if shape else (f"{doubt}; intrinsics are in pixels of that size",)
    shape = shape or scene.input_shape
    down, across = height / shape[0], width / shape[1]
    said = f"the camera is as {_source_of(camera)}"
    if not math.isclose(down, across, rel_tol=RESIZE_TOLERANCE):
        sizes = f"pictures of {shape[1]}x{shape[0]}, and {width}x{height} has another aspect ratio"
        return Part({}, warnings=(f"{camera.file} is not used: it describes {sizes}",))
    if shape != scene.input_shape:
        said += f", rescaled from {shape[1]}x{shape[0]}"
    return Part(
        {},
        notes=(said,),
        warnings=warnings,
        calibration={"offset": rig[0], "gain": rig[1] / across} if rig else {},
        intrinsics=lens and lens.scaled(down, across),
    )


def _shape_around(scene: Scene, camera: Camera) -> tuple[int, int] | None:
    """The picture's shape, or else the depth map's, if the principal point is near its centre."""
    shapes = [scene.input_shape]
    if camera.file and "depth" in scene:
        shapes.append(scene.frames["depth"].frame_shape[:2])
    if (lens := camera.lens) is None:
        return shapes[0]
    most = 0.5 if camera.rig else OFF_CENTER  # rectifying a pair moves the point
    for height, width in shapes:
        if max(abs(lens.cy / height - 0.5), abs(lens.cx / width - 0.5)) <= most:
            return height, width
    return None


def _source_of(camera: Camera) -> str:
    return f"{camera.file} says" if camera.file else "was given"
