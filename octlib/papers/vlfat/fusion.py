"""Late fusion: encode each slice on its own, aggregate, and classify the volume."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from octlib.papers.vlfat import encoders
from octlib.papers.vlfat.aggregators import FastFAT, Pooling, SliceWeights
from octlib.papers.vlfat.positions import Positions
from octlib.papers.vlfat.transformer import unpadded

CHUNK_PIXELS = 2**20
"""Outside training, at most this many pixels are encoded at once."""


def blocks_of(frozen: bool) -> dict[str, str]:
    """The parts of VLFAT that its diagram shows."""
    vit = {"patches": "encoder.patch_embed", "ViT blocks": "encoder.blocks"}
    return ({} if frozen else vit) | {
        "slice features": "encoder",
        "PEs, class token": "aggregator.dropout",
        "FAT": "aggregator",
        "logits": "head",
    }


class VolumeClassifier(nn.Module):
    """Maps (batch, slice, rows, columns), padded beyond `lengths`, to logits."""

    def __init__(
        self, encoder: nn.Module, aggregator: nn.Module, width: int, classes: int
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.aggregator = aggregator
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, classes))

    def forward(self, volumes: Tensor, lengths: Tensor | None = None) -> Tensor:
        lengths = unpadded(volumes) if lengths is None else lengths
        counts = lengths.tolist()
        # Padding is never encoded, so no batch norm sees it.
        slices = [volume[:count] for volume, count in zip(volumes, counts, strict=True)]
        features = self.encode(torch.cat(slices)).split(counts)
        return self.classify(pad_sequence(list(features), batch_first=True), lengths)

    def encode(self, slices: Tensor) -> Tensor:
        """(slice, rows, columns) to (slice, width). No slice depends on another."""
        chunk = len(slices) if self.training else CHUNK_PIXELS // slices[0].numel()
        parts = slices[:, None].split(max(1, chunk))
        return torch.cat([self.encoder(part) for part in parts])

    def classify(self, features: Tensor, lengths: Tensor) -> Tensor:
        return self.head(self.aggregator(features, lengths))


def late_fusion(
    classes: int,
    encoder: Literal["ViT", "ResNet18"] = "ViT",
    aggregator: Literal["average", "max", "1DConv", "FAT"] = "FAT",
    positions: Positions = "learned",
    slices: int = 25,
    size: int = 224,
    patch: tuple[int, int] = (16, 16),
    width: int = 768,
    encoder_depth: int = 12,
    pooling: Literal["token", "max"] = "token",
    depth: int = 12,
    heads: int = 3,
    head_width: int = 192,
    dropout: float = 0.5,
    rows: int = 0,
    stem: int = 0,
    features: int = 0,
) -> VolumeClassifier:
    """By default the paper's ViT-Base under a FAT. ResNet-18 scales with `width`.

    Args:
        rows: of a slice, if it is not a square of side `size`.
        stem: the first width of the convolutions that make the ViT's tokens, if any.
        features: if slices come as this many frozen features, no encoder is built.
    """
    slice_encoder: nn.Module
    if features:
        slice_encoder = encoders.projection(features, width)
    elif encoder == "ViT":
        shape = rows or size, size
        slice_encoder = encoders.vit(shape, patch, width, encoder_depth, pooling, stem)
    else:
        first = max(8, width // 12)
        slice_encoder = encoders.resnet18(first)
        width = 8 * first
    gather: nn.Module
    if aggregator == "FAT":
        gather = FastFAT(width, depth, heads, head_width, slices, positions, dropout)
    else:
        gather = SliceWeights(slices) if aggregator == "1DConv" else Pooling(aggregator)
    return VolumeClassifier(slice_encoder, gather, width, classes)
