"""What can be written from a map: the map itself, a mask, a cut-out and an overlay."""

import cv2
import numpy as np

from lfgraph.errors import GraphError
from lfgraph.image.scaling import eight_bit_map, resize
from lfgraph.io.maps import png

#: The option's word, and the folder that it fills.
FOLDERS = {"map": "maps", "mask": "binary", "cutout": "cutouts", "overlay": "overlays"}
NEED_PICTURE = {"cutout", "overlay"}


def render(
    kind: str, saliency: np.ndarray, shape: tuple[int, int], picture: np.ndarray | None = None
) -> bytes:
    if not np.isfinite(saliency).all() or saliency.min() < -1e-3 or saliency.max() > 1 + 1e-3:
        raise GraphError("saliency must be finite and lie in [0, 1].")
    levels = resize(eight_bit_map(np.clip(saliency, 0, 1)), shape)
    if kind == "map":
        return png(levels)
    threshold, mask = cv2.threshold(levels, 0, 255, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    if kind == "mask":
        return png(mask)
    assert picture is not None
    # Opaque wherever the map is well above the threshold, however grey it is there.
    alpha = np.clip((levels - threshold) / max(threshold / 2, 1) + 0.5, 0, 1) * (levels > 0)
    if kind == "cutout":
        alpha = np.rint(255 * alpha).astype(np.uint8)
        return png(np.dstack([picture * (alpha[..., None] > 0), alpha]))  # nothing hides under 0
    overlay = (picture * (0.3 + 0.7 * alpha[..., None].astype(np.float32))).astype(np.uint8)
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(overlay, outlines, -1, (255, 220, 0), 1 + max(mask.shape) // 800, cv2.LINE_AA)
    return png(overlay)
