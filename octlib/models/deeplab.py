"""DeepLabv3+ (Chen et al. 2018)."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from octlib.models.blocks import conv_norm_relu, resized


def _encoder(name: str, shrink: int, inputs: int, pretrained: bool = False) -> Any:
    """A timm network that returns its features at strides 4 and 16."""
    import timm

    if name == "resnet50":
        options: dict[str, Any] = {
            "channels": [n // shrink for n in (64, 128, 256, 512)],
            "out_indices": (1, 3),
        }
    else:
        a, b, c, d, e, f = (n // shrink for n in (128, 256, 728, 1024, 1536, 2048))
        entry = [
            {"in_chs": before, "out_chs": after, "stride": 2}
            for before, after in ((64, a), (a, b), (b, c))
        ]
        middle = [
            {"in_chs": c, "out_chs": c, "stride": 1}
            for _ in range(max(1, 16 // shrink))
        ]
        last = {
            "in_chs": d,
            "out_chs": (e, e, f),
            "stride": 1,
            "no_skip": True,
            "start_with_relu": False,
        }
        blocks = [
            *entry,
            *middle,
            {"in_chs": c, "out_chs": (c, d, d), "stride": 2},
            last,
        ]
        options = {"block_cfg": blocks, "output_stride": 16, "out_indices": (1, 4)}
    timm_name = {"resnet50": "resnet50.a1_in1k", "xception": "xception65"}[name]
    return timm.create_model(
        timm_name, pretrained, features_only=True, in_chans=inputs, **options
    )


class DeepLabV3Plus(nn.Module):
    """Atrous pyramid pooling at stride 16, and a decoder from stride 4.

    Args:
        width: the channels of the pyramid and the decoder.
        shrink: divides the encoder's widths, and Xception's middle blocks.
        encoder: ResNet-50 without its last stage, or the aligned Xception-65.
    """

    def __init__(
        self,
        width: int = 256,
        shrink: int = 1,
        inputs: int = 1,
        outputs: int = 1,
        encoder: Literal["resnet50", "xception"] = "resnet50",
    ) -> None:
        super().__init__()
        self.encoder = _encoder(encoder, shrink, inputs)
        fine, coarse = self.encoder.feature_info.channels()
        detail = width * 3 // 16
        atrous = [
            conv_norm_relu(coarse, width, dilation=rate, bias=False)
            for rate in (6, 12, 18)
        ]
        self.pyramid = nn.ModuleList(
            [conv_norm_relu(coarse, width, 1, bias=False), *atrous]
        )
        # No batch norm here: a batch of one image would give it a single value.
        self.pooled = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), nn.Conv2d(coarse, width, 1), nn.ReLU()
        )
        self.project = conv_norm_relu(5 * width, width, 1, bias=False)
        self.detail = conv_norm_relu(fine, detail, 1, bias=False)
        self.decoder = nn.Sequential(
            conv_norm_relu(width + detail, width, bias=False),
            conv_norm_relu(width, width, bias=False),
            nn.Conv2d(width, outputs, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        fine, coarse = self.encoder(x)
        scales = [branch(coarse) for branch in self.pyramid]
        context = self.project(
            torch.cat([*scales, self.pooled(coarse).expand_as(scales[0])], dim=1)
        )
        return resized(
            self.decoder(torch.cat([resized(context, fine), self.detail(fine)], dim=1)),
            x,
        )


def load_imagenet(network: Any) -> None:
    """Give a full-width ResNet-50 encoder timm's weights, a 100 MB download."""
    inputs = network.encoder.conv1.in_channels
    network.encoder = _encoder("resnet50", 1, inputs, pretrained=True)
