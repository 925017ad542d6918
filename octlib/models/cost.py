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


def cost(build: Callable[[], nn.Module], shape: tuple[int, ...]) -> Cost:
    """The cost of a network for one input of `shape`, (channels, rows, columns)."""
    with torch.device("meta"):
        network = build().eval()
        with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
            network(torch.empty(1, *shape))
    parameters = sum(weight.numel() for weight in network.parameters())
    stored = parameters + sum(b.numel() for name, b in network.named_buffers() if "running_" in name)
    return Cost(parameters, stored, 4 * stored / 1e6, counter.get_total_flops() / 2e9)
