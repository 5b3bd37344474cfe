"""Finding the backbone and the head, without importing torch."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from lfgraph.core.code import digest
from lfgraph.core.errors import GraphError, InputError
from lfgraph.core.scene import Scene
from lfgraph.io.place import Place

DEFAULT_BACKBONE = "facebook/dinov2-small"
_PARTS = ("config.json", "model.safetensors")


@dataclass(frozen=True)
class Backbone:
    """A DINOv2 model on the Hugging Face hub, or in a folder."""

    name: str
    fingerprint: str

    def folder(self) -> str:
        return self.name if Path(self.name).is_dir() else _from_hub(self.name)


@dataclass(frozen=True)
class HeadFile:
    """A trained head. With no place it is the shipped one, of whichever install reads it."""

    place: Place | None
    fingerprint: str

    def read(self) -> bytes:
        return self.place.read() if self.place else _shipped_head()


def find_backbone(scene: Scene | None = None, *, backbone: str = DEFAULT_BACKBONE) -> Backbone:
    if not all(map(find_spec, ("torch", "transformers", "safetensors"))):
        raise GraphError(
            "the semantic nodes need torch and transformers; "
            "install lfgraph with its extra: pip install '.[semantic]'."
        )
    if not Path(backbone).is_dir():
        return Backbone(backbone, Path(_from_hub(backbone)).name)  # the name is the revision
    folder = Place.at(backbone)
    if not all((folder / part).exists() for part in _PARTS):
        raise GraphError(f"{folder}: a backbone's folder holds {' and '.join(_PARTS)}.")
    return Backbone(folder.path, digest([(folder / part).stat().fingerprint for part in _PARTS]))


def find_head(scene: Scene | None = None, *, head: str | None = None) -> HeadFile:
    if head is None:
        return HeadFile(None, _shipped_digest())
    try:
        place = Place.at(head).stat()
    except InputError as error:  # it is the graph's fault, not one scene's
        raise GraphError(str(error)) from None
    return HeadFile(place, place.fingerprint)


def _shipped_head() -> bytes:
    return files("lfgraph.nodes.semantic").joinpath("head.safetensors").read_bytes()


@cache
def _shipped_digest() -> str:
    return hashlib.sha256(_shipped_head()).hexdigest()


@cache
def _from_hub(name: str) -> str:
    """The model's folder in the hub's cache. The network is asked only if it is not there."""
    from huggingface_hub import hf_hub_download

    for offline in (True, False):
        with suppress(Exception):  # the hub's client and its transport raise many kinds
            paths = [hf_hub_download(name, part, local_files_only=offline) for part in _PARTS]
            return str(Path(paths[0]).parent)
    raise GraphError(
        f"the backbone {name} is not cached and cannot be downloaded from huggingface.co; "
        "run once with a network, or name a folder with --set semantic_map.backbone=DIR."
    )
