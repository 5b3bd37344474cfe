"""Any torch module as a node. torch is imported only when the node runs or is trained."""

import copy
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import expit

from lfgraph.core.annotations import FileName
from lfgraph.core.labelled.plain import INPUT_PLANE, PLANE
from lfgraph.core.node import Node
from lfgraph.errors import GraphError
from lfgraph.image.scaling import resize
from lfgraph.network.devices import device_of, workers_that_fit
from lfgraph.network.files import (
    LEARNED,
    WeightsFile,
    find_weights,
    require_extra,
    stated_provenance,
)
from lfgraph.network.tensors import Dims, channels_first
from lfgraph.scenes.scene import SOURCES, Scene

NEEDS = ("torch",)
_OWN_ARGUMENTS = ("trained", "dims", "output_shape", "device", "weights")


def learned(
    module: Callable[..., Any],
    name: str = "saliency",
    *,
    inputs: Sequence[str] = ("all_focus",),
    shape: tuple[int, int] = (256, 256),
    sizes: Mapping[str, int] | None = None,
    loss: Callable[[Any, Any], Any] | None = None,
    augment: bool | Callable[[list[Any], Any], tuple[list[Any], Any]] = True,
) -> Node:
    """Make a node of a torch module, which `train` and `cross_validate` can fit.

    The node gives a probability, and has the parameters `weights`, a safetensors file, and
    `device`, by default a GPU where there is one. It is pure, so its results are reused until the
    module's code, its weights or its inputs change.

    Parameters
    ----------
    module : class, function or torch.nn.Module
        What makes the module when called without arguments, or a module whose weights are the
        start. It takes a float tensor for each input, and gives log-odds (batch, 1, y, x) of any
        size. If it gives a tuple, the first is the map.
    name : str
        The output. "saliency" has the input's size, and any other the working size.
    inputs : list of str
        Outputs of the graph. They arrive as (batch, ..., channel, y, x): a focal stack is
        (batch, focus, 3, y, x), and a plane has one channel. 8-bit values are divided by 255, and
        NaN becomes 0. An output without (y, x) keeps its dims.
    shape : (int, int)
        The height and width at which the module sees its inputs.
    sizes : dict, optional
        Lengths for further dims, such as {"focus": 12}, reached by evenly spaced choice. Without
        them each scene keeps its own, and only scenes of equal lengths share a batch.
    loss : function, optional
        Of the module's output and the masks (batch, 1, y, x). By default, binary cross-entropy
        plus an IoU loss.
    augment : bool or function
        True mirrors scenes at random, with their views. A function is applied after that: it takes
        a batch's list of inputs and its masks, and gives them back changed.

    Returns
    -------
    Node

    Examples
    --------
    >>> import torch
    >>> net = lfgraph.learned(lambda: torch.nn.Conv2d(1, 1, 3), inputs=["depth"], shape=(32, 32))
    >>> graph, scene = lfgraph.graphs.scene_graph().add(net), lfgraph.demo_scene(side=64, grid=3)
    >>> _ = lfgraph.train(scene, "net.safetensors", graph=graph, part="saliency", epochs=2)
    >>> graph.set("saliency", weights="net.safetensors").compute(scene).shape
    (64, 64)
    """
    names = (inputs,) if isinstance(inputs, str) else tuple(inputs)
    if not callable(module):
        raise GraphError(f"learned takes a torch module or its class, not {module!r}.")
    if not names or len(set(names)) < len(names):
        raise GraphError(f"{name} needs at least one input, and each only once.")
    if sources := [source for source in names if source in SOURCES]:
        raise GraphError(f"{name} reads outputs, such as all_focus, and {sources[0]} is none.")
    if np.shape(shape) != (2,) or min(*shape, *(sizes or {}).values()) < 1:
        raise GraphError(f"{name} needs a shape (height, width) and sizes above 0.")
    arguments = {f"{k}_input" if k in _OWN_ARGUMENTS else k: k for k in names}
    model = Learned(module, name, tuple(arguments), (shape[0], shape[1]), dict(sizes or {}))
    kind = type(module) if model.has_weights else getattr(module, "func", module)
    label, is_final = getattr(kind, "__name__", type(kind).__name__), name == "saliency"
    return LearnedNode(
        model,
        name,
        label,
        f"The probability that the learned module {label} gives.",
        INPUT_PLANE if is_final else PLANE,
        np.dtype(np.float32),
        inputs=arguments | {"output_shape": "input_shape" if is_final else "shape"},
        parameters={"weights": None, "device": "auto"},
        files={"trained": find_learned},
        most_workers=_most_workers,
        takes_dims=True,
        is_pure=True,
        loss=loss,
        augment=augment,
    )


