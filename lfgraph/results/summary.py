"""run.json: a summary of a folder's records, for people and their scripts."""

import json
import platform
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

from natsort import natsorted

from lfgraph._version import __version__
from lfgraph.results.folder import FORMAT, RunFolder, encoded
from lfgraph.results.lock import OutputLock
from lfgraph.results.status import StatusReader
from lfgraph.scenes.dataset import DataSet

LIBRARIES = "numpy scipy numba dask distributed xarray zarr pillow".split()
#: The fields of a record that serve only to resume or to debug.
_INNER_FIELDS = set(
    """scene format status setup edition origin inputs sources folder keys checks files writing run
    written kept absent_cues node_seconds cause traceback failed_in""".split()
)


def write_summary(
    folder: RunFolder,
    lock: OutputLock,
    scenes: DataSet,
    about: Mapping[str, Any],
    checked: Collection[str],
) -> dict[str, str]:
    """Write run.json, and give each scene's status.

    Other shards may finish meanwhile, so it is written again if the records have changed.
    """
    lock.check(folder)
    for _ in range(3):
        before, lines, statuses = _stamps(folder), {}, {}
        judge = StatusReader(folder, {lock.origin: scenes.whole}, checked)
        for name, status, why, record in judge:
            line = {"status": status, **{k: v for k, v in record.items() if k not in _INNER_FIELDS}}
            statuses[name] = str(status)
            lines[name] = encoded(line | ({"why": why} if why else {}), None).decode()
        origins = sorted(judge.origins.items(), key=lambda item: item[0] != lock.origin)
        head = {
            "format": FORMAT,
            "versions": _versions(),
            **about,
            **judge.setup,
            "inputs": [stated["origin"] for _, stated in origins],
            "unused": list(scenes.unused),
            "counts": Counter(statuses.values()),
        }
        # One line a scene: easy to search, and small to hold.
        body = ",\n".join(f"  {json.dumps(name)}: {lines[name]}" for name in natsorted(lines))
        start = encoded(head).decode().removesuffix("\n}")
        (folder.place / "run.json").write(f'{start},\n "scenes": {{\n{body}\n }}\n}}\n'.encode())
        if _stamps(folder) == before:
            break
    return statuses


@cache
def _versions() -> dict[str, str]:
    import cv2

    own = {"lfgraph": __version__, "python": platform.python_version(), "opencv": cv2.__version__}
    return {name: version(name) for name in LIBRARIES} | own


def _stamps(folder: RunFolder) -> int:
    return hash(frozenset((p.name, p.stamp) for p in (folder.place / "records").children()))
