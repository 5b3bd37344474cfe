"""How a node tells the run record what it assumed or left out."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected: ContextVar[list[tuple[str, bool]]] = ContextVar("notes")


def note(message: str, *, warning: bool = False) -> None:
    """Add a line to the scene's record, or outside a run to the `lfgraph` logger.

    A warning marks a result that is weaker than the user may expect.
    """
    collected = _collected.get(None)
    if collected is None:
        logging.getLogger("lfgraph").log(logging.WARNING if warning else logging.INFO, message)
    else:
        collected.append((message, warning))


@contextmanager
def collect_notes() -> Iterator[list[tuple[str, bool]]]:
    """Gather the (message, is_warning) pairs noted by this thread."""
    collected: list[tuple[str, bool]] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)
