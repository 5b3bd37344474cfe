"""Serving the explorer to a browser on this machine."""

import asyncio
import json
import secrets
import socket
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets
from tornado.web import Application, HTTPError, RequestHandler
from tornado.websocket import WebSocketClosedError, WebSocketHandler

from lfgraph.errors import LfgraphError
from lfgraph.report.explorer import assets
from lfgraph.report.explorer.browser import opened_in_browser
from lfgraph.report.explorer.pictures import Frame, encoded
from lfgraph.report.explorer.session import Session
from lfgraph.report.links import EXPLORER_PORT, LOOPBACK

StartSession = Callable[[Callable[[Frame], None]], Session]
_HOSTS = r"(127\.0\.0\.1|localhost)"  # any other name that leads here is another site's
_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<title>lfgraph explorer</title><body style="margin: 0"><script type="module" src="page.js"></script>
"""
_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
    "img-src data:; frame-ancestors 'none'"
)


def serve(start_session: StartSession, port: int | None, opens_browser: bool) -> None:
    """Serve a session to each browser tab until Ctrl-C.

    Other users of this machine can reach the port too. So the page itself holds no data, and all
    data go through a socket that needs the token in the printed address.
    """
    listening = _bound(port)
    token = secrets.token_hex(16)
    address = f"http://{LOOPBACK}:{listening[0].getsockname()[1]}/?token={token}"
    routes: Any = [
        ("/", _Asset, {"text": _PAGE, "kind": "text/html"}),
        ("/page.js", _Asset, {"text": assets.script("browser.js"), "kind": "text/javascript"}),
        ("/socket", _Socket, {"token": token, "start_session": start_session}),
    ]

    async def run() -> None:
        application = Application(log_function=lambda _: None)  # a log would hold the token
        application.add_handlers(_HOSTS, routes)
        HTTPServer(application).add_sockets(listening)
        print(f"The explorer is at {address} (Ctrl-C stops it)", flush=True)
        with opened_in_browser(address) if opens_browser else nullcontext():
            await asyncio.Event().wait()

    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(run())
    finally:
        for own in listening:
            own.close()


def _bound(port: int | None) -> list[socket.socket]:
    """By default take the port to which reports link, and any other if that is in use."""
    try:
        return bind_sockets(EXPLORER_PORT if port is None else port, LOOPBACK)
    except OSError as error:
        if port is None:
            return _bound(0)
        raise LfgraphError(f"port {port} is not free ({error.strerror}); choose another.") from None


class _Asset(RequestHandler):
    def initialize(self, text: str, kind: str) -> None:
        self._text, self._kind = text, kind

    def get(self) -> None:
        self.set_header("Content-Type", f"{self._kind}; charset=utf-8")
        self.set_header("Content-Security-Policy", _POLICY)
        self.set_header("Cache-Control", "no-cache")
        self.write(self._text)


class _Socket(WebSocketHandler):
    """Tornado refuses a connection from a page of another origin."""

    def initialize(self, token: str, start_session: StartSession) -> None:
        self._token, self._start_session = token, start_session
        self._session: Session | None = None

    def prepare(self) -> None:
        if not secrets.compare_digest(
            self.get_argument("token", "").encode(), self._token.encode()
        ):
            raise HTTPError(403)

    def open(self, *_: str, **__: str) -> None:
        self.set_nodelay(True)
        self._session = self._start_session(partial(self._post, asyncio.get_running_loop()))

    def on_message(self, message: str | bytes) -> None:
        if self._session is not None:
            self._session.receive(json.loads(message))

    def on_close(self) -> None:
        if self._session is not None:
            self._session.close()

    def _post(self, loop: asyncio.AbstractEventLoop, message: Frame) -> None:
        with suppress(RuntimeError):  # the server has stopped
            loop.call_soon_threadsafe(loop.create_task, self._write(encoded(message)))

    async def _write(self, text: str) -> None:
        with suppress(WebSocketClosedError):
            await self.write_message(text)
