"""A faster route to 3D convolutions of one small volume, for which torch picks a slow routine on a CPU."""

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


def convolve_by_planes(network: nn.Module) -> None:
    """Change a network's plain 3 x 3 x 3 convolutions in place. Its weights and outputs stay as they are."""
    for layer in network.modules():
        if type(layer) is nn.Conv3d and (layer.kernel_size, layer.padding_mode) == ((3, 3, 3), "zeros"):
            steps = {*layer.stride, *layer.padding, *layer.dilation, layer.groups}
            layer.__class__ = _ByPlanes if steps == {1} else nn.Conv3d
