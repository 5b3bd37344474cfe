"""Notes and warnings that a node adds to a scene's record."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected: ContextVar[list[tuple[str, bool]]] = ContextVar("notes")


def note(message: str, *, warning: bool = False) -> None:
    """From inside a node, add a line to the scene's record. Outside a run, it is logged.

    Parameters
    ----------
    message : str
    warning : bool
        Whether it marks a result that is weaker than the user may expect.

    Returns
    -------
    None

    Examples
    --------
    >>> def nearness(depth):
    ...     if not depth.any():
    ...         lfgraph.note("depth is flat", warning=True)
    ...     return depth
    >>> graph = lfgraph.graphs.multicue().add_cue(nearness, weight=0.1)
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
