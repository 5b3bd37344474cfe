"""Depth as a measurement: disparity at the input's size, and distance in metres."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, ["distance", "pair_matching", "plane_sweep", "resizing"]
)
