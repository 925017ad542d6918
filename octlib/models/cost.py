"""What a network costs, counted without allocating or running it."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode


@dataclass(frozen=True)
class Cost:
    """Attributes:
    parameters: trainable values.
    stored: those plus batch norm's running means and variances, which is what Keras reports.
    file_mb: the stored values in fp32.
    gmac: multiply-accumulate operations for one input, in billions.
    """

    parameters: int
    stored: int
    file_mb: float
    gmac: float


def _hollow(build: Callable[[], nn.Module]) -> nn.Module:
    with torch.device("meta"):
        return build().to("meta")


def cost(build: Callable[[], nn.Module], shape: tuple[int, ...]) -> Cost:
    """The cost of a network for one input of `shape`, (channels, rows, columns)."""
    network = _hollow(build).eval()
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        network(torch.empty(1, *shape, device="meta"))
    parameters = sum(weight.numel() for weight in network.parameters())
    stored = parameters + sum(b.numel() for name, b in network.named_buffers() if "running_" in name)
    return Cost(parameters, stored, 4 * stored / 1e6, counter.get_total_flops() / 2e9)


def training_gb(build: Callable[[], nn.Module], batch: tuple[int, ...]) -> float:
    """Gigabytes that an fp32 step of SGD must hold: weights, gradients, momenta, and what backward needs."""
    network = _hollow(build).train()
    kept: set[torch.UntypedStorage] = set()

    def keep(tensor: torch.Tensor) -> torch.Tensor:
        kept.add(tensor.untyped_storage())
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        network(torch.empty(batch, device="meta"))
    weights = {weight.untyped_storage() for weight in network.parameters()}
    return (sum(s.nbytes() for s in kept - weights) + 3 * sum(s.nbytes() for s in weights)) / 1e9
