"""Serving the explorer to a browser on this machine."""

import secrets
import socket
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any

import panel as pn

from lfgraph.errors import LfgraphError
from lfgraph.report.explorer.browser import opened_in_browser

LOOPBACK = "127.0.0.1"


def serve(make: Callable[[], Any], port: int, opens_browser: bool) -> None:
    """Serve one explorer per browser tab. Connections from other origins are refused.

    The address holds a random token, since other users of this machine can reach the port too.
    """
    port, token, explorers = _free_port(port), secrets.token_hex(16), set()

    def start_tab() -> Any:
        explorers.add(explorer := make())

        def end_tab(_: Any) -> None:
            explorer.close()
            explorers.discard(explorer)

        pn.state.on_session_destroyed(end_tab)
        if document := pn.state.curdoc:  # Panel would look for the icon under the prefix
            document.template_variables["app_favicon"] = "/favicon.ico"
        return explorer

    origins = [f"{host}:{port}" for host in (LOOPBACK, "localhost")]
    server = pn.serve(
        start_tab,
        port=port,
        address=LOOPBACK,
        prefix=token,
        websocket_origin=origins,
        title="lfgraph explorer",
        show=False,
        start=False,
        verbose=False,
    )
    server.start()
    address = f"http://{origins[0]}/{token}/"
    print(f"The explorer is at {address} (Ctrl-C stops it)", flush=True)
    with (
        opened_in_browser(address) if opens_browser else nullcontext(),
        suppress(KeyboardInterrupt),
    ):
        server.io_loop.start()
    for explorer in list(explorers):
        explorer.close()
    server.stop()


def _free_port(port: int) -> int:
    """Find a free port before the server starts, since the allowed origins must include it."""
    try:
        with socket.create_server((LOOPBACK, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise LfgraphError(f"port {port} is not free ({error.strerror}); choose another.") from None
