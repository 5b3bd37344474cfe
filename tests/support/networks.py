"""A tiny learned node, and scenes on which it has something to learn."""

import numpy as np
from scenes import texture

import lfgraph


def near_disc(seed, mask=None, side=32):
    """A disc anywhere, which only depth shows. No fixed map scores well on these."""
    centre = np.random.default_rng(seed).uniform(0.2, 0.8, 2) * side
    disc = np.hypot(*(np.indices((side, side)) - centre[:, None, None])) < side / 6
    return lfgraph.scene_from_arrays(
        all_focus=texture(seed, (side, side)),
        depth=np.uint8(40 + 160 * disc),
        mask=disc if mask is None else mask(disc),
        name=f"s{seed}",
    )


def tiny_module():
    import torch

    nn = torch.nn
    return nn.Sequential(nn.Conv2d(1, 4, 1), nn.Dropout(0.05), nn.Tanh(), nn.Conv2d(4, 1, 1))


def tiny_graph():
    net = lfgraph.learned(tiny_module, inputs=["depth"], shape=(32, 32))
    return lfgraph.graphs.scene_graph().add(net)
