"""Find the camera files of each scene: its own, and those that its folder shares."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io.formats.cameras import CameraFile, Statements
from lfgraph.io.layouts import zarr_store
from lfgraph.io.listing import Search, source
from lfgraph.io.names import ARRAYS, READABLE, template
from lfgraph.scenes.camera import Camera
from lfgraph.scenes.dataset import CALIBRATION, Capture
from lfgraph.scenes.pairing import parsed

SUFFIXES = {".txt", ".json", ".cfg", ".csv", ".pincam"}
MOST_SHARED = 16  # the files of a folder that are opened to see whether they describe its camera
LARGEST_NAMED, LARGEST_OTHER = 2**26, 2**20  # bytes, of a file named like a camera's and of any
_CAMERA_WORD = re.compile(r"k|cam|cameras?|calib(ration)?|intrinsics?|param(eter)?s")
_OTHER_WORDS = {"info", "meta", "metadata"}
Key = tuple[str, ...]


def with_camera_files(
    captures: list[Capture], search: Search, given: Sequence[Place] = ()
) -> list[Capture]:
    """Add camera files to the scenes that may have depth, in the order in which they count.

    First come the `given` files, then those beside the scene's own, then those of the folders above
    it, as far as the input reaches. A folder with scenes of its own keeps its camera to itself.
    """
    # A long recording has many scenes in few folders, so each set of folders is worked out once.
    alike = [_where(capture) for capture in captures]
    folders_at = {k: _folders_of(one) for k, one in dict(zip(alike, captures, strict=True)).items()}
    folders = [folders_at[where] for where in alike]
    home_of = cache(_home)
    homes = {home_of(own) for own in folders_at.values() if own}
    stems = [_stem_of(capture) for capture in captures]

    @cache
    def files_in(folder: Place) -> _Texts | None:
        return _Texts.among(_entries(folder, search), stems, search)

    @cache
    def levels_of(own: tuple[Place, ...], may_list: bool) -> list[_Texts]:
        near = [f for f in (*own, home_of(own)) if f in search.listed or (may_list and f.is_local)]
        above = (f for f in _listed_above(home_of(own), search) if f not in homes)
        return [texts for f in dict.fromkeys((*near, *above)) if (texts := files_in(f))]

    named = _Texts.among(given, stems, search)
    counts, found = Counter(capture.folder for capture in captures), []
    for capture, own, stem in zip(captures, folders, stems, strict=True):
        levels = [*filter(None, [named]), *levels_of(own, _has_depth(capture))] if own else []
        files = dict.fromkeys(files for texts in levels for files in texts.of_scene(stem))
        more = [source(CALIBRATION, _read, f, stem, counts[capture.folder] == 1) for f in files]
        found.append(replace(capture, sources=(*capture.sources, *more)) if more else capture)
    return found


def is_given(file: Place) -> bool:
    """Whether a file that the user has named as an input is a camera file."""
    return file.suffix in SUFFIXES and _is_camera(file)


class _Texts:
    """The camera files of one folder. A file that is named after a picture is that picture's."""

    @classmethod
    def among(
        cls, entries: Sequence[Place], stems: Sequence[str], search: Search
    ) -> "_Texts | None":
        texts = [entry for entry in entries if entry.suffix in SUFFIXES and not entry.is_folder]
        if not texts:
            return None
        pictures = [entry.stem for entry in entries if entry.suffix in READABLE]
        return cls(texts, pictures, stems, search)

    def __init__(
        self, texts: list[Place], pictures: list[str], stems: Sequence[str], search: Search
    ) -> None:
        by_key, families = defaultdict(list), Counter(template(file.name) for file in texts)
        for file in texts:
            by_key[_key(file.stem)].append(file)
        shared = by_key.pop((), [])
        owners = {*map(_key, pictures), *map(_key, stems)} if by_key else set()
        self._own: dict[Key, list[Place]] = defaultdict(list)
        kinds: dict[object, bool] = {}  # of the files that each scene has, only one is opened
        for key, files in by_key.items():
            for file in files:
                if key in owners:
                    kind = (file.suffix, _is_named(file))
                    if kind not in kinds:
                        kinds[kind] = _is_camera(file)
                    self._own[key] += [file] if kinds[kind] else []
                elif families[template(file.name)] <= 2:  # more are those of other frames
                    shared.append(file)
        shared.sort(key=lambda file: (not _is_named(file), file.name))
        self._shared = tuple(filter(_is_camera, shared[:MOST_SHARED]))
        for file in filter(_is_named, {*shared[:MOST_SHARED]} - {*self._shared}):
            search.reasons[file] = "holds no intrinsics or unit in a form that lfgraph reads"

    def of_scene(self, stem: str) -> Iterator[tuple[Place, ...]]:
        own = tuple(self._own.get(_key(stem), ())) if self._own else ()
        return filter(None, (own, self._shared))


def _key(stem: str) -> Key:
    """The words of a name that say which scene it belongs to."""
    words = (word for word in parsed(stem).rest if word not in _OTHER_WORDS)
    return tuple(word for word in words if not _CAMERA_WORD.fullmatch(word))


def _is_named(entry: Place) -> bool:
    return any(map(_CAMERA_WORD.fullmatch, parsed(entry.stem).rest))


