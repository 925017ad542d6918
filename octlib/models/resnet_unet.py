"""A U-Net on the first three stages of ResNet-18, which can start from ImageNet."""

from typing import Any

import torch
from torch import Tensor, nn

from octlib.models.blocks import conv_norm_relu, resized


def _encoder(pretrained: bool) -> Any:
    """A timm network that returns its features at strides 2, 4, 8 and 16."""
    import timm

    return timm.create_model(
        "resnet18.a1_in1k",
        pretrained,
        features_only=True,
        in_chans=1,
        out_indices=(0, 1, 2, 3),
    )


class ResNetUNet(nn.Module):
    """A light decoder climbs back to half the input's size. Its logits are resized."""

    def __init__(self, outputs: int = 1) -> None:
        super().__init__()
        self.encoder = _encoder(pretrained=False)
        self.squeeze = conv_norm_relu(256, 64, kernel=1)
        self.decoder = nn.ModuleList(
            [
                conv_norm_relu(64 + 128, 64),
                conv_norm_relu(64 + 64, 32),
                conv_norm_relu(32 + 64, 16),
            ]
        )
        self.head = nn.Conv2d(16, outputs, 3, padding=1)

    def forward(self, images: Tensor) -> Tensor:
        *skips, deepest = self.encoder(images)
        x = self.squeeze(deepest)
        for block, skip in zip(self.decoder, reversed(skips), strict=True):
            x = block(torch.cat([resized(x, skip), skip], dim=1))
        return resized(self.head(x), images)


def load_imagenet(network: Any) -> None:
    """Give the encoder timm's weights, a 47 MB download."""
    network.encoder = _encoder(pretrained=True)
