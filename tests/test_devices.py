"""Each model on each device that is here. `octlib gpu` runs this file."""

from dataclasses import replace
from functools import partial

import pytest
import torch
from toys import NETWORK, RECIPE, TINY_FUSION, examples

from octlib.inference.device import mixed_precision, place
from octlib.inference.fast import for_prediction
from octlib.models.deeplab import DeepLabV3Plus
from octlib.papers.lwbna.network import LWBNAUNet
from octlib.papers.patches.segnet import SegNet
from octlib.papers.swin_unetr.fast_unet3plus import FastUNet3Plus
from octlib.papers.swin_unetr.swin import swin_unetr
from octlib.papers.swin_unetr.unet3plus import UNet3Plus
from octlib.papers.vlfat.vivit import FactorisedViViT
from octlib.training import fit

GPUS = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
BUILDERS = [NETWORK, partial(UNet3Plus, 2, outputs=2)]


def losses(build, device):
    torch.manual_seed(0)
    return [row["train_loss"] for row in fit.fit(build(), *examples(), RECIPE, torch.device(device)).history]


@pytest.mark.parametrize("build", BUILDERS)
def test_mixed_precision_follows_full_precision_on_the_cpu(monkeypatch, build):
    full = losses(build, "cpu")
    monkeypatch.setattr("octlib.inference.device.training_precision", lambda device: torch.bfloat16)
    mixed = losses(build, "cpu")
    assert mixed != full and mixed == pytest.approx(full, abs=0.03)


EVERY_KIND = {
    "U-Net": (NETWORK, (2, 1, 32, 32)),
    "3D U-Net": (partial(NETWORK, dims=3), (2, 1, 4, 16, 16)),
    "LWBNA": (partial(LWBNAUNet, 8), (2, 1, 32, 32)),
    "U-Net3+": (partial(UNet3Plus, 2), (2, 1, 32, 32)),
    "fast U-Net3+": (partial(FastUNet3Plus, 2), (2, 1, 32, 32)),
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


@pytest.mark.parametrize("name", EVERY_KIND)
def test_each_model_steps_and_predicts_as_on_the_cpu(device, name):
    build, shape = EVERY_KIND[name]
    torch.manual_seed(0)
    network = place(build(), device)
    images = torch.randn(shape)
    with mixed_precision(device):
        loss = network(images.to(device)).float().square().mean()
    loss.backward()
    torch.optim.SGD(network.parameters(), 1e-3).step()
    # TF32 rounds so coarsely that SegNet would pool other pixels than on the CPU.
    with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        there = for_prediction(network, device)(images.to(device)).cpu()
        here = network.cpu().eval()(images)
    torch.testing.assert_close(there, here, atol=0.02, rtol=0.02)


def test_training_and_resuming_follow_the_cpu(device, tmp_path):
    def history(where, epochs, checkpoint=None):
        torch.manual_seed(0)
        recipe = replace(RECIPE, schedule="constant", epochs=epochs)
        return fit.fit(NETWORK(), *examples(), recipe, where, checkpoint, checkpoint_seconds=0).history

    begun = history(device, 2, tmp_path / "checkpoint")
    resumed = history(device, 4, tmp_path / "checkpoint")
    unbroken = history(torch.device("cpu"), 4)
    assert resumed[:2] == begun
    assert [row["train_loss"] for row in resumed] == pytest.approx(
        [row["train_loss"] for row in unbroken], abs=0.1
    )
