"""One page's conversation with Python. It depends on no server and no notebook.

The page sends its address whenever that changes. It is answered at once with a key for each part
that the state shows, and then with each part whose key is new. The page dims a part unless its key
is that of the present state.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from lfgraph.core.cache import Cache
from lfgraph.errors import LfgraphError
from lfgraph.evaluate.tables import HEADINGS, direction
from lfgraph.keys.digests import digest
from lfgraph.recipes.values import text_of
from lfgraph.report.explorer.computing import Computer, Superseded, described
from lfgraph.report.explorer.copied import copied
from lfgraph.report.explorer.methods import GraphMethod
from lfgraph.report.explorer.outputs import OpenScene
from lfgraph.report.explorer.parts import SCORES, Part, Request, Viewer, requests
from lfgraph.report.explorer.pictures import Frame, Picture, as_text
from lfgraph.report.explorer.source import Source
from lfgraph.report.explorer.state import Refused, State, Variant
from lfgraph.report.explorer.table import Results, Table
from lfgraph.report.explorer.watching import Stamps, Watcher, stamps_of

SECONDS_BETWEEN_CHECKS = 0.5


class Wanted(NamedTuple):
    """A state that the page has asked for, with the key and the request of each of its parts."""

    state: State
    source: Source
    error: BaseException | None
    parts: dict[str, tuple[str, Request]]


class Session:
    """Answers one page's messages through `send`, which any thread may call.

    `on_state` is told of each state that is accepted. `receive` returns at once. Nodes run on a
    thread of the session's own.
    """

    def __init__(
        self,
        watcher: Watcher,
        results: Results,
        cache: Cache | None,
        send: Callable[[Frame], None],
        on_state: Callable[[Source, State], None],
    ) -> None:
        self._on_state = on_state
        self._watcher, self._results, self._cache, self._send = watcher, results, cache, send
        self._lock = threading.RLock()
        self._has_work, self._is_idle = threading.Event(), threading.Event()
        self._is_closed = False
        self._asked: Frame | None = None  # the latest message with an address
        self._version: int | None = None  # of the source that the page knows
        self._wanted: Wanted | None = None
        self._running: Wanted | None = None
        self._sent: dict[str, tuple[str, Part]] = {}
        self._to_save: list[tuple[Wanted, str]] = []
        self._is_reload_asked = False
        self._viewer: Viewer | None = None
        self._stamps: Stamps = {}  # of the files that the viewer has read
        self._table: tuple[str, Table] | None = None
        self._thread = threading.Thread(target=self._work, name="explorer", daemon=True)

    def receive(self, message: Frame) -> None:
        match message["kind"]:
            case "state":
                self._accept(message)
            case "detail" | "value":
                self._look_closer(message)
            case "save" if self._wanted:
                self._to_save.append((self._wanted, message["part"]))
                self._has_work.set()
            case "reload":
                self._is_reload_asked = True
                self._has_work.set()

    def close(self) -> None:
        """Stop computing, once the node that is running ends."""
        with self._lock:
            self._is_closed, self._wanted = True, None
            self._stop_table()
            self._has_work.set()
            self._is_idle.set()

    def _accept(self, message: Frame) -> None:
        """Answer an address with the keys of its parts, and start to make them."""
        with self._lock:
            if self._is_closed:
                return
            if self._asked is None:
                self._thread.start()
            if message.get("is_first"):  # the page has been loaded anew, and holds nothing
                self._version, self._wanted, self._sent = None, None, {}
                self._stop_table()
            self._asked = message | {"is_first": False}
            source, version, error = self._watcher.current
            if version != self._version:
                self._version = version
                self._send(_introduction(source))
            answer = {"number": message["number"]}
            try:
                state = source.state_at(message["address"])
            except Refused as refusal:
                self._send(answer | {"kind": "refused", "key": refusal.key, "error": str(refusal)})
                return
            self._on_state(source, state)
            parts = {
                name: (digest(repr((version, state.scene, request.arguments))), request)
                for name, request in requests(state).items()
            }
            # Sorting the table, for one, changes the address and no part.
            if self._wanted is None or self._wanted.parts != parts:
                self._wanted = Wanted(state, source, error, parts)
                self._is_idle.clear()
            keys = {name: key for name, (key, _) in parts.items()}
            keys["table"] = _table_key(state, version)
            self._send(answer | {"kind": "keys", "keys": keys} | _labels(source, state))
            self._start_table(self._wanted, version, keys["table"])
            self._has_work.set()

    def _start_table(self, wanted: Wanted, version: int, key: str) -> None:
        """A table starts when it is shown, and goes on until its variants are no longer wanted."""
        if self._table is not None and self._table[0] != key:
            self._stop_table()
        if self._table is None and wanted.state.tab == "scenes" and wanted.error is None:
            cells = {own: self._results.of(version, own) for own in _compared(wanted.state)}
            start = {"kind": "rows", "key": key, "labels": [*map(wanted.source.label_of, cells)]}

            def send(frame: Frame) -> None:
                with self._lock:
                    if self._table is not None and self._table[0] == key:
                        self._send(start | frame)

            table = Table(wanted.source, cells, self._results.cache, self._is_idle, send)
            self._table = key, table

    def _stop_table(self) -> None:
        if self._table is not None:
            self._table[1].stop()
            self._table = None

    def _look_closer(self, message: Frame) -> None:
        """Answer with a window or a value of a picture that has been sent. Nothing is computed."""
        key, (_, picture) = self._sent.get(message["part"], ("", Part({})))
        found: Frame = {}
        if message["kind"] == "detail" and picture is not None:
            found = picture.tile(message["window"])
        elif isinstance(picture, Picture):
            found = {"text": picture.value_at(message["at"])}
        self._send(message | found | {"key": key})

    def _work(self) -> None:
        while not self._is_closed:
            self._has_work.wait(SECONDS_BETWEEN_CHECKS)
            self._has_work.clear()
            self._follow_files()
            wanted = self._wanted
            if wanted is not None and (wanted is not self._running or self._to_save):
                self._running = wanted
                with suppress(Superseded):
                    self._make(wanted)

    def _follow_files(self) -> None:
        if self._is_reload_asked or stamps_of(self._stamps) != self._stamps:
            self._is_reload_asked, self._stamps = False, {}
            self._watcher.reload()
        else:
            self._watcher.check()
        with self._lock:
            if self._asked is not None and self._watcher.current.version != self._version:
                self._accept(self._asked)

    def _make(self, wanted: Wanted) -> None:
        for name, (key, (make, arguments)) in wanted.parts.items():
            self._stop_if_superseded()
            if self._sent.get(name, ("",))[0] != key:
                try:
                    part = make(self._viewer_of(wanted), *arguments)
                except (Exception, SystemExit) as error:
                    part = Part(described(error))
                with self._lock:
                    self._sent[name] = key, part
                    self._send({"kind": "part", "part": name, "key": key, "frame": part.frame})
                if self._viewer is not None:
                    self._stamps |= stamps_of(self._viewer.files - self._stamps.keys())
        while self._to_save:
            self._send({"kind": "file"} | self._file(*self._to_save[0]))
            del self._to_save[0]
        with self._lock:
            if wanted is self._wanted:
                self._is_idle.set()

    def _file(self, wanted: Wanted, part: str) -> Frame:
        try:
            name, data = self._viewer_of(wanted).file(part, wanted.state)
        except Exception as error:
            return described(error)
        return {"name": name, "data": as_text(data)}

    def _viewer_of(self, wanted: Wanted) -> Viewer:
        if wanted.error is not None:
            raise wanted.error
        opened = self._viewer and self._viewer.opened
        if not opened or opened.source is not wanted.source or opened.name != wanted.state.scene:
            self._viewer, self._stamps = None, {}
            self._say(f"Opening {wanted.state.scene}", 0)
            computer = Computer(self._cache, self._say_of_node, is_threaded=True)
            self._viewer = Viewer(OpenScene(wanted.source, wanted.state.scene, computer))
        assert self._viewer is not None
        return self._viewer

    def _say_of_node(self, node: str, share: float) -> None:
        self._say(f"Computing {node}", share)

    def _say(self, doing: str, share: float) -> None:
        self._stop_if_superseded()
        self._send({"kind": "progress", "text": f"{doing}…", "share": share})

    def _stop_if_superseded(self) -> None:
        if self._running is not self._wanted:
            raise Superseded


def _introduction(source: Source) -> Frame:
    """What does not change with the state."""
    methods: dict[str, Any] = {}
    for name, method in source.methods.items():
        sweeps = method.graph.sweeps if isinstance(method, GraphMethod) else {}
        values = {dim: list(map(text_of, sweep.values)) for dim, sweep in sweeps.items()}
        methods[name] = {"is_graph": isinstance(method, GraphMethod), "sweeps": values}
    return {
        "kind": "source",
        "names": list(source.names),
        "methods": list(methods.items()),
        "defaults": source.defaults,
        "scores": [{"key": k, "heading": HEADINGS[k], "sign": direction(k)} for k in SCORES],
    }


def _labels(source: Source, state: State) -> Frame:
    """The texts that follow from a state without any computing."""
    try:
        method = source.graph_of(state.edited, state.scene)
    except LfgraphError:  # the scene has no fitted graph, as its side will say
        method = None
    return {
        "methods": {name: source.name_of(side.variant) for name, side in state.sides.items()},
        "edited": source.label_of(state.edited),
        "copied": copied(method, state.edited) if method else {},
    }


def _compared(state: State) -> list[Variant]:
    """The variants of the table. Clicks belong to one scene, so they are left out."""
    return list(dict.fromkeys(own.without_clicks for own in (state.reference, state.right.variant)))


def _table_key(state: State, version: int) -> str:
    return digest(repr((version, _compared(state))))
