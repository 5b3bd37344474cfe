"""The calibration and true disparity that HCI and Middlebury put beside a scene's views."""

import configparser
import re
from collections import Counter
from dataclasses import replace

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io.layouts import single_file
from lfgraph.io.listing import Search, source
from lfgraph.scenes.dataset import CALIBRATION, Capture, Source
from lfgraph.scenes.pairing import folded
from lfgraph.scenes.scene import Part

#: HCI's `gt_disp_lowres` and Middlebury's `disp0GT` or `disp0`. HCI also ships the disparity at ten
#: times the size and for every view, and Middlebury that of the right view; those are not taken.
_TRUE_DISPARITY = re.compile(
    r"(gt|true|ground_?truth)[_ -]?disp(arity)?(_lowres)?|disp(arity)?0?[_ -]?gt|disp0"
)


def with_benchmark_files(captures: list[Capture], search: Search) -> list[Capture]:
    """Add a folder's calibration and true disparity to a scene, if only its views are there."""
    owners: dict[Place, list[int]] = {}
    for index, capture in enumerate(captures):
        for views in (own for own in capture.sources if own.role == "views"):
            owners.setdefault(views.places[0].parent, []).append(index)
    captures, counts = list(captures), Counter(capture.folder for capture in captures)
    for folder, (index, *others) in owners.items():
        if not others and folder in search.listed:
            capture = captures[index]
            found = _sources_in(folder, capture, search, counts[capture.folder] == 1)
            captures[index] = replace(capture, sources=(*capture.sources, *found))
    return captures


def _sources_in(folder: Place, capture: Capture, search: Search, is_alone: bool) -> list[Source]:
    listed = search.folder(folder)
    sources = [
        source(CALIBRATION, _calibration, file, is_alone)
        for file in listed.children
        if folded(file.name) in _CAMERA_FILES
    ]
    truths = [file for file in listed.files if _TRUE_DISPARITY.fullmatch(folded(file.stem))]
    if truths and not any(own.role == "true_disparity" for own in capture.sources):
        exact = max(truths, key=lambda file: file.suffix == ".pfm")
        sources.append(single_file.in_role(exact, "true_disparity", search.options))
    return sources


def _calibration(file: Place, is_alone: bool) -> Part:
    """Read a camera file. If it is unusable, the scene only loses its metric scale.

    `is_alone` means that no other scenes in the folder can vote on the view axes. An HCI camera
    file then implies HCI's axes.
    """
    try:
        offset, gain = _CAMERA_FILES[folded(file.name)](file.read().decode("utf-8-sig"))
    except (configparser.Error, InputError, KeyError, ValueError, ZeroDivisionError) as error:
        why = f"it lacks {error}" if isinstance(error, KeyError) else "it cannot be read"
        return Part({}, warnings=(f"{file.name} gives no scale in metres: {why}",))
    notes = (f"the scale in metres is that of {file.name}",)
    is_hci = _CAMERA_FILES[folded(file.name)] is _hci
    conventions = {"views": "+y+x"} if is_hci and is_alone else {}
    calibration = {"offset": offset, "gain": gain}
    return Part({}, notes=notes, conventions=conventions, calibration=calibration)


def _hci(text: str) -> tuple[float, float]:
    """The offset and gain from HCI's disparity to inverse depth in 1/m.

    Disparity is 0 at the focus distance (Honauer et al. 2016).
    """
    (config := configparser.ConfigParser()).read_string(text)
    lens, rig = config["intrinsics"], config["extrinsics"]
    side = max(float(lens[f"image_resolution_{axis}_px"]) for axis in "xy")
    focal_length = float(lens["focal_length_mm"]) / float(lens["sensor_size_mm"]) * side
    return 1 / float(rig["focus_distance_m"]), 1000 / (float(rig["baseline_mm"]) * focal_length)


def _middlebury(text: str) -> tuple[float, float]:
    """The offset and gain from Middlebury's disparity to inverse depth in 1/m.

    Depth in mm is baseline * f / (disparity + doffs) (Scharstein et al. 2014).
    """
    (config := configparser.ConfigParser()).read_string(f"[rig]\n{text}")
    rig = config["rig"]
    focal_length = float(rig["cam0"].strip("[ ").partition(" ")[0])
    gain = 1000 / (float(rig["baseline"]) * focal_length)
    return gain * float(rig["doffs"]), gain


_CAMERA_FILES = {"parameters.cfg": _hci, "calib.txt": _middlebury}
