"""Saliency from a frozen DINOv2 backbone, a trained head, and a trained fusion with depth."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, ["closer", "fused", "outline", "saliency"]
)
