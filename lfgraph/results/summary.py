"""run.json: a summary of a folder's records, for people and their scripts."""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from natsort import natsorted

from lfgraph.results.folder import RunFolder, encoded
from lfgraph.results.lock import OutputLock
from lfgraph.results.record import FORMAT
from lfgraph.results.status import SceneStatus, StatusReader
from lfgraph.scenes.dataset import DataSet

#: The fields of a record that serve only to resume or to debug.
_INNER_FIELDS = set(
    """scene format status setup edition origin outputs written_in run folder inputs reading sources
    keys undeclared files stamps writing written kept absent_cues node_seconds cause traceback
    failed_in""".split()
)


def write_summary(
    folder: RunFolder,
    lock: OutputLock,
    scenes: DataSet,
    about: Mapping[str, Any],
    checked: Collection[str],
) -> dict[str, str]:
    """Write run.json, and return each scene's status.

    Other shards may finish meanwhile, so it is written again if the records have changed.
    """
    lock.check(folder)
    for _ in range(3):
        before, lines, statuses = _stamps(folder), {}, {}
        judge = StatusReader(folder, {lock.origin: scenes.whole}, checked)
        for one in judge:
            statuses[one.record.scene], lines[one.record.scene] = str(one.status), _line(one)
        origins = sorted(judge.origins.items(), key=lambda item: item[0] != lock.origin)
        head = {
            "format": FORMAT,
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


def _line(one: SceneStatus) -> str:
    shown = {k: v for k, v in one.record.as_dict().items() if k not in _INNER_FIELDS}
    line = {"status": one.status, **shown, **({"why": one.why} if one.why else {})}
    return encoded(line, None).decode()


def _stamps(folder: RunFolder) -> int:
    return hash(frozenset(file.stamp for file in folder.record_files()))
