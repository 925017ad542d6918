from dataclasses import replace
from functools import partial

import pytest
import torch
from toys import NETWORK, RECIPE, TINY_FUSION, examples

from octlib.inference.device import pick_device, place
from octlib.inference.fast import for_prediction
from octlib.models.deeplab import DeepLabV3Plus
from octlib.papers.lwbna.network import LWBNAUNet
from octlib.papers.patches.segnet import SegNet
from octlib.papers.swin_unetr.swin import swin_unetr
from octlib.papers.swin_unetr.unet3plus import UNet3Plus
from octlib.papers.vlfat.vivit import FactorisedViViT
from octlib.training import fit

GPUS = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
BUILDERS = [NETWORK, partial(UNet3Plus, 2, outputs=2)]


def losses(build, device):
    torch.manual_seed(0)
    return [row["train_loss"] for row in fit.fit(build(), *examples(), RECIPE, torch.device(device)).history]


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_best_device_is_picked(monkeypatch, cuda, mps, chosen):
    monkeypatch.delenv("OCTLIB_DEVICE")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert pick_device().type == chosen


@pytest.mark.parametrize("build", BUILDERS)
def test_mixed_precision_follows_full_precision_on_the_cpu(monkeypatch, build):
    full = losses(build, "cpu")
    monkeypatch.setattr(fit, "training_precision", lambda device: torch.bfloat16)
    mixed = losses(build, "cpu")
    assert mixed != full and mixed == pytest.approx(full, abs=0.03)


EVERY_KIND = {
    "U-Net": (NETWORK, (2, 1, 32, 32)),
    "3D U-Net": (partial(NETWORK, dims=3), (2, 1, 4, 16, 16)),
    "LWBNA": (partial(LWBNAUNet, 8), (2, 1, 32, 32)),
    "U-Net3+": (partial(UNet3Plus, 2), (2, 1, 32, 32)),
    "Swin-UNETR": (partial(swin_unetr, 12, True), (2, 1, 64, 64)),
    "SegNet": (partial(SegNet, (4, 4)), (2, 1, 32, 32)),
    "DeepLabv3+": (partial(DeepLabV3Plus, 16, 16, encoder="xception"), (2, 1, 32, 32)),
    "FAT": (partial(TINY_FUSION, 3), (2, 7, 16, 16)),
    "ResNet18/MP": (partial(TINY_FUSION, 3, "ResNet18", "max"), (2, 7, 16, 16)),
    "FSA ViViT": (partial(FactorisedViViT, 3, 4, 16, (8, 8), 16, 1), (2, 7, 16, 16)),
}


@pytest.fixture(params=["cpu", *GPUS])
def device(request):
    """The CPU keeps these tests exercised where there is no GPU."""
    if not GPUS.get(request.param, True):
        pytest.skip(f"needs {request.param}")
    return torch.device(request.param)


def test_each_model_steps_and_predicts_as_on_the_cpu(device):
    for name, (build, shape) in EVERY_KIND.items():
        torch.manual_seed(0)
        network, images, precision = (
            place(build(), device),
            torch.randn(shape),
            fit.training_precision(device),
        )
        with torch.autocast(device.type, precision, enabled=precision != torch.float32):
            network(images.to(device)).float().square().mean().backward()
        torch.optim.SGD(network.parameters(), 1e-3).step()
        with torch.no_grad():
            there = for_prediction(network, device)(images.to(device)).cpu()
            assert torch.allclose(there, network.cpu().eval()(images), atol=0.02, rtol=0.02), name


def test_training_and_resuming_follow_the_cpu(device, tmp_path):
    recipe, checkpoint = replace(RECIPE, schedule="constant"), tmp_path / "checkpoint"

    def trained(where, epochs, path=None):
        torch.manual_seed(0)
        return fit.fit(
            NETWORK(), *examples(), replace(recipe, epochs=epochs), where, path, checkpoint_seconds=0
        ).history

    begun, resumed, unbroken = (
        trained(device, 2, checkpoint),
        trained(device, 4, checkpoint),
        trained(torch.device("cpu"), 4),
    )
    assert resumed[:2] == begun
    assert [row["train_loss"] for row in resumed] == pytest.approx(
        [row["train_loss"] for row in unbroken], abs=0.1
    )
