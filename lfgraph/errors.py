"""Errors whose message is meant for the user, and needs no traceback."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

HIDDEN = "***"
MOST_LISTED = 25  # known names, in a message about an unknown one
_LOGIN = re.compile(r"://[^/\s]*@")
_QUERY = re.compile(r"""(https?://[^\s?"]*\?)[^\s"\\]*[^\s"\\'():.,;]""")


def without_secrets(text: str) -> str:
    """Hide the login and the query of every URL, since a presigned query is a password too."""
    return _QUERY.sub(rf"\1{HIDDEN}", _LOGIN.sub(f"://{HIDDEN}@", text))


class LfgraphError(Exception):
    """Something that you can put right. Its message says how.

    Parameters
    ----------
    message : str
        The logins and queries of URLs in it are hidden.
    """

    def __init__(self, message: str) -> None:
        super().__init__(without_secrets(message))


class InputError(LfgraphError):
    """A file, folder or array that cannot be used.

    Parameters
    ----------
    message : str
        The logins and queries of URLs in it are hidden.

    Examples
    --------
    >>> lfgraph.open_scene("nowhere")
    Traceback (most recent call last):
    lfgraph.errors.InputError: ...nowhere: no such file or folder.
    """


class GraphError(LfgraphError):
    """A graph that is wired or set wrongly.

    Parameters
    ----------
    message : str
        The logins and queries of URLs in it are hidden.

    Examples
    --------
    >>> lfgraph.graphs.multicue().set("region", compactness=5)
    Traceback (most recent call last):
    lfgraph.errors.GraphError: unknown node 'region'; did you mean 'regions'?
    """


class RunStopped(LfgraphError):
    """A run cannot go on, or is not complete. What it has finished is kept.

    Parameters
    ----------
    message : str
        The logins and queries of URLs in it are hidden.
    """


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that a name is unknown, with the nearest known one or else a list of them."""
    known = sorted(set(known))
    folded = {one.casefold(): one for one in known}
    if close := get_close_matches(name.casefold(), folded, n=1, cutoff=0.75):
        return f"unknown {kind} {name!r}; did you mean {folded[close[0]]!r}?"
    if len(known) > MOST_LISTED:
        nearest = [folded[one] for one in get_close_matches(name.casefold(), folded, 5, 0)]
        return f"unknown {kind} {name!r}; the nearest of {len(known)} are: {', '.join(nearest)}."
    return f"unknown {kind} {name!r}; there are: {', '.join(known) or 'none'}."


def how_to_install(extra: str) -> str:
    """Name the folder, not the package: what PyPI has under our name would be a stranger's."""
    return f"run pip install '.[{extra}]' in lfgraph's folder"


def some(names: Iterable[str], most: int = 5, between: str = ", ") -> str:
    """List the first few names, and count the rest."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return between.join(names[:most]) + rest
