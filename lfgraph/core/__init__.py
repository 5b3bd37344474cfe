"""Scenes, nodes and graphs, and their compilation to Dask. Knows nothing of saliency."""
