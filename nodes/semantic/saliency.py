"""The network's map, which can also be a cue or fill the colour slot."""

import numpy as np
from scipy.special import expit

from lfgraph.core.node import node
from lfgraph.image.scaling import resize
from lfgraph.network.files import Backbone, HeadFile, find_backbone, find_head
from lfgraph.nodes.dims import Array, InputRgb, Shape


@node(files={"model": find_backbone, "trained": find_head})
def semantic_map(picture: InputRgb, shape: Shape, model: Backbone, trained: HeadFile) -> Array:
    """The probability that a pixel belongs to a salient object, from colour alone.

    `backbone` is a model on the Hugging Face hub or a folder; `head` is a file that
    `lfgraph train` wrote, or None for the shipped one.
    """
    from lfgraph.network.inference import logits_of

    if (picture == picture[0, 0]).all():  # the network would answer with its prior
        return np.zeros(shape)
    return expit(resize(logits_of(picture, model, trained), shape))
