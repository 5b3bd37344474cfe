"""Products derived from a saliency map, such as the mask, the cut-out and the objects."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    ["confidence", "cutout", "full_depth", "objects", "refocused", "surfaces", "view_saliency"],
)
