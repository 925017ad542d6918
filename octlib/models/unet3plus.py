"""U-Net3+ (Huang et al. 2020): every decoder level sees every scale."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from octlib.models.blocks import conv_norm_relu, double_conv, resized

LEVELS = 5


def convolve_upsampled(x: Tensor, conv: nn.Conv2d, scale: int) -> Tensor:
    """`conv` (3 x 3, padded) of `x` upsampled bilinearly, without ever making the upsampled tensor.

    Both steps are linear, so each of the nine taps can mix channels at the low resolution. Upsampling and
    shifting a tap's result is then one matrix product along each axis.
    """
    count, _, rows, columns = x.shape

    def spread(length: int) -> Tensor:
        """(length * scale, length, tap): how much each tap of each source pixel gives each output pixel."""
        up = functional.interpolate(
            torch.eye(length, device=x.device)[None], scale_factor=scale, mode="linear"
        )
        return functional.pad(up[0].T, (0, 0, 1, 1)).unfold(0, 3, 1).to(x.dtype)

    taps = torch.einsum("nihw,oiyx->nhyowx", x, conv.weight)
    across = (taps.flatten(4) @ spread(columns).flatten(1).T).transpose(3, 4)
    result = spread(rows).flatten(1) @ across.reshape(count, 3 * rows, -1)
    result = result.view(count, rows * scale, columns * scale, -1).permute(0, 3, 1, 2)
    return result if conv.bias is None else result + conv.bias[:, None, None]


class UNet3Plus(nn.Module):
    """Each decoder level joins five branches: pooled encoder levels above it, upsampled decoder levels below.

    Args:
        width: the channels of a branch and of the first encoder level, which double with each level.
        deep_supervision: in training, also return the coarser levels' logits, stacked along a new first axis.
        textbook: upsample and then convolve, as published. It gives the same output for more operations.
    """

    def __init__(
        self,
        width: int = 64,
        deep_supervision: bool = False,
        textbook: bool = False,
        inputs: int = 1,
        outputs: int = 4,
    ) -> None:
        super().__init__()
        widths = [width << level for level in range(LEVELS)]
        joined = LEVELS * width
        decoded = [joined] * (LEVELS - 1) + widths[-1:]
        self.textbook = textbook
        self.encoder = nn.ModuleList(map(double_conv, [inputs, *widths], widths))
        self.branches = nn.ModuleList(
            conv_norm_relu(channels, width)
            for level in range(LEVELS - 1)
            for channels in widths[: level + 1] + decoded[level + 1 :]
        )
        self.fuse = nn.ModuleList(conv_norm_relu(joined, joined) for _ in range(LEVELS - 1))
        self.heads = nn.ModuleList(
            nn.Conv2d(c, outputs, 3, padding=1) for c in decoded[: LEVELS if deep_supervision else 1]
        )

    def forward(self, x: Tensor) -> Tensor:
        features: list[Tensor] = []
        for block in self.encoder:
            features.append(block(functional.max_pool2d(features[-1], 2) if features else x))
        for level in reversed(range(LEVELS - 1)):
            branches = [self._branch(feature, source, level) for source, feature in enumerate(features)]
            features[level] = self.fuse[level](torch.cat(branches, dim=1))
        if self.training and len(self.heads) > 1:
            return torch.stack([resized(head(f), x) for head, f in zip(self.heads, features, strict=True)])
        return self.heads[0](features[0])

    def _branch(self, x: Tensor, source: int, level: int) -> Tensor:
        conv, norm, relu = self.branches[level * LEVELS + source].children()
        assert isinstance(conv, nn.Conv2d)
        scale = 2 ** abs(source - level)
        if source <= level:
            x = conv(functional.max_pool2d(x, scale) if scale > 1 else x)
        elif self.textbook or torch.onnx.is_in_onnx_export():
            x = conv(functional.interpolate(x, scale_factor=scale, mode="bilinear"))
        else:
            x = convolve_upsampled(x, conv, scale)
        return relu(norm(x))
