"""The former place of `lfgraph.scenes.resemblance`."""

from lfgraph.scenes.resemblance import are_related, greys, mostly, neighbors

__all__ = ["are_related", "greys", "mostly", "neighbors"]
