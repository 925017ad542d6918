"""U-Net3+ (Huang et al. 2020), as published."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from octlib.models.blocks import conv_norm_relu, double_conv, resized

LEVELS = 5
BLOCKS = {
    **{f"encoder {level + 1}": f"encoder.{level}" for level in range(LEVELS)},
    **{f"decoder {level + 1}": f"fuse.{level}" for level in range(LEVELS - 1)},
    "logits": "heads.0",
}
"""The parts that its diagram shows."""


class UNet3Plus(nn.Module):
    """A U-Net in which every decoder level sees every scale.

    Args:
        width: the channels of a branch, and of the first encoder level.
        deep_supervision: in training, also return the coarser levels' logits.
    """

    def __init__(
        self,
        width: int = 64,
        deep_supervision: bool = False,
        inputs: int = 1,
        outputs: int = 4,
    ) -> None:
        super().__init__()
        encoded = [width * 2**level for level in range(LEVELS)]
        joined = LEVELS * width
        decoded = [joined] * (LEVELS - 1) + encoded[-1:]
        self.encoder = nn.ModuleList(map(double_conv, [inputs, *encoded], encoded))
        self.branches = nn.ModuleList()
        for level in range(LEVELS - 1):
            for channels in encoded[: level + 1] + decoded[level + 1 :]:
                self.branches.append(conv_norm_relu(channels, width))
        self.fuse = nn.ModuleList(conv_norm_relu(joined, joined) for _ in decoded[1:])
        self.heads = nn.ModuleList()
        for channels in decoded if deep_supervision else decoded[:1]:
            self.heads.append(nn.Conv2d(channels, outputs, 3, padding=1))

    def forward(self, images: Tensor) -> Tensor:
        features = [self.encoder[0](images)]
        for block in self.encoder[1:]:
            features.append(block(functional.max_pool2d(features[-1], 2)))

        # From coarse to fine, a decoder level takes the place of the encoder's.
        for level in reversed(range(LEVELS - 1)):
            skips = [self.skip(x, source, level) for source, x in enumerate(features)]
            features[level] = self.fuse[level](torch.cat(skips, dim=1))

        if self.training and len(self.heads) > 1:
            logits = (head(x) for head, x in zip(self.heads, features, strict=True))
            return torch.stack([resized(x, like=images) for x in logits])
        return self.heads[0](features[0])

    def skip(self, x: Tensor, source: int, level: int) -> Tensor:
        """Bring the features of the level `source` to the size of `level`."""
        scale = 2 ** abs(source - level)
        if source < level:
            x = functional.max_pool2d(x, scale)
        if source > level:
            x = functional.interpolate(x, scale_factor=scale, mode="bilinear")
        return self.branches[level * LEVELS + source](x)
