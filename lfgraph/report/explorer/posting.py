"""Updating the page from another thread."""

import asyncio
from collections.abc import Callable
from functools import partial

import panel as pn
from bokeh.document import Document

Update = Callable[[], None]
Post = Callable[[Update], object]


def poster() -> Post:
    """A thread-safe function that applies updates in order. Call this in an event handler."""
    document = pn.state.curdoc
    if document is None or document.session_context is None:  # in a notebook
        return asyncio.get_running_loop().call_soon_threadsafe
    # Bokeh may call a handler in a thread, which has no running loop.
    loop = document.session_context.server_context.application_context.io_loop.asyncio_loop
    return lambda update: loop.call_soon_threadsafe(
        document.add_next_tick_callback, partial(_sent_by_bokeh, document, update)
    )


def _sent_by_bokeh(document: Document, update: Update) -> None:
    """Hold the document, so that Bokeh sends the changes, and not Panel.

    Panel 1.9 can leave the end of a burst of changes in its queue until the next change.
    """
    document.hold("collect")
    try:
        update()
    finally:
        document.unhold()
