"""Finding the backbone and the trained weights, without importing torch."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lfgraph.core.annotations import FileName
from lfgraph.errors import GraphError, InputError, how_to_install
from lfgraph.files.place import Place
from lfgraph.network.hub import MODEL_FILES, hub_folder
from lfgraph.scenes.scene import Scene

Part = Literal["head", "fusion", "learned"]
LEARNED: Part = "learned"  # a user's module

DEFAULT_BACKBONE = "facebook/dinov2-small"
DEFAULT_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
DEFAULT_WEIGHTS = "ae1e99fcefd534ed978cdeb8326f0803"  # the checksum of that revision's weights
MODEL_TYPES = ("dinov2", "dinov2_with_registers")
SEMANTIC_EXTRA = ("torch", "transformers")
_SETTING = "semantic_map.backbone"


@dataclass(frozen=True)
class Backbone:
    """A DINOv2 model at one revision on the Hugging Face hub, or in a folder.

    The fingerprint is the checksum of its weights, so that a copy is recognised as the same model.
    """

    name: str
    revision: str | None
    fingerprint: str

    def folder(self) -> str:
        return hub_folder(self.name, self.revision, _SETTING) if self.revision else self.name


@dataclass(frozen=True)
class WeightsFile:
    """A file of weights. Without a place, the running install's shipped ones, if it has any."""

    part: Part
    place: Place | None
    fingerprint: str

    def read(self) -> bytes:
        return self.place.read() if self.place else _shipped(self.part)

    def tensors(self) -> dict[str, np.ndarray]:
        import safetensors.numpy

        provenance(self)
        try:
            return dict(safetensors.numpy.load(self.read()))
        except safetensors.SafetensorError:
            raise self.refusal() from None

    def refusal(self) -> GraphError:
        return GraphError(
            f"{self.place}: not a {self.part} that `lfgraph train --part {self.part}` wrote."
        )


def find_backbone(
    scene: Scene | None = None,
    *,
    backbone: FileName = DEFAULT_BACKBONE,
    head: FileName | None = None,
) -> Backbone:
    """The backbone at the revision that a head was trained on, since others give other features."""
    trained = provenance(find_head(head=head))
    # A hub's revision has 40 digits; a head that was trained on a folder has none.
    on_hub = len(trained.get("backbone_revision") or "") == 40
    is_same = trained.get("backbone") == backbone
    found = backbone_at(backbone, trained["backbone_revision"] if on_hub and is_same else None)
    weights = trained.get("backbone_weights", found.fingerprint)
    if weights != found.fingerprint or (on_hub and found.revision and not is_same):
        raise GraphError(
            f"the head was trained on the backbone {trained['backbone']}, and {backbone} has "
            f"other weights; name the right one with --set {_SETTING}=NAME."
        )
    return found


def backbone_at(name: str, revision: str | None = None) -> Backbone:
    if Path(name).is_dir():
        folder, name, revision = Place.at(name), Place.at(name).path, None
        if not all((folder / part).exists() for part in MODEL_FILES):
            raise GraphError(f"{folder}: a backbone's folder holds {' and '.join(MODEL_FILES)}.")
    else:
        revision = revision or {DEFAULT_BACKBONE: DEFAULT_REVISION}.get(name)
        folder = Place.at(hub_folder(name, revision, _SETTING))
        revision = folder.name
    if revision == DEFAULT_REVISION:
        return Backbone(name, revision, DEFAULT_WEIGHTS)
    try:
        is_dinov2 = json.loads((folder / MODEL_FILES[0]).read())["model_type"] in MODEL_TYPES
    except (ValueError, KeyError, TypeError):
        is_dinov2 = False
    if not is_dinov2:
        raise GraphError(
            f"the backbone must be a DINOv2, such as {DEFAULT_BACKBONE}; {name} is not."
        )
    return Backbone(name, revision, (folder / MODEL_FILES[1]).content)


def find_head(scene: Scene | None = None, *, head: FileName | None = None) -> WeightsFile:
    return find_weights("head", head)


def find_fusion(scene: Scene | None = None, *, weights: FileName | None = None) -> WeightsFile:
    return find_weights("fusion", weights)


def find_weights(part: Part, path: str | None) -> WeightsFile:
    if path is None:
        return WeightsFile(part, None, _shipped_digest(part))
    try:
        place = Place.at(path).stat()
    except InputError as error:  # report it as an error of the graph, not of one scene
        raise GraphError(str(error)) from None
    return WeightsFile(part, place, place.stamp)


def provenance(file: WeightsFile) -> dict[str, Any]:
    """How a head or a fusion was trained. It raises if the file holds anything else."""
    if not (found := stated_provenance(file)) or found.get("part", "head") != file.part:
        raise file.refusal()
    return found


@lru_cache(maxsize=8)
def stated_provenance(file: WeightsFile) -> dict[str, Any]:
    """What `train` wrote into the JSON with which a safetensors file begins, or else nothing."""
    data = file.read()
    try:
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        return dict(json.loads(header["__metadata__"]["provenance"]))
    except (ValueError, KeyError, TypeError):
        return {}


def require_extra(purpose: str, needs: Sequence[str] = SEMANTIC_EXTRA) -> None:
    if not all(map(find_spec, needs)):
        raise GraphError(f"{purpose} needs {' and '.join(needs)}; {how_to_install('semantic')}.")


def _shipped(part: Part) -> bytes:
    return files("lfgraph.network").joinpath(f"{part}.safetensors").read_bytes()


@cache
def _shipped_digest(part: Part) -> str:
    return hashlib.sha256(_shipped(part)).hexdigest()
