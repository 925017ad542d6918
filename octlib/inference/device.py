"""The device to compute on, and how."""

import os

import torch


def pick_device() -> torch.device:
    """`OCTLIB_DEVICE` if it is set; else CUDA, MPS or the CPU, whichever is found first."""
    found = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    return torch.device(os.environ.get("OCTLIB_DEVICE") or found)


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"cpu, {torch.get_num_threads()} threads" if device.type == "cpu" else device.type


def training_precision(device: torch.device) -> torch.dtype:
    """Mixed precision on CUDA, in bfloat16 where the card has it. Full precision elsewhere."""
    if device.type != "cuda":
        return torch.float32
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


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
