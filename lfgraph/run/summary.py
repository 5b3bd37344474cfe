"""run.json: a summary of a folder's records, for people and for `open_run`."""

import json
import platform
from collections import Counter
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from natsort import natsorted

from lfgraph import __version__
from lfgraph.io.dataset import DataSet
from lfgraph.run.folder import FORMAT, RunFolder

LIBRARIES = ("numpy", "scipy", "numba", "dask", "distributed", "xarray", "zarr", "pillow")
FIELDS = ("status", "layout", "holds", "cues", "derived", "notes", "warnings", "seconds", "error")


def write_summary(
    folder: RunFolder, setup: Mapping[str, Any], scenes: DataSet, about: Mapping[str, Any]
) -> None:
    """Other shards may finish meanwhile, so the last to write looks once more."""
    import cv2

    file = folder.place / "run.json"
    earlier = json.loads(file.read()).get("inputs", []) if file.exists() else []
    origin = json.loads(json.dumps(scenes.origin))
    head = {
        "format": FORMAT,
        "versions": {
            "lfgraph": __version__,
            "python": platform.python_version(),
            "opencv": cv2.__version__,
            **{name: version(name) for name in LIBRARIES},
        },
        **about,
        **setup,
        "inputs": [origin, *(other for other in earlier if other != origin)],
        "unused": list(scenes.unused),
    }
    for _ in range(3):
        before = _stamps(folder)
        lines, counts = dict.fromkeys(scenes, '{"status": "pending"}'), Counter[str]()
        for record in folder.records():
            lines[record["scene"]] = json.dumps({k: record[k] for k in FIELDS if k in record})
            counts[record["status"]] += 1
        counts["pending"] = len(lines) - counts.total()
        # One line a scene: easy to search, and small to hold.
        body = ",\n".join(f"  {json.dumps(name)}: {lines[name]}" for name in natsorted(lines))
        start = json.dumps({**head, "counts": +counts}, indent=1).removesuffix("\n}")
        file.write(f'{start},\n "scenes": {{\n{body}\n }}\n}}\n'.encode())
        if _stamps(folder) == before:
            break


def _stamps(folder: RunFolder) -> int:
    return hash(frozenset(place.fingerprint for place in (folder.place / "records").children()))
