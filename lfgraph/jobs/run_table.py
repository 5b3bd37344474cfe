"""A run's records as a table, and its progress in words."""

from collections.abc import Iterable, Iterator
from typing import Any, get_args

import pandas as pd
from natsort import natsorted

from lfgraph.errors import some
from lfgraph.results.status import SceneStatus, Status
from lfgraph.scenes.pairing import shortest_endings

_FIRST_COLUMNS = ["scene", "status", "why", "set", "seconds", "warnings", "error"]
_SAME_FOR_ALL = ("written", "kept")
_MEASURES = ("center_x", "center_y", "center_z", "size_1", "size_2", "size_3")
MOST_REASONS = 10


def table_of(statuses: Iterable[SceneStatus]) -> pd.DataFrame:
    """A row for each scene. Only a scene that is done shows what was found in it."""
    rows = {one.record.scene: _row(one) for one in statuses}
    sets = shortest_endings({row["set"] for row in rows.values() if row["set"] is not None})
    for row in rows.values():
        row["set"] = sets.get(row["set"])
    ordered = [rows[name] for name in natsorted(rows)]
    return pd.DataFrame(ordered, columns=None if rows else _FIRST_COLUMNS).set_index("scene")


def _row(one: SceneStatus) -> dict[str, Any]:
    record = one.record
    values = (record.folder, record.seconds, len(record.warnings), record.error or "")
    row = dict(zip(_FIRST_COLUMNS, (record.scene, one.status, one.why, *values), strict=True))
    for name, value in record.found.items() if one.status == "done" else ():
        if name.startswith("objects"):
            row[name] = len(value)
            if value and value[0].get("size"):
                method, metres = name.removeprefix("objects"), value[0]["center"] + value[0]["size"]
                row |= {k + method: v for k, v in zip(_MEASURES, metres, strict=True)}
        elif isinstance(value, list) and name not in _SAME_FOR_ALL:
            row[name] = ", ".join(map(str, value))
        elif not isinstance(value, list | dict):
            row[name] = value
    return row


def progress_in_words(table: pd.DataFrame) -> Iterator[str]:
    """Count a table's scenes by status, and name those that are not done, with the reasons."""
    counts = table["status"].value_counts()
    total = len(table) - counts.get("removed", 0)
    others = [f"{counts[status]} {status}" for status in get_args(Status)[1:] if status in counts]
    yield ", ".join([f"{counts.get('done', 0)} of {total} done", *others])
    for status in get_args(Status)[1:]:
        reasons = list(table[table["status"] == status].groupby("why", sort=False))
        for why, scenes in reasons[:MOST_REASONS]:
            yield f"{status}: {some(scenes.index)}: {why}"
        if rest := sum(len(scenes) for _, scenes in reasons[MOST_REASONS:]):
            yield f"{status}: {rest} more, which --csv lists"
    done = table[table["status"] == "done"]
    if partly := list(done.index[done["error"] != ""]):
        yield f"done, but a further output failed: {some(partly)}"
    if warned := list(done.index[done["warnings"] > 0]):
        yield f"with warnings: {some(warned)}"
