"""Faster routes to the convolutions of small inputs, for which torch picks slow routines on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_SMALL = 2**20  # values


class _ByPlanes(nn.Conv3d):
    """The volume's planes, each with its two neighbours as channels, make a batch for a 2D convolution."""

    def forward(self, x: Tensor) -> Tensor:
        if len(x) > 1 or x.numel() > _SMALL or not x.is_cpu:
            return super().forward(x)
        planes = functional.pad(x[0].permute(1, 2, 3, 0), (0, 0, 0, 0, 0, 0, 1, 1))
        with_neighbours = torch.cat([planes[:-2], planes[1:-1], planes[2:]], dim=3).permute(0, 3, 1, 2)
        kernels = self.weight.transpose(1, 2).flatten(1, 2)
        return functional.conv2d(with_neighbours, kernels, self.bias, padding=1).transpose(0, 1)[None]


class _ByProduct(nn.Conv2d):
    """Few pixels under many channels make one matrix product, which spares reordering a large kernel."""

    def forward(self, x: Tensor) -> Tensor:
        count, channels, rows, columns = x.shape
        if 2 * count * rows * columns > channels or not x.is_cpu:
            return super().forward(x)
        padded = functional.pad(x.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1))
        shifted = [
            padded[:, top : top + rows, left : left + columns] for top in range(3) for left in range(3)
        ]
        kernels = self.weight.permute(0, 2, 3, 1).flatten(1)
        return functional.linear(torch.cat(shifted, dim=3), kernels, self.bias).permute(0, 3, 1, 2)


def suit_small_inputs(network: nn.Module) -> None:
    """Change a network's plain convolutions of side 3 in place. Its weights and outputs stay as they are."""
    faster: dict[type, Any] = {nn.Conv2d: _ByProduct, nn.Conv3d: _ByPlanes}
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Conv3d) and layer.padding_mode == "zeros":
            steps = {*layer.stride, *layer.padding, *layer.dilation, layer.groups}
            if set(layer.kernel_size) == {3} and steps == {1}:
                layer.__class__ = faster.get(type(layer), type(layer))
