"""Saliency from a frozen DINOv2 backbone and a small trained head, joined with depth."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, ["certainty", "depth_refinement", "joining", "outline", "saliency", "second_opinion"]
)
