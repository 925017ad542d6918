from functools import partial

import pytest
import torch
from toys import NETWORK, RECIPE, examples

from octlib.inference.device import pick_device
from octlib.models.unet3plus import UNet3Plus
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


@pytest.mark.parametrize("build", BUILDERS)
@pytest.mark.parametrize("device", GPUS)
def test_a_gpu_trains_like_the_cpu(device, build):
    if not GPUS[device]:
        pytest.skip(f"needs {device}")
    assert losses(build, device) == pytest.approx(losses(build, "cpu"), abs=0.1)
