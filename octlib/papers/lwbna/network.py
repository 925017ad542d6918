"""LWBNA-UNet and the six U-Nets it is compared with (Table 2).

The authors reserve commercial use of LWBNA-UNet under patent application
WO2023062764A1. Its narrowing mid-block is in this module and nowhere else.
"""

from functools import partial
from itertools import pairwise
from typing import Any

from torch import Tensor, nn

from octlib.models.blocks import ChannelAttention, he_normal
from octlib.models.unet import UNet

BLOCKS = {
    **{f"encoder {level + 1}": f"encoder.{level}" for level in range(4)},
    "mid-block": "bottleneck.0",
    "bottleneck": "bottleneck",
    **{f"decoder {4 - level}": f"decoder.{level}" for level in range(4)},
    "logits": "head",
}
"""The parts of LWBNA-UNet that its diagram shows."""


class MidBlock(nn.Module):
    """Halve the channels step by step under attention, then widen them again."""

    def __init__(self, width: int, steps: int) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Conv2d(width, width, 3, padding=1), nn.ReLU())
        self.rest = nn.Sequential()
        narrowing = [max(1, width // 2**step) for step in range(steps)]
        for before, after in pairwise([*narrowing, width]):
            self.rest.append(ChannelAttention(before))
            self.rest.append(nn.Conv2d(before, after, 3, padding=1))
            self.rest.append(nn.ReLU())
        he_normal(self)

    def forward(self, features: Tensor) -> Tensor:
        features = self.first(features)
        return features + self.rest(features)


class LWBNAUNet(UNet):
    """A U-Net of one width throughout, with a mid-block ahead of its bottleneck.

    Args:
        steps: of the mid-block. The paper's 4 go 128, 64, 32, 16; 0 leaves it out.
    """

    def __init__(
        self,
        width: int = 128,
        steps: int = 4,
        dropout: float = 0.3,
        inputs: int = 1,
        outputs: int = 1,
    ) -> None:
        super().__init__(
            encoder=[width] * 4,
            bottleneck=width,
            up="nearest",
            merge="add",
            attention="all",
            dropout=dropout,
            inputs=inputs,
            outputs=outputs,
        )
        if steps:
            self.bottleneck.insert(0, MidBlock(width, steps))


def variants(
    shrink: int = 1, dropout: float = 0.3, channels: int = 1
) -> dict[str, partial[Any]]:
    """Builders of the seven networks, with every width divided by `shrink`."""
    w = 64 // shrink
    shared: dict[str, Any] = {
        "dropout": dropout,
        "inputs": channels,
        "outputs": channels,
    }
    wide = partial(
        UNet, encoder=[w, 2 * w, 4 * w, 8 * w], decoder=[4 * w, 2 * w, w, w], **shared
    )
    light = partial(UNet, up="nearest", merge="add", attention="all", **shared)
    return {
        "Unet": partial(wide, bottleneck=16 * w),
        "Unet_AB": partial(wide, bottleneck=16 * w, attention="all"),
        "Unet_AB_Upsampling": partial(
            wide, bottleneck=16 * w, attention="paths", up="nearest"
        ),
        "Unet_AB_Upsampling_Add": partial(
            wide, bottleneck=8 * w, attention="paths", up="nearest", merge="add"
        ),
        "Unet_AB_128_Upsampling_Add": partial(
            light, encoder=[2 * w] * 4, bottleneck=2 * w
        ),
        "Unet_AB_64_Upsampling_Add": partial(light, encoder=[w] * 4, bottleneck=w),
        "LWBNA_Unet": partial(LWBNAUNet, width=2 * w, **shared),
    }