@dataclass(frozen=True, eq=False, repr=False)
class LearnedNode(Node):
    """A node that `learned` made. How it is trained is no part of its results' keys."""

    loss: Callable[[Any, Any], Any] | None = None
    augment: bool | Callable[..., Any] = True


@dataclass(frozen=True, eq=False)
class Learned:
    """A learned node's function: the module's probability on one scene.

    Parameters
    ----------
    weights : str, optional
        A file that `lfgraph train` wrote, or the module's state dict as safetensors.
    device : str
        "cpu", "cuda", "cuda:N" or "mps". "auto" is a GPU where torch finds one.
    """

    module: Callable[..., Any]
    name: str
    arguments: tuple[str, ...]
    shape: tuple[int, int]
    sizes: Mapping[str, int]

    @property
    def __signature__(self) -> inspect.Signature:
        # It leaves out `weights`, so that a key follows the file's content and not its path.
        device = inspect.Parameter("device", inspect.Parameter.KEYWORD_ONLY, annotation=str)
        return inspect.Signature([device])

    @property
    def has_weights(self) -> bool:
        """Whether `module` is a module already, and not what makes one."""
        return hasattr(self.module, "state_dict") and not isinstance(self.module, type)

    def __call__(
        self,
        *,
        trained: WeightsFile,
        dims: Mapping[str, Dims],
        output_shape: tuple[int, int],
        device: str,
        **values: np.ndarray,
    ) -> np.ndarray:
        if not (trained.place or self.has_weights):
            raise GraphError(
                f"{self.name} has no weights; train it, and then set {self.name}.weights=FILE."
            )
        require_extra(f"the learned node {self.name}", NEEDS)
        device = device_of(device, NEEDS)
        predict = _predictor(self, trained, device, os.getpid())
        return expit(resize(predict(self.arrays(values, dims)), output_shape))

    def arrays(self, values: Mapping[str, np.ndarray], dims: Mapping[str, Dims]) -> list[Any]:
        """One scene's inputs as the module reads them, without the batch's dim."""
        return [channels_first(values[k], dims[k], self.shape, self.sizes) for k in self.arguments]

    def build(self, weights: WeightsFile) -> Any:
        """A new module, with the weights of a file if there is one."""
        import safetensors.torch
        import torch

        module = copy.deepcopy(self.module) if self.has_weights else self.module()
        if not isinstance(module, torch.nn.Module):
            raise GraphError(f"{self.name}: {self.module!r} does not make a torch.nn.Module.")
        if weights.place is None:
            return module
        trained_on = stated_provenance(weights).get("inputs", self.arguments)
        if tuple(trained_on) != self.arguments:
            raise GraphError(
                f"{weights.place} was trained on {', '.join(trained_on)}, "
                f"but {self.name} reads {', '.join(self.arguments)}."
            )
        try:
            module.load_state_dict(safetensors.torch.load(weights.read()))
        except (RuntimeError, safetensors.SafetensorError) as error:
            why = " ".join(str(error).split())[:300]
            raise GraphError(f"{weights.place} does not fit {self.name}'s module: {why}") from None
        return module

    def logits(self, output: Any, batch: int) -> Any:
        """The map among a module's outputs, as (batch, 1, y, x)."""
        logits = output[0] if isinstance(output, tuple | list) else output
        shape = tuple(getattr(logits, "shape", ()))
        if shape[:-2] not in ((batch,), (batch, 1)):
            raise GraphError(
                f"{self.name}: the module must give log-odds (batch, 1, y, x), and for a batch "
                f"of {batch} it gave {shape or type(logits).__name__}."
            )
        return logits.reshape(batch, 1, *shape[-2:])


def find_learned(scene: Scene | None = None, *, weights: FileName | None = None) -> WeightsFile:
    return find_weights(LEARNED, weights) if weights else WeightsFile(LEARNED, None, "")


def _most_workers(memory: int, *, device: str = "auto") -> int:
    return workers_that_fit(device, memory, needs_torch=True, needs=NEEDS)


# A forked child has none of its parent's threads, so each process loads a module of its own.
@lru_cache(maxsize=4)
def _predictor(
    model: Learned, weights: WeightsFile, device: str, process: int
) -> Callable[[list[np.ndarray]], np.ndarray]:
    import torch

    from lfgraph.network.modules import as_floats, memory_watched, seeded

    with memory_watched(), seeded(0):
        module = model.build(weights).to(device).eval()

    @memory_watched()
    @torch.no_grad()
    def predict(arrays: list[np.ndarray]) -> np.ndarray:
        output = module(*(as_floats(torch.from_numpy(own)[None], device) for own in arrays))
        return np.asarray(model.logits(output, 1)[0, 0].float().cpu())

    return predict
