"""Data sets: lists of named scenes, each opened only when it is needed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from lfgraph.errors import InputError, some, unknown
from lfgraph.files.place import Place
from lfgraph.scenes.camera import Camera, calibrated
from lfgraph.scenes.fitting import fitted
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.pairing import folded, pair_up, shortest_endings
from lfgraph.scenes.roles import TRUTHS
from lfgraph.scenes.scene import Part, Scene, merged

#: In place of a role, for a source that is a camera file.
CALIBRATION = "calibration"


class Source(NamedTuple):
    """Some files, and a reader of their headers. `role` is None if it depends on their content."""

    role: str | None
    places: tuple[Place, ...]
    read: Callable[[], Part]


class Conventions(Protocol):
    """The conventions that the scenes of one folder share, such as which end of depth is near."""

    @property
    def fingerprint(self) -> str: ...

    def refresh(self) -> None: ...

    def __call__(self, scene: Scene, capture: "Capture") -> Part: ...


@dataclass(frozen=True)
class Capture:
    """A scene's name and files, before any of them is opened."""

    name: str
    layout: str
    sources: tuple[Source, ...]
    folder: str  # it distinguishes scenes of the same name
    warnings: tuple[str, ...] = ()
    conventions: Conventions | None = None
    stated: tuple[Camera, ...] = ()  # by the user; the first counts most

    def places(self, with_mask: bool = True) -> list[Place]:
        """Its files; without `with_mask`, only those on which a saliency map depends."""
        skipped = () if with_mask else (*TRUTHS, CALIBRATION)
        return [place for one in self.sources if one.role not in skipped for place in one.places]

    def open(self, found_in: "DataSet | None" = None) -> Scene:
        # Taken first, so that a file which changes while it is read counts as changed.
        stamps = {place: place.stamp for place in self.places() if place.is_local}
        parts = [source.read() for source in self.sources]
        part = fitted(merged(parts))
        warned = Part({}, warnings=(*self.warnings, *_mosaic_warnings(part.frames)))
        scene = Scene.of(self.name, [warned, part], layout=self.layout, files=tuple(self.places()))
        scene = calibrated(scene, [*self.stated, *(p for p in parts if isinstance(p, Camera))])
        if self.conventions is not None:
            scene = replace(scene, **vars(merged([scene, self.conventions(scene, self)])))
        object.__setattr__(scene, "stamps", stamps)
        object.__setattr__(scene, "_capture", self)
        object.__setattr__(scene, "_found_in", found_in)
        return scene


def _mosaic_warnings(frames: Mapping[str, Frames]) -> Iterator[str]:
    """A picture that is a whole multiple of its mask's size may be a mosaic of views."""
    if {"all_focus", "mask"} <= frames.keys() and "views" not in frames:
        picture, (height, width) = frames["all_focus"].shape[1:3], frames["mask"].shape[1:3]
        if (side := picture[0] // height) >= 5 and picture == (side * height, side * width):
            yield (
                f"the picture is exactly {side} times its mask; if it holds views, "
                f"give --layout macropixels (or tiles) --grid {side}x{side}"
            )


@dataclass(frozen=True, repr=False)
class DataSet(Mapping[str, Scene]):
    """Scenes by name, each opened when it is asked for. `open_dataset` makes one.

    Attributes
    ----------
    unused : sequence of str
        A line for each file or folder that no scene took.

    Examples
    --------
    >>> scenes = lfgraph.open_dataset([lfgraph.demo_scene(side=32, seed=n) for n in (1, 2)])
    >>> list(scenes), scenes["demo2"].grid_shape
    (['demo1', 'demo2'], (7, 7))
    """

    captures: Sequence[Capture]
    unused: Sequence[str] = ()
    origin: Mapping[str, Any] | None = None  # how to open it again, where it came from files
    left_out: Mapping[str, Capture] = field(default_factory=dict)  # by `select`

    @property
    def whole(self) -> "DataSet":
        """The data set before `select`, with the scenes that were left out."""
        return replace(self, captures=[*self.captures, *self.left_out.values()], left_out={})

    @property
    def sources(self) -> Iterator[Place]:
        """Every file and folder that a scene is read from."""
        return (place for capture in self.whole.captures for place in capture.places())

    @property
    def sets(self) -> dict[str, str]:
        """For each scene, the name of the folder that it lies in."""
        names = shortest_endings({capture.folder for capture in self.captures})
        return {capture.name: names[capture.folder] for capture in self.captures}

    def refresh(self) -> None:
        """Estimate the folders' conventions again, if the files behind them have changed."""
        for conventions in {capture.conventions for capture in self.captures}:
            if conventions is not None:
                conventions.refresh()

    def capture(self, name: str) -> Capture:
        """A scene's `Capture`, which opens no file."""
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, Capture]:
        return {capture.name: capture for capture in self.captures}

    def __getitem__(self, name: str) -> Scene:
        capture = self._by_name[name]
        if capture.conventions is not None:
            capture.conventions.refresh()
        return capture.open(self)

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self.captures)

    def __repr__(self) -> str:
        return f"<DataSet of {len(self)}: {some(self)}>"

    def _repr_html_(self) -> str:
        from lfgraph.scenes.previews import data_set_html  # it loads OpenCV and Pillow

        return data_set_html(self)

    def select(self, names: Iterable[str]) -> "DataSet":
        """Only the named scenes. A name may be given as a file's name or path."""
        wanted = list(dict.fromkeys(map(str, names)))
        found = pair_up(wanted, self._by_name)
        for name in wanted:
            if name not in found and (match := self._named_by_file(name)):
                found[name] = match
        if missing := [name for name in wanted if name not in found]:
            if len(missing) == 1 and len(self) <= 10:
                raise InputError(unknown("scene", missing[0], self))
            raise InputError(f"no scene of the input is named {some(missing)}.")
        if not found:
            raise InputError("the list of scenes is empty.")
        chosen = {capture.name for capture in found.values()}
        left_out = {**self.left_out, **{k: c for k, c in self._by_name.items() if k not in chosen}}
        return replace(
            self, captures=[c for c in self.captures if c.name in chosen], left_out=left_out
        )

    @cached_property
    def _by_folded_name(self) -> dict[str, Capture]:
        return {folded(name): capture for name, capture in self._by_name.items()}

    def _named_by_file(self, path: str) -> Capture | None:
        *folders, name = folded(path).replace("\\", "/").strip("/").split("/")
        stem, dot, _ = name.rpartition(".")
        bare = [name, stem] if dot else [name]
        names = [n for name in bare for n in (*(f"{folder}_{name}" for folder in folders), name)]
        return next((self._by_folded_name[n] for n in names if n in self._by_folded_name), None)
