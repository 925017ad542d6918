"""DeepLabv3+ (Chen et al. 2018)."""

import torch
from torch import Tensor, nn

from octlib.models.blocks import conv_norm_relu, resized


class DeepLabV3Plus(nn.Module):
    """Atrous spatial pyramid pooling on ResNet-50's stride-16 stage, and a decoder from its stride-4 stage.

    Leaving out ResNet's last stage gives the 17.8 million parameters that Sharma et al. report.

    Args:
        width: the channels of the pyramid and the decoder.
        shrink: divides the encoder's widths.
        imagenet: start the encoder from timm's `resnet50.a1_in1k`, a 100 MB download. Needs `shrink=1`.
    """

    def __init__(
        self, width: int = 256, shrink: int = 1, imagenet: bool = False, inputs: int = 1, outputs: int = 1
    ) -> None:
        import timm

        super().__init__()
        self.encoder = timm.create_model(
            "resnet50.a1_in1k",
            pretrained=imagenet,
            features_only=True,
            out_indices=(1, 3),
            in_chans=inputs,
            channels=[channels // shrink for channels in (64, 128, 256, 512)],
        )
        fine, coarse, detail = 256 // shrink, 1024 // shrink, width * 3 // 16
        atrous = [conv_norm_relu(coarse, width, dilation=rate, bias=False) for rate in (6, 12, 18)]
        self.pyramid = nn.ModuleList([conv_norm_relu(coarse, width, 1, bias=False), *atrous])
        # No batch norm on the pooled branch: a batch of one image would give it a single value.
        self.pooled = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(coarse, width, 1), nn.ReLU())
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
        context = self.project(torch.cat([*scales, self.pooled(coarse).expand_as(scales[0])], dim=1))
        return resized(self.decoder(torch.cat([resized(context, fine), self.detail(fine)], dim=1)), x)
