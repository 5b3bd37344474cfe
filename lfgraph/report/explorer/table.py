"""The table of scenes, which fills in the background, and the change over the whole data set."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache as once
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache
from dask.system import CPU_COUNT

from lfgraph.core.cache import Cache, Memory
from lfgraph.evaluate.compare import as_dataset
from lfgraph.evaluate.summary import summarize
from lfgraph.evaluate.tables import HEADINGS, verdict
from lfgraph.report.explorer.computing import Computer, Superseded, described
from lfgraph.report.explorer.methods import GraphMethod, StoredMethod
from lfgraph.report.explorer.outputs import OpenScene
from lfgraph.report.explorer.parts import SCORES
from lfgraph.report.explorer.pictures import Frame
from lfgraph.report.explorer.source import Source
from lfgraph.report.explorer.state import Variant

THREADS = min(max(CPU_COUNT - 1, 1), 4)  # one core is left to the scene in view
SECONDS_BETWEEN_ROWS = 0.3
LARGE_DIMS = {"view", "s", "focus", "input_y"}


class Cell(NamedTuple):
    """One variant's result on one scene."""

    scores: dict[str, Any] | None = None
    confidence: float | None = None
    warnings: Sequence[str] = ()
    error: str = ""

    @property
    def frame(self) -> Frame:
        scores = [float(self.scores[key]) for key in SCORES] if self.scores else None
        return self._asdict() | {"scores": scores}


class Results:
    """The cells of the latest variants, which all pages of one explorer share.

    They are computed with a cache of their own, or the scene in view would be pushed out of memory.
    """

    def __init__(self, cache: Cache | None) -> None:
        in_memory = cache is not None and cache.folder is None
        self.cache = replace(cache, memory=Memory()) if cache and in_memory else cache
        self._cells: LRUCache = LRUCache(6)
        self._lock = threading.Lock()

    def of(self, version: int, variant: Variant) -> dict[str, Cell]:
        with self._lock:
            return self._cells.setdefault((version, variant), {})


class Table:
    """Sends a row for each scene, with a cell for each variant. The right side's comes last.

    No step starts unless `is_idle` is set, so the scene in view always goes first.
    """

    def __init__(
        self,
        source: Source,
        cells: dict[Variant, dict[str, Cell]],
        cache: Cache | None,
        is_idle: threading.Event,
        send: Callable[[Frame], None],
    ) -> None:
        self._source, self._cells, self._is_idle, self._send = source, cells, is_idle, send
        self._cache, self._is_stopped = self._narrowed(cache), False
        threading.Thread(target=self._fill, name="explorer's table", daemon=True).start()

    def stop(self) -> None:
        self._is_stopped = True

    def _narrowed(self, cache: Cache | None) -> Cache | None:
        """In memory, keep only small outputs, so that those of many scenes fit."""
        if cache is None or cache.folder is not None:
            return cache
        methods = map(self._source.method_of, self._cells)
        nodes = [
            own for m in methods if isinstance(m, GraphMethod) for own in m.graph.nodes.values()
        ]
        small = frozenset(node.name for node, *_ in nodes if not LARGE_DIMS & {*node.dims})
        return replace(cache, only=cache.only or small)

    def _fill(self) -> None:
        names = self._source.names
        try:
            self._wait()
            missing = [k for k in names if any(k not in own for own in self._cells.values())]
            done = len(names) - len(missing)
            self._send({"rows": dict(self._known_rows()), "done": done})
            rows, sent_at = {}, time.monotonic()
            with ThreadPool(THREADS) as pool:
                for name, row in pool.imap_unordered(self._row, missing):
                    if self._is_stopped:
                        return
                    rows[name], done = row, done + 1
                    if time.monotonic() - sent_at > SECONDS_BETWEEN_ROWS:
                        self._send({"rows": rows, "done": done})
                        rows, sent_at = {}, time.monotonic()
            self._wait()
            self._send({"rows": rows, "done": done, "summary": self._summary()})
        except Superseded:
            pass
        except Exception as error:
            self._send({"summary": described(error)})

    def _wait(self, *_: Any) -> None:
        self._is_idle.wait()
        if self._is_stopped:
            raise Superseded

    def _known_rows(self) -> Iterator[tuple[str, list[Frame | None]]]:
        """What has been computed before, or else what a run's records say."""
        columns = [
            _recorded(self._source.method_of(variant)) | own.copy()
            for variant, own in self._cells.items()
        ]
        for name in self._source.names:
            if any(name in own for own in columns):
                yield name, [own[name].frame if name in own else None for own in columns]

    def _row(self, name: str) -> tuple[str, list[Frame]]:
        with suppress(Superseded):
            self._wait()
            computer = Computer(self._cache, self._wait, is_threaded=False)
            opened = once(partial(OpenScene, self._source, name, computer))
            for variant, own in self._cells.items():
                if name not in own:
                    own[name] = _computed(opened, variant)
        return name, [own[name].frame for own in self._cells.values() if name in own]

    def _summary(self) -> Frame:
        """The data set's scores as `eval` gives them, on the scenes that every variant has."""
        scores = {
            name: [own[name].scores or {} for own in self._cells.values()]
            for name in self._source.names
            if all(own[name].scores for own in self._cells.values())
        }
        if not scores:
            return {"scenes": 0}
        summary = summarize(as_dataset(list(map(str, range(len(self._cells)))), scores))
        lines = []
        for key in SCORES:
            *_, (_, _, _, change, low, high) = values = summary[key].values.tolist()
            line = {"heading": HEADINGS[key], "values": [f"{own[0]:.3f}" for own in values]}
            if len(values) > 1:
                line["change"], line["interval"] = f"{change:+.3f}", f"{low:+.3f} to {high:+.3f}"
                line["verdict"] = verdict(key, low, high, len(scores), "B", "A")
            lines.append(line)
        return {"scenes": len(scores), "lines": lines}


def _computed(opened: Callable[[], OpenScene], variant: Variant) -> Cell:
    try:
        outputs = opened().outputs(variant)
        scores, confidence = outputs.scores(), outputs.confidence()
    except Exception as error:
        return Cell(error=described(error)["error"])
    warnings = [line for line, is_warning in outputs.remarks if is_warning]
    # Curves in single precision halve the memory of a large table.
    small = {k: own.astype(np.float32) if np.ndim(own) else own for k, own in scores.items()}
    return Cell(small, confidence, warnings)


def _recorded(method: GraphMethod | StoredMethod) -> dict[str, Cell]:
    if isinstance(method, GraphMethod) or (run := method.stored.run) is None:
        return {}
    cells, field = {}, method.confidence_field
    for name, row in run.to_dataframe(check=False).to_dict("index").items():
        warnings = ["It has a warning."] if row["warnings"] > 0 else []
        cells[str(name)] = Cell(None, row.get(field), warnings)
        if row["status"] != "done":
            cells[str(name)] = Cell(error=f"{row['status']} in the run: {row['why']}")
    return cells
