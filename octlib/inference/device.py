"""The device to compute on, and how."""

import os
import re
from functools import cache

import torch

from octlib.errors import OctlibError

_OR_THE_CPU = "To use the CPU all the same, set OCTLIB_DEVICE=cpu."


def pick_device() -> torch.device:
    """`OCTLIB_DEVICE` if it is set; else CUDA, MPS or the CPU, whichever is found first."""
    name = os.environ.get("OCTLIB_DEVICE") or _first_found()
    if fault := _fault(name):
        raise OctlibError(f"The device '{name}' cannot be used. {fault}\n{_OR_THE_CPU}")
    return torch.device(name)


def require_gpu(why: str) -> None:
    """Stop rather than fall back to the CPU. `why` names what needs a GPU, as in "The profile 'paper'"."""
    if pick_device().type == "cpu" and not os.environ.get("OCTLIB_DEVICE"):
        raise OctlibError(f"{why} needs a GPU, and torch finds none. {_fault('cuda')}\n{_OR_THE_CPU}")


def _first_found() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


@cache
def _fault(name: str) -> str:
    """Why a device cannot work out a sum, with the remedy. Empty if it can."""
    try:
        device = torch.device(name)
    except RuntimeError:
        return "OCTLIB_DEVICE must be a torch device, such as cpu, cuda, cuda:1 or mps."
    try:
        torch.ones(2, device=device).sum().item()
    except Exception as error:  # each back end raises another kind
        said = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
        cause = _cuda_cause(device) if device.type == "cuda" else "Choose another with OCTLIB_DEVICE."
        return f"{cause} (torch says: {said}.)"
    return ""


def _cuda_cause(device: torch.device) -> str:
    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} is built without CUDA. Install a CUDA build from pytorch.org."
    if not torch.cuda.is_available():
        return (
            f"This torch needs a card and an NVIDIA driver for CUDA {torch.version.cuda}. See what "
            "nvidia-smi reports, then update the driver or install a torch for its CUDA."
        )
    if (device.index or 0) >= torch.cuda.device_count():
        return f"The last card here is cuda:{torch.cuda.device_count() - 1}."
    major, minor = torch.cuda.get_device_capability(device)
    built_for = [int(number) for number in re.findall(r"sm_(\d+)", " ".join(torch.cuda.get_arch_list()))]
    if 10 * major + minor < min(built_for, default=0):
        return (
            f"{device_name(device)} is too old for this torch: it has compute capability {major}.{minor}, "
            f"and {min(built_for) / 10} is needed. Install a torch that is built for an older CUDA."
        )
    return "See with nvidia-smi whether another program holds the card."


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type


def training_precision(device: torch.device) -> torch.dtype:
    """Mixed precision on CUDA, in bfloat16 where the card has it. Full precision elsewhere."""
    if device.type != "cuda":
        return torch.float32
    major, _ = torch.cuda.get_device_capability(device)
    return torch.bfloat16 if major >= 8 else torch.float16


def mixed_precision(device: torch.device) -> torch.autocast:
    precision = training_precision(device)
    return torch.autocast(device.type, precision, enabled=precision != torch.float32)


def place(network: torch.nn.Module, device: torch.device) -> torch.nn.Module:
    """Move a network, with its kernels channels-last, the layout that CPUs and CUDA convolve fastest."""
    for weight in network.to(device).parameters():
        if weight.ndim in (4, 5) and device.type != "mps":
            layout = torch.channels_last if weight.ndim == 4 else torch.channels_last_3d
            weight.data = weight.data.to(memory_format=layout)
    return network