def _is_camera(file: Place) -> bool:
    if (file.size or 0) <= (LARGEST_NAMED if _is_named(file) else LARGEST_OTHER):
        with suppress(InputError, OSError):
            return bool(_parsed(file, file.stamp))
    return False


def _entries(folder: Place, search: Search) -> list[Place]:
    """What a folder holds, with what its sub-folders such as `intrinsics` hold."""

    def children(place: Place) -> list[Place]:
        with suppress(InputError, OSError):
            return search.listed[place].children if place in search.listed else place.children()
        return []

    entries = children(folder)
    inner = (entry for entry in entries if entry.is_folder and _is_named(entry))
    # `cam0` beside `cam1` holds another camera's pictures, and that camera's files.
    below = [one for one in inner if not any(file.suffix in READABLE for file in children(one))]
    if folder in search.listed:  # report their files one by one, in place of the whole sub-folder
        for place in below:
            search.folder(place)
            search.reasons.pop(place, None)
    return [*entries, *(file for place in below for file in children(place))]


def _has_depth(capture: Capture) -> bool:
    """Whether the names show depth, so that a folder is worth listing for this scene alone."""
    has_role = any(one.role in ("depth", "views") for one in capture.sources)
    return has_role or capture.sources[0].places[0].suffix in {".exr", *ARRAYS}


def _where(capture: Capture) -> tuple[object, ...]:
    """All that `_folders_of` depends on, as plain values."""
    where: list[object] = [capture.layout]
    for one in capture.sources:
        where.append(one.role)
        for place in one.places[:1]:
            folder = place.path if place.is_folder else place.path.rpartition("/")[0]
            where += (place.start, folder, place.end)
    return tuple(where)


def _folders_of(capture: Capture) -> tuple[Place, ...]:
    """The folders of a scene's picture, depth and views; none if it needs no camera file."""
    roles = {one.role for one in capture.sources}
    if capture.layout == zarr_store.LAYOUT or not roles & {None, "depth", "views"}:
        return ()
    kinds = (None, "all_focus", "depth", "views")
    firsts = (one.places[0] for one in capture.sources if one.role in kinds and one.places)
    return tuple(dict.fromkeys(place if place.is_folder else place.parent for place in firsts))


def _home(folders: Iterable[Place]) -> Place:
    """The one folder that holds a scene, or that holds its folders such as `rgb` and `depth`."""
    first, *others = folders
    shared = posixpath.commonprefix([f"{folder.path}/".split("/") for folder in (first, *others)])
    return replace(first, path="/".join(shared).rstrip("/") or first.path)


def _listed_above(folder: Place, search: Search) -> Iterator[Place]:
    while folder.parent != folder and folder.parent in search.listed:
        yield (folder := folder.parent)


def _stem_of(capture: Capture) -> str:
    """The name of a scene's picture, which `with_unique_names` has not changed."""
    places = next((one.places for one in capture.sources if one.role in (None, "all_focus")), ())
    places = places or capture.sources[0].places
    return places[0].stem if 0 < len(places) <= 2 else capture.name


@lru_cache(maxsize=16)
def _parsed(file: Place, stamp: str) -> CameraFile:
    """Parse a file once for each of its versions, since thousands of frames may share it."""
    return CameraFile(file.read().decode("utf-8-sig", errors="replace"), file.suffix)


def _read(files: Sequence[Place], stem: str, is_alone: bool) -> Camera:
    """What some files state of a scene. If they are unusable, it only loses its metres.

    `is_alone` means that no other scenes in the folder can vote on the view axes. An HCI camera
    file then implies HCI's axes.
    """
    numbers = re.findall(r"\d+", stem)
    stated: Statements = []
    warnings: list[str] = []
    for file in files:
        try:
            own = _parsed(file, file.stamp).statements(int(numbers[-1]) if numbers else None)
        except (InputError, OSError):
            own = []
        stated += [(f"{file.stem} {label}", replace(one, file=file.name)) for label, one in own]
        faults = [why for _, one in own for why in one.warnings] if own else ["it cannot be read"]
        warnings += [f"{file.name} gives no metres: {why}" for why in faults]

    lenses = _of_the_picture([(label, one) for label, one in stated if one.lens])
    lenses = [one for one in lenses if one.rig] or lenses
    units = [one for _, one in stated if one.unit]
    for cameras, field, option in ((lenses, "lens", "intrinsics"), (units, "unit", "unit")):
        if len({getattr(one, field) for one in cameras}) > 1:
            names = " and ".join(dict.fromkeys(one.file for one in cameras))
            warnings.append(f"several cameras are described in {names}; give --{option}")
            cameras.clear()
    camera, unit = (cameras[0] if cameras else Camera() for cameras in (lenses, units))
    return replace(
        camera,
        file=" and ".join(dict.fromkeys(filter(None, (camera.file, unit.file)))) or files[0].name,
        unit=unit.unit,
        needs_integers=unit.needs_integers,
        warnings=tuple(warnings),
        conventions=camera.conventions if is_alone else {},
    )


def _of_the_picture(stated: Statements) -> list[Camera]:
    """Of a device's sensors, prefer the colour camera, to whose picture depth is registered."""
    ranks = {"all_focus": 0, "left": 0, None: 1}
    ranked = [(ranks.get(parsed(label).role, 2), camera) for label, camera in stated]
    best = min((rank for rank, _ in ranked), default=0)
    return [camera for rank, camera in ranked if rank == best]
