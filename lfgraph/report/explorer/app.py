"""The explorer: a source, and a session for each page that shows it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any
from weakref import WeakSet

from lfgraph.core.cache import Cache
from lfgraph.core.graph import Graph
from lfgraph.errors import GraphError, some
from lfgraph.recipes.values import value_of
from lfgraph.report.explorer.pictures import Frame
from lfgraph.report.explorer.server import serve
from lfgraph.report.explorer.session import Session
from lfgraph.report.explorer.source import Source
from lfgraph.report.explorer.state import State
from lfgraph.report.explorer.table import Results
from lfgraph.report.explorer.watching import Watcher
from lfgraph.report.notebooks import in_notebook


class Explorer:
    """The result of `explore`. A notebook displays it, and `serve` opens it in a browser."""

    def __init__(self, build: Callable[[], Source], cache: Cache | None) -> None:
        self._watcher, self._results, self._cache = Watcher(build), Results(cache), cache
        self._sessions: WeakSet[Session] = WeakSet()
        self._latest = self.source, self.source.state_at({})  # of any page

    @property
    def source(self) -> Source:
        return self._watcher.current.source

    @property
    def graph(self) -> Graph:
        """The graph of the right side, with the settings that have been changed."""
        source, state = self._latest
        if (method := source.graph_of(variant := state.right.variant, state.scene)) is None:
            raise GraphError(f"{variant.method} has stored maps, but no graph.")
        return method.with_settings({key: value_of(text) for key, text in variant.settings}).graph

    def serve(self, port: int | None = None, *, browser: bool = True) -> None:
        """Serve the explorer on 127.0.0.1 until Ctrl-C.

        By default it takes port 8765 if that is free. Port 0 takes any.
        """
        try:
            serve(self.start_session, port, browser)
        finally:
            self.close()

    def start_session(self, send: Callable[[Frame], None]) -> Session:
        """Start to answer a page, to which `send` passes a message."""
        session = Session(self._watcher, self._results, self._cache, send, self._remember)
        self._sessions.add(session)
        return session

    def _remember(self, source: Source, state: State) -> None:
        self._latest = source, state

    def close(self) -> None:
        """Stop computing, once the nodes that are running end."""
        for session in list(self._sessions):
            session.close()

    @cached_property
    def widget(self) -> Any:
        """The explorer as a Jupyter widget."""
        from lfgraph.report.explorer.widget import ExplorerWidget

        return ExplorerWidget(self.start_session)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self.widget._repr_mimebundle_(**options) if in_notebook() else None

    def __repr__(self) -> str:
        return f"<Explorer of {some(self.source.names, 3)}; outside a notebook, call its serve()>"
