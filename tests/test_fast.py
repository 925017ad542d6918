from functools import partial
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import torch
from toys import NETWORK

from octlib.data.phantoms.macula import volume_phantom
from octlib.inference.export import quantise, write_onnx
from octlib.inference.fast import for_prediction
from octlib.papers.lwbna.network import LWBNAUNet
from octlib.papers.patches.layout import Layout
from octlib.papers.patches.tiling import retina_band, tiled
from octlib.papers.swin_unetr.fast_unet3plus import FastUNet3Plus
from octlib.papers.swin_unetr.swin import swin_unetr


@pytest.mark.parametrize(
    ("build", "shape"),
    [
        (partial(LWBNAUNet, 64), (2, 1, 48, 64)),
        (partial(FastUNet3Plus, 4), (1, 1, 32, 32)),
        (partial(NETWORK, dims=3), (1, 1, 5, 8, 8)),
        (partial(swin_unetr, 12), (2, 1, 96, 64)),
        (partial(swin_unetr, 12, light=True), (1, 1, 64, 64)),
    ],
)
def test_the_fast_form_gives_the_same_logits_and_leaves_the_original(build, shape):
    torch.manual_seed(0)
    network = build()
    images = torch.randn(shape)
    with torch.no_grad():
        network(3 * torch.cat([images, -images]) + 1)  # moves the batch norms' statistics
        before = network.eval()(images)
        assert torch.allclose(
            for_prediction(network, torch.device("cpu"))(images), before, atol=1e-4, rtol=1e-4
        )
        assert network(images).equal(before)


@pytest.mark.parametrize(
    ("processor", "width", "has_operator", "uses_it"),
    [
        ("AVX2", 64, True, True),
        ("AVX2", 64, False, False),
        ("AVX512", 64, True, False),
        ("AVX512", 128, True, True),
    ],
)
def test_winograd_is_used_only_where_it_exists_and_pays(monkeypatch, processor, width, has_operator, uses_it):
    if uses_it and not torch.backends.nnpack.is_available():
        pytest.skip("this torch has no NNPACK")
    torch.manual_seed(0)
    network = LWBNAUNet(width).eval()
    images = torch.randn(2, 1, 48, 64)
    calls = []

    def convolve(*arguments):
        calls.append(arguments)
        return torch._nnpack_spatial_convolution(*arguments)

    operators = {"_nnpack_spatial_convolution": convolve} if has_operator else {}
    monkeypatch.setattr(torch.ops, "aten", SimpleNamespace(**operators))
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: processor)
    with torch.no_grad():
        found = for_prediction(network, torch.device("cpu"))(images)
        assert torch.allclose(found, network(images), atol=1e-4, rtol=1e-4)
    assert bool(calls) == uses_it


class Attending(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first = torch.nn.Conv2d(1, 8, 3, padding=1)
        self.norm = torch.nn.LayerNorm(8)
        self.head = torch.nn.Conv2d(8, 2, 1)

    def forward(self, images):
        features = self.first(images)
        tokens = self.norm(features.flatten(2).transpose(1, 2))
        mixed = (tokens @ tokens.transpose(1, 2)).softmax(dim=-1) @ tokens
        return self.head(mixed.transpose(1, 2).reshape(features.shape))


def test_int8_leaves_a_transformers_attention_in_full_precision(tmp_path):
    torch.manual_seed(0)
    path = tmp_path / "attending.onnx"
    write_onnx(Attending(), (1, 8, 8), path)
    quantise(path, list(torch.randn(8, 1, 8, 8).numpy()))
    kinds = {node.op_type for node in onnx.load(path).graph.node}
    assert {kind for kind in kinds if kind.startswith("QLinear")} == {"QLinearConv"}


def test_skipping_empty_windows_changes_nothing_in_the_retina_and_loses_no_lesion():
    def predict(windows):
        return 1 + (windows - windows.mean(dim=(2, 3), keepdim=True)).abs()

    layout, skipped = Layout(128, "median"), []
    for scan in (case.read() for case in volume_phantom(1, (3, 128, 128))):
        image = layout(scan).image[1:2]
        band, sides = retina_band(image), (predict, torch.from_numpy(image), 32, 0.75)
        some, every = tiled(*sides, band)[0].numpy(), tiled(*sides)[0].numpy()
        assert some[band] == pytest.approx(every[band]) and some[scan.mask[1] > 0].all()
        skipped.append(np.mean(some == 0))
    assert max(skipped) > 0
