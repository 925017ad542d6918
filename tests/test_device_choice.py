"""Which device is picked, and what is said when it cannot be had. The cards are mocked."""

import pytest
import torch

from octlib.errors import OctlibError
from octlib.inference import device
from octlib.inference.device import pick_device, require_gpu, training_precision


@pytest.fixture(autouse=True)
def unset(monkeypatch):
    monkeypatch.delenv("OCTLIB_DEVICE")
    device._fault.cache_clear()
    yield
    device._fault.cache_clear()


def machine(monkeypatch, built=True, cuda=False, mps=False, capability=(8, 0), works=False):
    ones = torch.ones

    def on_the_device(size, device):
        if device.type != "cpu" and not works:
            raise RuntimeError("CUDA error: no luck\nA long story")
        return ones(size)

    monkeypatch.setattr(torch, "ones", on_the_device)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: int(cuda))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "The card")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "sm_100", "compute_120"])


@pytest.mark.parametrize(("cuda", "chosen"), [(True, "cuda"), (False, "mps")])
def test_the_best_gpu_is_picked_and_is_enough(monkeypatch, cuda, chosen):
    machine(monkeypatch, cuda=cuda, mps=True, works=True)
    require_gpu("This")
    assert pick_device().type == chosen


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"built": False}, "This needs a GPU.*built without CUDA"),
        ({}, "This needs a GPU.*NVIDIA driver"),
        ({"cuda": True, "capability": (7, 0)}, "The card is too old.*7.0, and 7.5 is needed"),
        ({"cuda": True}, "another program holds the card.*no luck"),
    ],
)
def test_a_missing_gpu_stops_with_its_cause_unless_the_cpu_is_asked_for(monkeypatch, facts, cause):
    machine(monkeypatch, **facts)
    with pytest.raises(OctlibError, match=f"(?s){cause}.*OCTLIB_DEVICE=cpu"):
        require_gpu("This")
    monkeypatch.setenv("OCTLIB_DEVICE", "cpu")
    require_gpu("This")
    assert pick_device().type == "cpu"


def test_without_a_gpu_the_cpu_is_picked(monkeypatch):
    machine(monkeypatch)
    assert pick_device().type == "cpu"


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("gpu", "such as cpu"),
        ("0", "such as cpu"),
        ("cuda:3", "last card here is cuda:0"),
        ("mps", "another"),
    ],
)
def test_a_device_that_is_not_there_is_refused(monkeypatch, name, remedy):
    machine(monkeypatch, cuda=True)
    monkeypatch.setenv("OCTLIB_DEVICE", name)
    with pytest.raises(OctlibError, match=f"'{name}' cannot be used.*{remedy}"):
        pick_device()


def test_each_card_trains_in_its_own_precision(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: [(7, 5), (8, 6)][device.index])
    found = [training_precision(torch.device(name)) for name in ("cuda:0", "cuda:1", "cpu")]
    assert found == [torch.float16, torch.bfloat16, torch.float32]
