"""One configurable U-Net (Ronneberger et al. 2015)."""

from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor, nn

from octlib.models.blocks import ChannelAttention, at_any_size, double_conv, he_normal
from octlib.models.recompute import frugally

_LAYERS: dict[int, Any] = {
    2: (nn.Conv2d, nn.ConvTranspose2d, nn.MaxPool2d),
    3: (nn.Conv3d, nn.ConvTranspose3d, nn.MaxPool3d),
}


class UNet(nn.Module):
    """An encoder and a decoder of convolutions, joined by skip connections.

    Returns logits, for an input of any size.

    Args:
        encoder, bottleneck, decoder: channels at each level. By default the decoder
            mirrors the encoder.
        up: a 3x3 transposed convolution to the skip's width, or plain upsampling.
        merge: how a skip connection joins the decoder.
        attention: the blocks that end in it; "paths" leaves out the bottleneck.
        dropout: the element-wise rate after each pooling and each merge.
        dims: 2 for images, or 3 for volumes, which take no attention.
    """

    def __init__(
        self,
        encoder: Sequence[int] = (64, 128, 256, 512),
        bottleneck: int = 1024,
        decoder: Sequence[int] | None = None,
        up: Literal["transposed", "nearest"] = "transposed",
        merge: Literal["concatenate", "add"] = "concatenate",
        attention: Literal["none", "paths", "all"] = "none",
        dropout: float = 0,
        inputs: int = 1,
        outputs: int = 1,
        dims: Literal[2, 3] = 2,
    ) -> None:
        super().__init__()

        def block(
            before: int, after: int, attend: bool = attention != "none"
        ) -> nn.Sequential:
            return nn.Sequential(
                *double_conv(before, after, dims),
                *([ChannelAttention(after)] if attend else []),
            )

        conv, transposed, pool = _LAYERS[dims]
        self.add = merge == "add"
        self.pool = pool(2)
        self.dropout = nn.Dropout(dropout)
        self.encoder = nn.ModuleList(map(block, [inputs, *encoder], encoder))
        self.bottleneck = block(encoder[-1], bottleneck, attention == "all")
        self.up = nn.ModuleList()
        self.decoder = nn.ModuleList()
        width = bottleneck
        for skip, after in zip(encoder[::-1], decoder or encoder[::-1], strict=True):
            if up == "transposed":
                self.up.append(
                    transposed(width, skip, 3, stride=2, padding=1, output_padding=1)
                )
                width = skip
            else:
                self.up.append(nn.Upsample(scale_factor=2))
            self.decoder.append(block(width if self.add else width + skip, after))
            width = after
        self.head = conv(width, outputs, 3, padding=1)
        he_normal(self)

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim == 5:
            # Slices go last: torch's fast CPU path needs the leading axes to be long.
            return at_any_size(
                self._levels, x.movedim(2, 4), 2 ** len(self.encoder)
            ).movedim(4, 2)
        return at_any_size(self._levels, x, 2 ** len(self.encoder))

    def _levels(self, x: Tensor) -> Tensor:
        skips = []
        for block in self.encoder:
            skips.append(frugally(block, x))
            x = self.dropout(self.pool(skips[-1]))
        x = self.bottleneck(x)
        for up, block in zip(self.up, self.decoder, strict=True):
            x = (
                up(x) + skips.pop()
                if self.add
                else torch.cat([up(x), skips.pop()], dim=1)
            )
            x = frugally(block, self.dropout(x))
        return self.head(x)
