"""What a network costs, counted without allocating or running it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd
import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from octlib.models.builders import check_builder


@dataclass(frozen=True)
class Cost:
    """The size of a network, and its work for one input.

    Attributes:
        parameters: trainable values.
        stored: those plus batch norm's running means and variances, as Keras counts.
        file_mb: the stored values in fp32.
        gmac: multiply-accumulate operations, in billions.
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
    stored = parameters + sum(
        b.numel() for name, b in network.named_buffers() if "running_" in name
    )
    return Cost(parameters, stored, 4 * stored / 1e6, counter.get_total_flops() / 2e9)


def training_gb(build: Callable[[], nn.Module], batch: tuple[int, ...]) -> float:
    """What an fp32 step of SGD holds: weights, gradients, momenta and activations."""
    network = _hollow(build).train()
    kept: set[torch.UntypedStorage] = set()

    def keep(tensor: torch.Tensor) -> torch.Tensor:
        kept.add(tensor.untyped_storage())
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        network(torch.empty(batch, device="meta"))
    weights = {weight.untyped_storage() for weight in network.parameters()}
    return (
        sum(s.nbytes() for s in kept - weights) + 3 * sum(s.nbytes() for s in weights)
    ) / 1e9


def cost_table(
    builders: Mapping[str, Callable[[], nn.Module]],
    shape: tuple[int, ...],
    batch_size: int | None = None,
) -> pd.DataFrame:
    """A row for each model, with its `training_gb` if a batch size is given.

    The row is empty if the model cannot be counted without running it.
    """
    rows: list[dict[str, object]] = []
    for name, build in builders.items():
        check_builder(name, build)
        rows.append({"model": name})
        with suppress(RuntimeError):
            rows[-1] |= vars(cost(build, shape))
            if batch_size:
                rows[-1] |= {"training_gb": training_gb(build, (batch_size, *shape))}
    return pd.DataFrame(rows).set_index("model")
