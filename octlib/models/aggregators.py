"""From a padded batch of slice features, (batch, slice, width), and its lengths, to one vector a volume."""

from typing import Literal

import torch
from torch import Tensor, nn

from octlib.models.transformer import Attention, Perceptron, embedding, present

Positions = Literal["none", "sinusoidal", "learned", "re-randomised"]


def stretched(table: Tensor, lengths: Tensor, longest: int) -> Tensor:
    """A (rows, width) table interpolated linearly to each length: (batch, longest, width), 0 as padding."""
    places = torch.arange(longest, device=table.device)
    rows = torch.arange(len(table), device=table.device)
    source = ((places + 0.5) * len(table) / lengths[:, None] - 0.5).clamp(0, len(table) - 1)
    weights = (1 - (source[:, :, None] - rows).abs()).clamp(min=0) * present(lengths, longest)[:, :, None]
    return weights.to(table.dtype) @ table


class Pooling(nn.Module):
    """The average or the maximum of each feature over the slices."""

    def __init__(self, kind: Literal["average", "max"]) -> None:
        super().__init__()
        self.kind = kind

    def forward(self, features: Tensor, lengths: Tensor) -> Tensor:
        padding = ~present(lengths, features.shape[1])[:, :, None]
        if self.kind == "max":
            return features.masked_fill(padding, -torch.inf).amax(dim=1)
        return features.masked_fill(padding, 0).sum(dim=1) / lengths[:, None]


class SliceWeights(nn.Module):
    """The paper's 1DConv: one weight for each of `slices` positions, interpolated for other lengths."""

    def __init__(self, slices: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(slices, 1))
        self.bias = nn.Parameter(torch.zeros(()))

    def forward(self, features: Tensor, lengths: Tensor) -> Tensor:
        weights = stretched(self.weight, lengths, features.shape[1])
        return (features * weights).sum(dim=1) / lengths[:, None] + self.bias


class FAT(nn.Module):
    """The feature aggregator transformer (Oghbaie et al. 2023). VLFAT is this, trained on varying lengths.

    Args:
        positions: the position embeddings (PEs). "learned" keeps one table for `slices` slices. Each forward
            pass interpolates it to a volume's length and restores its mean and SD, so gradients always reach
            it and it never changes in evaluation. "re-randomised" replaces a resized table with noise, as the
            authors' first code did.
        dropout: the rate after the PEs are added.
    """

    def __init__(
        self,
        width: int,
        depth: int,
        heads: int,
        head_width: int,
        slices: int,
        positions: Positions,
        dropout: float,
    ) -> None:
        super().__init__()
        self.positions = positions
        self.token = embedding(1, 1, width)
        self.dropout = nn.Dropout(dropout)
        self.attentions = nn.ModuleList(Attention(width, heads, head_width) for _ in range(depth))
        self.perceptrons = nn.ModuleList(Perceptron(width) for _ in range(depth))
        if positions in ("learned", "re-randomised"):
            self.table = embedding(slices, width)

    def embeddings(self, lengths: Tensor, longest: int) -> Tensor:
        """(batch or 1, longest, width). The class token needs none, being a learned vector itself."""
        width = self.token.shape[-1]
        device = lengths.device
        if self.positions == "none":
            return self.token.new_zeros(1, longest, width)
        if self.positions == "sinusoidal":
            angles = torch.arange(longest, device=device)[:, None] / 1e4 ** (
                torch.arange(0, width, 2, device=device) / width
            )
            return torch.stack([angles.sin(), angles.cos()], dim=2).view(1, longest, width)
        resized = stretched(self.table, lengths, longest).float()
        if self.positions == "re-randomised":
            seeded = None if self.training else torch.Generator().manual_seed(0)
            rows = [
                torch.randn(width, generator=seeded) for _ in range(longest)
            ]  # row by row, whatever the padding
            return torch.where(
                (lengths == len(self.table))[:, None, None], resized, 0.02 * torch.stack(rows).to(device)
            )
        count = (lengths * width)[:, None, None]
        centred = (resized - resized.sum(dim=(1, 2), keepdim=True) / count) * present(lengths, longest)[
            :, :, None
        ]
        spread = (centred.square().sum(dim=(1, 2), keepdim=True) / count).sqrt()
        return centred * (self.table.std(correction=0) / spread) + self.table.mean()

    def _tokens(self, features: Tensor, lengths: Tensor) -> Tensor:
        placed = features + self.embeddings(lengths, features.shape[1])
        return self.dropout(torch.cat([self.token.expand(len(features), -1, -1), placed], dim=1))

    def forward(self, features: Tensor, lengths: Tensor) -> Tensor:
        if lengths.is_meta or (lengths < features.shape[1]).any():
            tokens = self._tokens(features, lengths)
            kept = present(lengths + 1, features.shape[1] + 1)
        else:  # with no padding, the volumes share their embeddings and need no mask
            tokens = self._tokens(features, lengths[:1])
            kept = None
        for attention, perceptron in zip(self.attentions, self.perceptrons, strict=True):
            tokens = perceptron(attention(tokens, kept, 1 if attention is self.attentions[-1] else None))
        return tokens[:, 0]

    def attention(self, features: Tensor) -> Tensor:
        """For one volume's (slice, width) features, each slice's share of the class token's attention."""
        tokens = self._tokens(features[None], torch.tensor([len(features)], device=features.device))
        shares = []
        for attention, perceptron in zip(self.attentions, self.perceptrons, strict=True):
            assert isinstance(attention, Attention)
            shares.append(attention.of_first(tokens)[0, 1:])
            tokens = perceptron(attention(tokens))
        total = torch.stack(shares).sum(dim=0)
        return total / total.sum()
