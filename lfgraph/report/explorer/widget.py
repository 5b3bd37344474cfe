"""The explorer in a notebook, which needs the extra `explore`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import anywidget

from lfgraph.report.explorer import assets
from lfgraph.report.explorer.pictures import Frame, encoded
from lfgraph.report.explorer.session import Session


class ExplorerWidget(anywidget.AnyWidget):
    """Gives each view of the widget a session. No picture is stored in the notebook's file.

    A notebook has no address to hold the state, so a new view, as after a reload, takes the latest.
    """

    _esm = assets.script("notebook.js")

    def __init__(self, start_session: Callable[[Callable[[Frame], None]], Session]) -> None:
        super().__init__()
        self._start_session = start_session
        self._sessions: dict[str, Session] = {}
        self._address: dict[str, str] = {}
        self.on_msg(self._receive)

    def _receive(self, _: Any, content: Frame, buffers: Any) -> None:
        view, message = content["view"], content["message"]
        if message["kind"] == "open":
            self._sessions[view] = self._start_session(partial(self._post, view))
            self._post(view, {"kind": "address", "address": self._address})
        elif message["kind"] == "close" and view in self._sessions:
            self._sessions.pop(view).close()
        elif view in self._sessions:
            self._address = message.get("address", self._address)
            self._sessions[view].receive(message)

    def _post(self, view: str, message: Frame) -> None:
        self.send({"view": view, "text": encoded(message)})
