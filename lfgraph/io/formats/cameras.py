"""Camera files: a plain matrix, JSON, HCI's parameters.cfg and Middlebury's calib.txt.

A file is known by its content. It gives a `Camera` for each thing that it states, with a label
that tells the sensors of one device apart, such as "color" and "depth".
"""

import configparser
import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from lfgraph.image.view_order import LEFT_FIRST
from lfgraph.scenes.camera import Camera, intrinsics_of, is_valid
from lfgraph.scenes.scene import Intrinsics

Statements = list[tuple[str, Camera]]

# JSON keys are compared in lower case, without underscores, hyphens and spaces.
_LENS_KEYS = ("fx flx", "fy fly", "cx ppx", "cy ppy")
_SHAPE_KEYS = ("height h imageheight", "width w imagewidth")
_MATRIX_KEY = re.compile(r"(cam(era)?)?k|cam(era)?matrix|.*intrinsic.*")
_UNIT_KEYS = "depthunit depthunits depthunitscalefactor unit"
_SCALE_KEYS = "depthscale pngdepthscale depthmapfactor depthfactor factordepth depthshift"
_UNIT_NAMES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
#: The metres between two levels of an integer depth map, for any sensor that it could come from.
_FINEST_STEP, _COARSEST_STEP = 2e-5, 2e-2


class CameraFile:
    """What a text states of a camera. A text of any other kind states nothing."""

    def __init__(self, text: str, suffix: str) -> None:
        self._shared: Statements = []
        self._frames: dict[int, Any] = {}
        with suppress(configparser.Error, RecursionError, TypeError, ValueError):
            if suffix == ".json":
                self._read_json(json.loads(text))
            else:
                self._shared = [("", camera) for camera in _in_text(text, suffix)]

    def _read_json(self, content: Any) -> None:
        if isinstance(content, list):
            content = {"k": content} if len(content) != 4 else {}
        if not isinstance(content, dict):
            return
        if content and all(key.isdecimal() for key in content):  # BOP lists its frames by number
            self._frames = {int(key): entry for key, entry in content.items()}
        else:
            self._shared = list(_in_json(content))

    def __bool__(self) -> bool:
        return bool(self.statements(next(iter(self._frames), None)))

    def statements(self, frame: int | None) -> Statements:
        """What the file states of the frame that has this number, if any has."""
        if not self._frames:
            return self._shared
        if frame is None and len(self._frames) == 1:
            (frame,) = self._frames
        if frame is None or frame not in self._frames:
            return [("", _faulty("it has no entry for this frame"))]
        return list(_in_json(self._frames[frame], is_bop=True))


def _faulty(why: str) -> Camera:
    return Camera(warnings=(why,))


def _with_lens(lens: Intrinsics | None, shape: Any = None) -> Camera:
    if lens is None or not is_valid(lens):
        return _faulty("its focal length is not above 0, or its intrinsics are not finite")
    if shape is None:
        return Camera(lens=lens)
    if not all(1 <= side < math.inf for side in shape):
        return _faulty("the size that it states is not above 0")
    return Camera(lens=lens, shape=(round(shape[0]), round(shape[1])))


def _in_text(text: str, suffix: str) -> Iterator[Camera]:
    if "[intrinsics]" in text or re.search(r"^\s*cam0\s*=", text, re.MULTILINE):
        config = configparser.ConfigParser(interpolation=None)
        config.read_string(f"[rig]\n{text}")
        try:
            yield _hci(config) if "intrinsics" in config else _middlebury(config["rig"])
        except KeyError as error:
            yield _faulty(f"it lacks {error}")
        except (ValueError, ZeroDivisionError):
            yield _faulty("one of its values is 0, or is no number")
        return
    numbers = _numbers(text)
    if suffix == ".pincam":  # ARKit's width, height, fx, fy, cx and cy
        yield _with_lens(intrinsics_of(numbers[2:]), numbers[1::-1])
    elif len(numbers) != 4 and (lens := intrinsics_of(numbers)):  # four numbers could be a box
        yield _with_lens(lens)


def _numbers(text: str) -> list[float]:
    """The numbers of a matrix as NumPy, MATLAB or a spreadsheet writes it, without its titles."""
    matrix = re.sub(r"[#%].*|^\s*\w+\s*[=:]|^[^\d\n]*$", "", text, flags=re.MULTILINE)
    return [float(word) for word in re.findall(r'[^\s,;()\[\]"]+', matrix)]


def _hci(config: configparser.ConfigParser) -> Camera:
    """Disparity is 0 at the focus distance (Honauer et al. 2016)."""
    lens, rig = config["intrinsics"], config["extrinsics"]
    height, width = (float(lens[f"image_resolution_{axis}_px"]) for axis in "yx")
    focal = float(lens["focal_length_mm"]) / float(lens["sensor_size_mm"]) * max(height, width)
    focus = float(rig["focus_distance_m"])
    if not focus > 0:
        return _faulty("its focus distance is not above 0")
    centered = Intrinsics(focal, focal, (width - 1) / 2, (height - 1) / 2)
    camera = replace(_with_lens(centered, (height, width)), conventions={"views": LEFT_FIRST})
    return _with_rig(camera, float(rig["baseline_mm"]), 1 / focus)


