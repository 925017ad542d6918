"""Slice encoders: from (slice, 1, rows, columns) to (slice, width)."""

from typing import Any, Literal

from torch import nn


def convolved_tokens(
    inputs: int, stem: int, width: int, grid: tuple[int, int]
) -> nn.Module:
    """Three strided convolutions, which learn from fewer scans than linear patches."""
    layers: list[nn.Module] = []
    for before, after in [(inputs, stem), (stem, 2 * stem), (2 * stem, width)]:
        convolution = nn.Conv2d(before, after, 3, stride=2, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(grid))


def vit(
    shape: tuple[int, int],
    patch: tuple[int, int],
    width: int,
    depth: int,
    pooling: Literal["token", "max"],
    stem: int = 0,
) -> nn.Module:
    """A vision transformer. Its tokens are linear in patches, or from a `stem`."""
    from timm.models import VisionTransformer

    heads = max(2, width // 64)
    network: Any = VisionTransformer(
        shape, patch, 1, 0, pooling, embed_dim=width, depth=depth, num_heads=heads
    )
    if stem:
        grid = network.patch_embed.grid_size
        network.patch_embed.proj = convolved_tokens(1, stem, width, grid)
    return network


def resnet18(first: int) -> nn.Module:
    """Its stages are `first` to 8 times `first` wide."""
    from timm.models import ResNet
    from timm.models.resnet import BasicBlock

    options: dict[str, Any] = {
        "block": BasicBlock,
        "channels": (first, 2 * first, 4 * first, 8 * first),
    }
    if first != 64:  # timm's plain stem is always 64 wide
        options |= {"stem_type": "deep", "stem_width": first // 2}
    return ResNet(
        layers=(2, 2, 2, 2), num_classes=0, in_chans=1, zero_init_last=False, **options
    )


def projection(features: int, width: int) -> nn.Module:
    """All that is learned of a slice that a frozen encoder has already described."""
    return nn.Sequential(
        nn.Flatten(),
        nn.BatchNorm1d(features, affine=False),
        nn.Dropout(0.5),
        nn.Linear(features, width),
    )
