"""What a network costs, counted without allocating or running it."""

import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd
import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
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


class PeakMemory(TorchDispatchMode):
    """Within it, `most` counts the most bytes that new tensors held at one time."""

    def __init__(self) -> None:
        super().__init__()
        self.held: dict[int, int] = {}
        self.most = 0

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = operator(*args, **(kwargs or {}))
        given = _storages(args)
        for key, storage in _storages(result).items():
            if key not in given and key not in self.held:
                self.held[key] = storage.nbytes()
                weakref.finalize(storage, self.held.pop, key)
        self.most = max(self.most, sum(self.held.values()))
        return result


def _storages(values: Any) -> dict[int, torch.UntypedStorage]:
    values = values if isinstance(values, tuple | list) else [values]
    found = [v.untyped_storage() for v in values if isinstance(v, torch.Tensor)]
    return {id(storage): storage for storage in found}


def training_gb(build: Callable[[], nn.Module], batch: tuple[int, ...]) -> float:
    """The peak of an fp32 step of SGD: weights, momenta, activations and gradients."""
    network = _hollow(build).train()
    with PeakMemory() as memory:
        network(torch.empty(batch, device="meta")).sum().backward()
    weights = sum(weight.nbytes for weight in network.parameters())
    return (memory.most + 2 * weights) / 1e9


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
