"""A copy of a network that only predicts, and gives the same output sooner."""

import copy
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from octlib.inference.device import place

# Under these channels or pixels, Winograd's transforms cost more than they save.
_WIDE = 64
_LARGE = 48**2


class _Winograd(nn.Conv2d):
    """A 3 x 3 convolution by NNPACK's Winograd transform, which needs a fifth of the multiplications."""

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[2] * x.shape[3] < _LARGE:
            return super().forward(x)
        convolve = torch.ops.aten._nnpack_spatial_convolution
        outputs = [convolve(image, self.weight, self.bias, [1, 1]) for image in x.contiguous().split(1)]
        return torch.cat(outputs) if len(outputs) > 1 else outputs[0]


def _suits_winograd(layer: nn.Module) -> bool:
    return (
        type(layer) is nn.Conv2d
        and (layer.kernel_size, layer.stride, layer.padding, layer.dilation) == ((3, 3), *[(1, 1)] * 3)
        and (layer.groups, layer.padding_mode) == (1, "zeros")
        and min(layer.in_channels, layer.out_channels) >= _WIDE
    )


def _winograd_pays(convs: list[nn.Conv2d]) -> bool:
    """It must suit most layers, since the others lose their channels-last layout."""
    has_operator = hasattr(torch.ops.aten, "_nnpack_spatial_convolution")  # it is private, so it may go
    if not (has_operator and torch.backends.nnpack.is_available()):
        return False
    # torch's own kernels use AVX-512 and NNPACK's do not, so there it wins only on wider layers.
    least = 2 * _WIDE if torch.backends.cpu.get_cpu_capability() == "AVX512" else _WIDE
    widths = [max(layer.in_channels, layer.out_channels) for layer in filter(_suits_winograd, convs)]
    return sum(width >= least for width in widths) > 0.6 * len(convs)


def _fold_batch_norms(network: nn.Module) -> None:
    """In prediction a batch norm is a fixed scale and shift, which the convolution before it can take on."""
    for layers in [layer for layer in network.modules() if type(layer) is nn.Sequential]:
        for index, (conv, norm) in enumerate(pairwise(list(layers))):
            pair = type(conv), type(norm)
            if (
                pair in ((nn.Conv2d, nn.BatchNorm2d), (nn.Conv3d, nn.BatchNorm3d))
                and norm.track_running_stats
            ):
                layers[index] = fuse_conv_bn_eval(conv, norm)  # type: ignore[type-var,arg-type]
                layers[index + 1] = nn.Identity()


def _replace_instance_norms(network: nn.Module) -> None:
    """A group norm of one channel a group does the same, and leaves its input channels-last."""
    for parent in list(network.modules()):
        for name, norm in parent.named_children():
            if type(norm) is nn.InstanceNorm2d and not (norm.affine or norm.track_running_stats):
                channels = norm.num_features
                parent.add_module(name, nn.GroupNorm(channels, channels, norm.eps, affine=False))


def for_prediction(network: nn.Module, device: torch.device) -> nn.Module:
    network = copy.deepcopy(network).eval()
    _fold_batch_norms(network)
    _replace_instance_norms(network)
    convs = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d)]
    if device.type == "cpu" and _winograd_pays(convs):
        for layer in filter(_suits_winograd, convs):
            layer.__class__ = _Winograd
        return network.to(device, memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    return place(network, device)
