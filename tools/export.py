"""Write the ONNX graphs that the package ships, without their weights.

Run `python tools/export.py [NAME]...` after a change to a network. It needs the extra
`semantic`, and the packages onnx and onnxscript.
"""

import sys
from pathlib import Path
from typing import Any

import onnx
import safetensors.torch
import torch
from torch import Tensor, nn
from transformers import AttentionInterface
from transformers.activations import GELUActivation

from lfgraph.network.backbone import Features
from lfgraph.network.files import DEFAULT_BACKBONE, backbone_at
from lfgraph.network.fusing import MOST_CUE_PLANES, PLANES, SHAPE
from lfgraph.network.fusion import Fusion
from lfgraph.network.head import Head
from lfgraph.network.runtime import is_quantized
from lfgraph.network.sizes import DETAIL, GRID, SIDE

OPSET = 18
WIDTH = 384  # of the default backbone's tokens


class _EightBitLinear(nn.Module):
    """Replaces a linear layer by an int8 one, whose weights `runtime.quantized` supplies."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.bias = layer.bias
        self.register_buffer("weight_levels", torch.zeros(layer.weight.T.shape, dtype=torch.int8))
        self.register_buffer("weight_scale", torch.ones(layer.out_features))

    def forward(self, values: Tensor) -> Tensor:
        inputs = (values, self.weight_levels, self.weight_scale, None, self.bias)
        shape = (*values.shape[:-1], len(self.bias))
        return _operator("DynamicQuantizeMatMul", inputs, {}, shape)


class _Gelu(nn.Module):
    """ONNX Runtime's fused GELU, which the exporter would write as five operators."""

    def forward(self, values: Tensor) -> Tensor:
        return _operator("Gelu", [values], {}, values.shape)


class _WithPositions(nn.Module):
    """Takes the position embeddings as an input, since resizing them takes a tenth of the time."""

    def __init__(self, features: Features) -> None:
        super().__init__()
        self.features = features

    def forward(self, pixels: Tensor, positions: Tensor) -> Tensor:
        self.features.model.embeddings.interpolate_pos_encoding = lambda *_: positions
        return self.features(pixels)


def _attention(module: Any, *parts: Tensor, **_: Any) -> tuple[Tensor, None]:
    """ONNX Runtime's fused attention, which never stores the whole attention matrix."""
    inputs = [part.transpose(1, 2).flatten(2) for part in parts[:3]]
    heads = {"num_heads": parts[0].shape[1]}
    return _operator("MultiHeadAttention", inputs, heads, inputs[0].shape), None


def _operator(name: str, inputs: Any, attributes: dict[str, int], shape: Any) -> Tensor:
    return torch.onnx.ops.symbolic(
        f"com.microsoft::{name}", inputs, attributes, dtype=torch.float32, shape=shape, version=1
    )


def backbone() -> onnx.ModelProto:
    """The default backbone, for a square picture of any size, with linear layers in 8 bits."""
    folder = backbone_at(DEFAULT_BACKBONE).folder()
    model = _WithPositions(Features(folder))
    stored = safetensors.torch.load_file(f"{folder}/model.safetensors")
    # transformers renames weights as it loads them, and the graph needs the file's names.
    names = {
        name: next(key for key, other in stored.items() if torch.equal(weight, other))
        for name, weight in model.state_dict().items()
    }
    for name, layer in list(model.named_modules()):
        if isinstance(layer, nn.Linear) and is_quantized(names[f"{name}.weight"]):
            model.set_submodule(name, _EightBitLinear(layer))
            for part in ("levels", "scale"):
                names[f"{name}.weight_{part}"] = f"{names[f'{name}.weight']}_{part}"
        elif isinstance(layer, GELUActivation):
            model.set_submodule(name, _Gelu())
    AttentionInterface.register("onnxruntime", _attention)
    model.features.model.set_attn_implementation("onnxruntime")
    inputs = [torch.zeros(1, 3, SIDE, SIDE), torch.zeros(1, GRID**2 + 1, WIDTH)]
    free = torch.export.Dim.DYNAMIC
    return _exported(model, inputs, [{2: free, 3: free}, {1: free}], names)


def head() -> onnx.ModelProto:
    """The head on the default backbone, for one picture."""
    width = 3 * WIDTH
    return _exported(
        Head(width), [torch.zeros(1, GRID**2 + 1, width), torch.zeros(1, 3, DETAIL, DETAIL)]
    )


def fusion() -> onnx.ModelProto:
    """The fusion for one scene, with any number of planes."""
    planes = torch.export.Dim("planes", min=PLANES, max=PLANES + MOST_CUE_PLANES)
    return _exported(Fusion(), [torch.zeros(1, PLANES + 1, *SHAPE)], [{1: planes}])


def _exported(
    model: nn.Module,
    inputs: list[Tensor],
    dynamic: list[Any] | None = None,
    names: dict[str, str] | None = None,
) -> onnx.ModelProto:
    """Export a module without its weights. Optimizing is off, as it would fold them away."""
    program = torch.onnx.export(
        model.eval(), tuple(inputs), dynamic_shapes=dynamic, opset_version=OPSET, optimize=False
    )
    exported, names = program.model_proto, names or {}
    graph = exported.graph
    for step in graph.node:
        step.input[:] = [names.get(name, name) for name in step.input]
    for weight in graph.initializer:
        if weight.name in model.state_dict() and weight.dims:
            weight.name = names.get(weight.name, weight.name)
            weight.ClearField("raw_data")
            weight.data_location = onnx.TensorProto.EXTERNAL
            weight.external_data.add(key="location", value="bound when it is loaded")
    graph.ClearField("value_info")
    for part in (exported, graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")  # they hold the paths of the source files
    return exported


if __name__ == "__main__":
    networks = {make.__name__: make for make in (backbone, head, fusion)}
    for chosen in sys.argv[1:] or networks:
        onnx.save(networks[chosen](), Path(__file__).parents[1] / f"lfgraph/network/{chosen}.onnx")
