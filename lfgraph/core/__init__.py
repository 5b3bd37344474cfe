"""Nodes and graphs, and how they become steps. It knows nothing of saliency."""
