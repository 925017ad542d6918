"""Faster routes to the convolutions of small inputs, for which torch picks slow routines on a CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

_SMALL = 2**20  # values
_WIDE = 192  # channels


class _ByPlanes(nn.Conv3d):
    """The volume's planes, each with its two neighbours as channels, make a batch for a 2D convolution."""

    def forward(self, x: Tensor) -> Tensor:
        if len(x) > 1 or x.numel() > _SMALL:
            return super().forward(x)
        planes = functional.pad(x[0].permute(1, 2, 3, 0), (0, 0, 0, 0, 0, 0, 1, 1))
        with_neighbours = torch.cat([planes[:-2], planes[1:-1], planes[2:]], dim=3).permute(0, 3, 1, 2)
        kernels = self.weight.transpose(1, 2).flatten(1, 2)
        return functional.conv2d(with_neighbours, kernels, self.bias, padding=1).transpose(0, 1)[None]


class _ByProduct(nn.Conv2d):
    """Few pixels under many channels make one matrix product, which spares reordering a large kernel."""

    def forward(self, x: Tensor) -> Tensor:
        count, channels, rows, columns = x.shape
        if count * rows * columns > channels:
            return super().forward(x)
        padded = functional.pad(x.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1))
        shifted = [padded[:, top : top + rows, left : left + columns] for top, left in np.ndindex(3, 3)]
        neighbours = torch.stack(shifted, dim=4).flatten(3)
        return functional.linear(neighbours, self.weight.flatten(1), self.bias).permute(0, 3, 1, 2)


class _ByCentre(nn.Conv2d):
    """In an input no wider than the dilation, all of a kernel but its centre meets only padding."""

    def forward(self, x: Tensor) -> Tensor:
        if max(x.shape[2:]) > min(self.dilation):
            return super().forward(x)
        return functional.linear(x.permute(0, 2, 3, 1), self.weight[:, :, 1, 1], self.bias).permute(
            0, 3, 1, 2
        )


def suit_small_inputs(network: nn.Module) -> None:
    """Change a network's plain convolutions of side 3 in place. Its weights and outputs stay as they are."""
    for layer in filter(_is_plain, network.modules()):
        assert isinstance(layer, nn.Conv2d | nn.Conv3d)
        if isinstance(layer, nn.Conv3d):
            layer.__class__ = _ByPlanes if max(layer.dilation) == 1 else nn.Conv3d
        elif max(layer.dilation) > 1:
            layer.__class__ = _ByCentre
        elif layer.in_channels >= _WIDE:
            layer.__class__ = _ByProduct
            layer.weight.data = (
                layer.weight.data.contiguous()
            )  # a fused optimiser would reorder it at each step


def _is_plain(layer: Any) -> bool:
    return (
        type(layer) in (nn.Conv2d, nn.Conv3d)
        and layer.weight.is_cpu
        and (set(layer.kernel_size), set(layer.stride), layer.groups) == ({3}, {1}, 1)
        and (layer.padding, layer.padding_mode) == (layer.dilation, "zeros")
    )
