"""Add a cue of your own to the multi-cue graph.

Run this file, or use its graph anywhere: lfgraph run INPUT --graph own_cue.py:graph --out out
"""

import cv2
import numpy as np

import lfgraph
from lfgraph.graphs import multicue


@lfgraph.node(dims=("y", "x"), pure=True)
def texture(lab, *, radius: float = 3.0):
    """The local energy of fine detail in lightness."""
    detail = np.abs(cv2.Laplacian(lab[..., 0], cv2.CV_32F))
    return cv2.GaussianBlur(detail, (0, 0), radius)


def graph():
    return multicue().add_cue(texture, weight=0.2)


if __name__ == "__main__":
    result = graph().set("texture", radius=2).bind(lfgraph.demo_scene(side=160))
    print(result["weights"].to_series().round(2))
    print("mean saliency:", round(result["saliency"].mean().compute().item(), 3))
