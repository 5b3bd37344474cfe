"""The colour network's map, which can also serve as a cue or as the colour model."""

import numpy as np
from scipy.special import expit

from lfgraph.core.node import node
from lfgraph.image.scaling import resize
from lfgraph.network.devices import device_of, workers_that_fit
from lfgraph.network.files import DEFAULT_BACKBONE, Backbone, WeightsFile, find_backbone, find_head
from lfgraph.network.inference import logits_of
from lfgraph.nodes.dims import Array, InputRgb, Shape


def most_workers(memory: int, *, device: str = "auto", backbone: str = DEFAULT_BACKBONE) -> int:
    return workers_that_fit(device, memory, needs_torch=backbone != DEFAULT_BACKBONE)


@node(files={"model": find_backbone, "trained": find_head}, most_workers=most_workers)
def semantic_map(
    picture: InputRgb, shape: Shape, model: Backbone, trained: WeightsFile, *, device: str = "auto"
) -> Array:
    """The probability that a pixel belongs to a salient object, from colour alone.

    `backbone` is a model on the Hugging Face hub or a folder; `head` is a file that
    `lfgraph train` wrote, or None for the shipped one.

    Parameters
    ----------
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.
    shape : (int, int)
        The working height and width, in pixels.
    model : Backbone
        The model that `backbone` names.
    trained : WeightsFile
        The file that `head` names.
    device : str
        "cpu", "cuda", "cuda:N" or "mps". "auto" is a GPU where torch finds one. Without a number,
        the workers of a machine take its GPUs in turn.
    backbone : str
        A DINOv2 model on the Hugging Face hub, or a folder.
    head : str, optional
        A file that `lfgraph train` wrote; by default, the shipped head.

    Returns
    -------
    semantic_map : ndarray (y, x), float32
        The network's probability, in [0, 1].
    """
    if (picture == picture[0, 0]).all():  # the network would answer with its prior
        return np.zeros(shape)
    return expit(resize(logits_of(picture, model, trained, device_of(device)), shape))