def _middlebury(rig: Mapping[str, str]) -> Camera:
    """Depth in mm is baseline * f / (disparity + doffs) (Scharstein et al. 2014)."""
    shape = (float(rig["height"]), float(rig["width"])) if {"height", "width"} <= {*rig} else None
    fx, _, cx, _, fy, cy, *_ = _numbers(rig["cam0"])
    camera = _with_lens(Intrinsics(fx, fy, cx, cy), shape)
    if camera.lens is None:
        return camera
    baseline = float(rig["baseline"])
    return _with_rig(camera, baseline, 1000 * float(rig["doffs"]) / (baseline * camera.lens.fx))


def _with_rig(camera: Camera, baseline_mm: float, offset: float) -> Camera:
    """Add the baseline. `offset` is the inverse of the distance at which disparity is 0."""
    if camera.lens is None:
        return camera
    if not (0 < baseline_mm < math.inf and math.isfinite(offset)):
        return _faulty("its baseline is not above 0, or its values are not finite")
    return replace(camera, rig=(offset, 1000 / (baseline_mm * camera.lens.fx)))


def _in_json(
    content: Any, label: str = "", shape: Any = None, is_bop: bool = False
) -> Iterator[tuple[str, Camera]]:
    """The statements of a JSON object and of those inside it, which inherit its picture's size."""
    if not isinstance(content, dict):
        return
    fields = {re.sub(r"[_\- ]", "", key.lower()): value for key, value in content.items()}
    shape = _numbers_at(fields, _SHAPE_KEYS) or shape
    lens = _lens_in(fields)
    if lens:
        yield label, _with_lens(lens, shape)
    if unit := _unit_in(fields, is_bop or "camk" in fields, has_lens=bool(lens)):
        yield label, unit
    for key, value in content.items():
        yield from _in_json(value, f"{label} {key}", shape, is_bop)


def _number_at(fields: Mapping[str, Any], keys: str) -> float | None:
    for key in keys.split():
        with suppress(KeyError, TypeError, ValueError):
            return float(fields[key])
    return None


def _numbers_at(fields: Mapping[str, Any], keys: tuple[str, ...]) -> list[Any] | None:
    found = [_number_at(fields, spellings) for spellings in keys]
    return None if None in found else found


def _lens_in(fields: Mapping[str, Any]) -> Intrinsics | None:
    if numbers := _numbers_at(fields, _LENS_KEYS):
        return Intrinsics(*numbers)
    matrices = (value for key, value in fields.items() if _MATRIX_KEY.fullmatch(key))
    # OpenCV and ROS put a matrix's numbers under "data".
    lenses = (intrinsics_of(m.get("data") if isinstance(m, dict) else m) for m in matrices)
    return next(filter(None, lenses), None)


def _unit_in(fields: Mapping[str, Any], is_bop: bool, has_lens: bool) -> Camera | None:
    """The unit of depth, which is stated in metres or by a scale."""
    names = (str(fields.get(key)).lower() for key in ("depthunit", "depthunits"))
    unit = next(filter(None, map(_UNIT_NAMES.get, names)), None)
    unit = unit or _number_at(fields, _UNIT_KEYS if has_lens else _UNIT_KEYS.removesuffix("unit"))
    scale = _number_at(fields, _SCALE_KEYS)
    # Beside intrinsics, a plain "scale" is that of depth, unless it is small enough to be a zoom.
    if scale is None and has_lens and (_number_at(fields, "scale") or 0) >= 1 / _COARSEST_STEP:
        scale = _number_at(fields, "scale")
    if (stated := scale if unit is None else unit) is None:
        return None
    if not 0 < stated < math.inf:
        return _faulty("its unit of depth is not above 0, or is not finite")
    return Camera(unit=unit) if unit else _scaled(stated, is_bop)


def _scaled(scale: float, is_bop: bool) -> Camera:
    """Read a depth scale, which programs define in three ways.

    It is the metres in a level for RealSense, the millimetres for BOP, and the levels in a metre
    for Open3D and most SLAM systems. At most one of them gives a step that a sensor could have.
    """
    if _FINEST_STEP <= scale < _COARSEST_STEP:
        return Camera(unit=scale)
    if _FINEST_STEP <= scale / 1000 < _COARSEST_STEP:  # a map of floats could be in metres, too
        return Camera(unit=scale / 1000, needs_integers=not is_bop)
    if _FINEST_STEP <= 1 / scale <= _COARSEST_STEP:
        return Camera(unit=1 / scale)
    return _faulty(f"its depth scale of {scale:g} is in no known convention")
