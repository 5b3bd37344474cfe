"""Running an exported network in ONNX Runtime. The graphs ship without their weights."""

import math
from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib.resources import files

import cv2
import numpy as np
from safetensors import safe_open

from lfgraph.network.sizes import PATCH

#: From NumPy arrays to a network's first output, whatever runs it.
Network = Callable[..., np.ndarray]

# With AVX2, a sum of two products saturates at 16 bits. Weights up to this level never saturate,
# so every CPU gives the same result.
TOP_LEVEL = 64
# These layers have outlier activations, which would cause over half of the quantization error.
FLOAT_LAYERS = ("encoder.layer.0.mlp.", "encoder.layer.2.mlp.")


class ExportedNetwork:
    """One of the graphs that `tools/export.py` writes, with weights bound by name."""

    def __init__(self, name: str, weights: Mapping[str, np.ndarray]) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # in case it was imported before lfgraph
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = cv2.getNumThreads()  # follow the worker's thread limit
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 4  # errors are raised, and need no second report
        used = {k: np.ascontiguousarray(v) for k, v in weights.items() if v.ndim}
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in used.values()]
        options.add_external_initializers(list(used), values)
        graph = files("lfgraph.network").joinpath(f"{name}.onnx").read_bytes()
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        """The network's first output."""
        names = (declared.name for declared in self._session.get_inputs())
        return np.asarray(self._session.run(None, dict(zip(names, inputs, strict=True)))[0])


class ExportedBackbone:
    """The default backbone with its linear layers in 8 bits. It gives what `Features` gives."""

    def __init__(self, folder: str) -> None:
        weights = {}
        with safe_open(f"{folder}/model.safetensors", "numpy") as file:
            for name in file.keys():  # noqa: SIM118, since the file is no dict
                weight = file.get_tensor(name)
                if weight.ndim == 2 and is_quantized(name):
                    weights[f"{name}_levels"], weights[f"{name}_scale"] = quantized(weight)
                else:
                    weights[name] = weight
        del weights["embeddings.mask_token"]
        self._positions = cache(partial(_resized, weights.pop("embeddings.position_embeddings")))
        self._network = ExportedNetwork("backbone", weights)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return self._network(pixels, self._positions(pixels.shape[-1] // PATCH))


def is_quantized(matrix: str) -> bool:
    """Whether the backbone's matrix of this name runs in 8 bits."""
    return matrix.startswith("encoder.") and not matrix.startswith(FLOAT_LAYERS)


def quantized(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Quantize an (output, input) matrix to int8 (input, output), with a scale per output."""
    scale = np.abs(weight).max(axis=1) / TOP_LEVEL + np.float32(1e-12)
    return cv2.transpose(np.rint(weight / scale[:, None]).astype(np.int8)), scale


def _resized(positions: np.ndarray, grid: int) -> np.ndarray:
    """Position embeddings (1, token, channel) for a grid of another size, as DINOv2 makes them."""
    side = math.isqrt(positions.shape[1])
    planes = positions[0, 1:].T.reshape(-1, side, side)
    resized = [cv2.resize(plane, (grid, grid), interpolation=cv2.INTER_CUBIC) for plane in planes]
    return np.concatenate([positions[0, :1], np.reshape(resized, (-1, grid**2)).T])[None]
