"""From padded slice features, (batch, slice, width), to one vector a volume."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from octlib.papers.vlfat.positions import (
    Positions,
    re_randomised,
    sinusoids,
    stretched,
    stretched_embeddings,
)
from octlib.papers.vlfat.transformer import (
    Attention,
    Perceptron,
    embedding,
    present,
)


class Pooling(nn.Module):
    """The average or the maximum of each feature over the slices."""

    def __init__(self, kind: Literal["average", "max"]) -> None:
        super().__init__()
        self.kind = kind

    def forward(self, features: Tensor, lengths: Tensor) -> Tensor:
        kept = present(lengths, features)[:, :, None]
        if self.kind == "max":
            return features.masked_fill(~kept, -torch.inf).amax(dim=1)
        return (features * kept).sum(dim=1) / kept.sum(dim=1)


class SliceWeights(nn.Module):
    """The paper's 1DConv: a weight for each position, stretched for other lengths."""

    def __init__(self, slices: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(slices, 1))
        self.bias = nn.Parameter(torch.zeros(()))

    def forward(self, features: Tensor, lengths: Tensor) -> Tensor:
        shares = {n: stretched(self.weight, n) / n for n in set(lengths.tolist())}
        weights = pad_sequence([shares[n] for n in lengths.tolist()], batch_first=True)
        return (features * weights).sum(dim=1) + self.bias


class FAT(nn.Module):
    """The feature aggregator transformer. VLFAT is this, trained on varying lengths."""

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
        self.attentions = nn.ModuleList(
            Attention(width, heads, head_width) for _ in range(depth)
        )
        self.perceptrons = nn.ModuleList(Perceptron(width) for _ in range(depth))
        if positions in ("learned", "re-randomised"):
            self.table = embedding(slices, width)

    def embeddings(self, length: int) -> Tensor:
        """(length, width), for a volume of that many slices."""
        width = self.token.shape[-1]
        if self.positions == "learned":
            return stretched_embeddings(self.table, length)
        if self.positions == "sinusoidal":
            return sinusoids(length, width, self.token.device)
        if self.positions == "re-randomised":
            return re_randomised(self.table, length, self.training)
        return self.token.new_zeros(length, width)

    def with_token(self, placed: Tensor) -> Tensor:
        token = self.token.expand(len(placed), -1, -1)
        return self.dropout(torch.cat([token, placed], dim=1))

    def forward(self, features: Tensor, lengths: Tensor) -> Tensor:
        embeddings = [self.embeddings(length) for length in lengths.tolist()]
        tokens = self.with_token(features + pad_sequence(embeddings, batch_first=True))
        kept = present(lengths + 1, tokens)  # nothing attends to padding
        for attention, perceptron in zip(
            self.attentions, self.perceptrons, strict=True
        ):
            tokens = perceptron(attention(tokens, kept))
        return tokens[:, 0]  # the class token


class FastFAT(FAT):
    """The same weights and output, for less work.

    Volumes of one length share their embeddings and need no mask, and the last block
    works out only the class token.
    """

    def forward(self, features: Tensor, lengths: Tensor) -> Tensor:
        counts = lengths.tolist()
        of_length = {length: self.embeddings(length) for length in sorted(set(counts))}
        if len(of_length) == 1:
            tokens = self.with_token(features + of_length[counts[0]])
            kept = None
        else:
            padded = pad_sequence([of_length[n] for n in counts], batch_first=True)
            tokens = self.with_token(features + padded)
            kept = present(lengths + 1, tokens)
        for attention, perceptron in zip(
            self.attentions, self.perceptrons, strict=True
        ):
            wanted = 1 if attention is self.attentions[-1] else None
            tokens = perceptron(attention(tokens, kept, wanted))
        return tokens[:, 0]


def attention_on_slices(fat: FAT, features: Tensor) -> Tensor:
    """Each slice's share of the class token's attention, for one volume."""
    tokens = fat.with_token((features + fat.embeddings(len(features)))[None])
    total = features.new_zeros(len(features))
    for attention, perceptron in zip(fat.attentions, fat.perceptrons, strict=True):
        assert isinstance(attention, Attention)
        total += attention.of_first(tokens)[0, 1:]
        tokens = perceptron(attention(tokens))
    return total / total.sum()
