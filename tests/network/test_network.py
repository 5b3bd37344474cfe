"""The networks in ONNX Runtime and in torch, their devices, and other backbones."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from skimage import data

import lfgraph
from lfgraph.graphs import semantic
from lfgraph.network import devices, files, inference
from lfgraph.network.sizes import SIDE


@pytest.mark.torch
def test_onnx_runtime_agrees_with_torch(monkeypatch):
    backbone, head = files.find_backbone(), files.find_head()
    picture = inference.resize(data.chelsea(), (SIDE // 2, SIDE // 2))

    def results():
        tokens = inference.tokens_of(picture, backbone, "cpu")
        logits = inference.logits_at(SIDE // 2, picture, backbone, head, "cpu")
        return tokens / np.linalg.norm(tokens, axis=1, keepdims=True), logits

    tokens, logits = results()
    monkeypatch.setattr(inference, "_is_exported", lambda *_: False)
    for name in ("_load_backbone", "_load_head"):
        monkeypatch.setattr(inference, name, getattr(inference, name).__wrapped__)
    exact_tokens, exact_logits = results()
    assert 0.995 < np.sum(tokens * exact_tokens, axis=1).mean() < 0.99999
    assert np.mean((logits > 0) == (exact_logits > 0)) > 0.98


@pytest.mark.network
def test_the_default_backbones_checksum_is_the_stated_one():
    folder = files.find_backbone().folder()
    assert files.backbone_at(folder).fingerprint == files.DEFAULT_WEIGHTS


@pytest.mark.torch
def test_a_backbone_with_registers_keeps_them(tmp_path):
    import torch
    import transformers

    sizes = {"hidden_size": 8, "num_hidden_layers": 4, "num_attention_heads": 2, "patch_size": 14}
    config = transformers.Dinov2WithRegistersConfig(**sizes, num_register_tokens=4)
    model = transformers.Dinov2WithRegistersModel(config).eval()
    torch.nn.init.normal_(model.embeddings.register_tokens)
    model.save_pretrained(tmp_path)
    picture = data.chelsea()[:28, :28]
    tokens = inference.tokens_of(picture, files.backbone_at(str(tmp_path)), "cpu")
    (last,) = model(torch.tensor(inference.standardized(picture[None]))).last_hidden_state.detach()
    assert np.allclose(tokens[:, -8:], last[[0, 5, 6, 7, 8]], atol=1e-5)


@pytest.mark.parametrize("config", [{"model_type": "resnet"}, {"architecture": "resnet18"}, []])
def test_another_kind_of_backbone_is_refused(tmp_path, config):
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(lfgraph.GraphError, match="must be a DINOv2"):
        files.backbone_at(str(tmp_path))


@pytest.fixture
def two_gpus(monkeypatch):
    import torch

    def properties(gpu):
        return SimpleNamespace(total_memory=(4, 8)[gpu] * 2**30)

    monkeypatch.setattr(devices, "_has_torch_for_gpus", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_properties", properties)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda gpu: ((6, 1), (8, 6))[gpu])
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_60", "sm_80"])
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)


@pytest.mark.torch
def test_workers_take_the_gpus_in_turn_and_no_more_start_than_fit(two_gpus, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    turns = [devices._turn.__wrapped__() for _ in range(3)]  # as three processes would
    assert [number for number, _ in turns] == [0, 1, 2]
    monkeypatch.setattr(devices, "_turn", lambda: turns[1])
    assert (devices.device_of("auto"), devices.device_of("cuda:0")) == ("cuda:1", "cuda:0")
    fitting = {
        device: semantic().set("semantic_map", device=device).compile().most_workers(64 * 2**30)
        for device in ("auto", "cuda:1", "cpu")
    }
    assert fitting == {"auto": 4, "cuda:1": 5, "cpu": 64}


@pytest.mark.torch
@pytest.mark.parametrize(
    ("built", "device"),
    [("sm_75 sm_80", "cuda:1"), ("compute_75", "cuda:1"), ("sm_75 sm_89 compute_120", "cpu")],
)
def test_a_gpu_without_kernels_is_passed_over(two_gpus, monkeypatch, caplog, built, device):
    monkeypatch.setattr("torch.cuda.get_arch_list", built.split)
    assert devices.device_of("auto") == device
    assert ("no kernels" in caplog.text) == (device == "cpu")
    with pytest.raises(lfgraph.GraphError, match="no kernels"):
        devices.device_of("cuda:0")


@pytest.mark.torch
@pytest.mark.parametrize(
    ("name", "words"),
    [("mps", "no Apple GPU"), ("cuda:2", "only cuda:0 to cuda:1"), ("cuda:x", "unknown device")],
)
def test_a_device_that_is_not_there_is_named(two_gpus, name, words):
    with pytest.raises(lfgraph.GraphError, match=words):
        devices.device_of(name)


@pytest.mark.torch
def test_running_out_of_gpu_memory_is_one_line():
    import torch

    from lfgraph.network.modules import on_arrays

    class Full(torch.nn.Module):
        def forward(self):
            raise torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate ...\n" * 9)

    with pytest.raises(lfgraph.GraphError, match=r"^the GPU is out of memory; use fewer --w.*\.$"):
        on_arrays(Full(), "cpu")()
