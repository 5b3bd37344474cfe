"""A scene that `lfgraph ingest` stored."""

from functools import partial

from lfgraph.io.capture import Folder, Found, Options, capture
from lfgraph.io.store import ROOT, read_store

LAYOUT = "Zarr store"


def find(folder: Folder, options: Options) -> Found | None:
    place = folder.place
    if place.suffix != ".zarr" and all(child.name != ROOT for child in folder.children):
        return None
    name = place.name[: -len(".zarr")] if place.suffix == ".zarr" else place.name
    return Found([capture(name, LAYOUT, place.parent, partial(read_store, place))])
