"""Errors whose message is meant for the user, and needs no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class LfgraphError(Exception):
    """Something that the user can put right."""


class InputError(LfgraphError):
    """A file, folder or array that cannot be used."""


class GraphError(LfgraphError):
    """A graph that is wired or set wrongly."""


class RunStopped(LfgraphError):
    """A run cannot go on, for a full disk or a lost scheduler. What it finished is kept."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that a name is unknown, with the nearest known one or else all of them."""
    known = sorted(known)
    if close := get_close_matches(name, known, n=1, cutoff=0.75):
        return f"unknown {kind} {name!r}; did you mean {close[0]!r}?"
    return f"unknown {kind} {name!r}; there are: {', '.join(known) or 'none'}."


def some(names: Iterable[str], most: int = 5) -> str:
    """List the first few names, and count the rest."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
