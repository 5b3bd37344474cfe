"""Finding the backbone and the head, without importing torch."""

import errno
import hashlib
import json
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lfgraph.errors import GraphError, InputError
from lfgraph.files.place import Place
from lfgraph.scenes.scene import Scene

DEFAULT_BACKBONE = "facebook/dinov2-small"
DEFAULT_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
_PARTS = ("config.json", "model.safetensors")


@dataclass(frozen=True)
class Backbone:
    """A DINOv2 model at one revision on the Hugging Face hub, or in a folder.

    The fingerprint is that of its weights, so that a copy is known for the same model.
    """

    name: str
    revision: str | None
    fingerprint: str

    def folder(self) -> str:
        return _from_hub(self.name, self.revision) if self.revision else self.name


@dataclass(frozen=True)
class HeadFile:
    """A trained head. With no place it is the shipped one, of whichever install reads it."""

    place: Place | None
    fingerprint: str

    def read(self) -> bytes:
        return self.place.read() if self.place else _shipped_head()


def find_backbone(
    scene: Scene | None = None, *, backbone: str = DEFAULT_BACKBONE, head: str | None = None
) -> Backbone:
    """The backbone at the revision that a head was trained on, since others give other features."""
    require_extra()
    trained = provenance(find_head(head=head))
    # A hub's revision has 40 digits; a head that was trained on a folder has none.
    on_hub = len(trained.get("backbone_revision") or "") == 40
    is_same = trained.get("backbone") == backbone
    found = backbone_at(backbone, trained["backbone_revision"] if on_hub and is_same else None)
    weights = trained.get("backbone_weights", found.fingerprint)
    if weights != found.fingerprint or (on_hub and found.revision and not is_same):
        raise GraphError(
            f"the head was trained on the backbone {trained['backbone']}, and {backbone} has "
            "other weights; name the right one with --set semantic_map.backbone=NAME."
        )
    return found


def backbone_at(name: str, revision: str | None = None) -> Backbone:
    if Path(name).is_dir():
        folder, name, revision = Place.at(name), Place.at(name).path, None
        if not all((folder / part).exists() for part in _PARTS):
            raise GraphError(f"{folder}: a backbone's folder holds {' and '.join(_PARTS)}.")
    else:
        folder = Place.at(
            _from_hub(name, revision or {DEFAULT_BACKBONE: DEFAULT_REVISION}.get(name))
        )
        revision = folder.name
    weights = (folder / _PARTS[1]).stat()
    return Backbone(name, revision, _checksum(weights, weights.stamp))


def find_head(scene: Scene | None = None, *, head: str | None = None) -> HeadFile:
    if head is None:
        return HeadFile(None, _shipped_digest())
    try:
        place = Place.at(head).stat()
    except InputError as error:  # it is the graph's fault, not one scene's
        raise GraphError(str(error)) from None
    return HeadFile(place, place.fingerprint)


@lru_cache(maxsize=8)
def provenance(head: HeadFile) -> dict[str, Any]:
    """How a head was trained, from the JSON with which a safetensors file begins."""
    data = head.read()
    try:
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        return dict(json.loads(header["__metadata__"]["provenance"]))
    except (ValueError, KeyError, TypeError):
        raise GraphError(f"{head.place}: not a head that `lfgraph train` wrote.") from None


def require_extra() -> None:
    if not all(map(find_spec, ("torch", "transformers", "safetensors"))):
        raise GraphError(
            "the semantic nodes need torch and transformers; "
            "install lfgraph with its extra: pip install '.[semantic]'."
        )


def _shipped_head() -> bytes:
    return files("lfgraph.network").joinpath("head.safetensors").read_bytes()


@cache
def _shipped_digest() -> str:
    return hashlib.sha256(_shipped_head()).hexdigest()


@cache
def _checksum(file: Place, stamp: str) -> str:
    return file.checksum()


@cache
def _from_hub(name: str, revision: str | None) -> str:
    """The model's folder in the hub's cache. The network is asked only if it is not there."""
    from huggingface_hub import constants, hf_hub_download

    for offline in (True, False):
        try:
            paths = [
                hf_hub_download(name, p, revision=revision, local_files_only=offline)
                for p in _PARTS
            ]
            return str(Path(paths[0]).parent)
        except Exception as error:  # the hub's client and its transport raise many kinds
            if (
                not offline
                and isinstance(error, OSError)
                and (error.filename or error.errno == errno.ENOSPC)
            ):
                raise GraphError(
                    f"the backbone cannot be saved in {constants.HF_HUB_CACHE} ({error.strerror}); "
                    "set HF_HOME to a folder that you can write."
                ) from None
    raise GraphError(
        f"the backbone {name} is not cached and cannot be downloaded from huggingface.co; "
        "run once with a network, or name a folder with --set semantic_map.backbone=DIR."
    )
