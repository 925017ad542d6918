"""U-Net3+ with the same weights and output, for a third of the operations."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from octlib.papers.swin_unetr.unet3plus import LEVELS, UNet3Plus


def convolve_upsampled(x: Tensor, conv: nn.Conv2d, scale: int) -> Tensor:
    """`conv` (3 x 3, padded) of `x` upsampled bilinearly, without upsampling `x`.

    Both steps are linear, so each of the nine taps can mix channels at the low
    resolution. Upsampling and shifting a tap's result is then one matrix product
    along each axis.
    """
    count, _, rows, columns = x.shape

    def spread(length: int) -> Tensor:
        """(output pixel, source pixel and tap): how much the one takes of the other."""
        pixels = torch.eye(length, device=x.device)[None]
        up = functional.interpolate(pixels, scale_factor=scale, mode="linear")
        padded = functional.pad(up[0].T, (0, 0, 1, 1))
        return padded.unfold(0, 3, 1).flatten(1).to(x.dtype)

    taps = torch.einsum("nihw,oiyx->nhyowx", x, conv.weight)
    across = (taps.flatten(4) @ spread(columns).T).transpose(3, 4)
    result = spread(rows) @ across.reshape(count, 3 * rows, -1)
    result = result.view(count, rows * scale, columns * scale, -1).permute(0, 3, 1, 2)
    return result if conv.bias is None else result + conv.bias[:, None, None]


class FastUNet3Plus(UNet3Plus):
    """It convolves before it upsamples."""

    def skip(self, x: Tensor, source: int, level: int) -> Tensor:
        if source <= level or torch.onnx.is_in_onnx_export():
            return super().skip(x, source, level)
        conv, norm, relu = self.branches[level * LEVELS + source].children()
        assert isinstance(conv, nn.Conv2d)
        return relu(norm(convolve_upsampled(x, conv, 2 ** (source - level))))


def unet3plus(textbook: bool = False, **arguments: Any) -> UNet3Plus:
    """The fast form, or the published one. The arguments are `UNet3Plus`'s."""
    return (UNet3Plus if textbook else FastUNet3Plus)(**arguments)
