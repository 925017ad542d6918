"""Pre-norm transformer blocks (Dosovitskiy et al. 2021) that ignore padding.

Sequences come padded, with their `lengths`. Those stay on the CPU, so that reading
them never makes a GPU wait.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from octlib.prepare.transfer import moved


def present(lengths: Tensor, padded: Tensor) -> Tensor:
    """(batch, place): which places of padded sequences hold something."""
    places = torch.arange(padded.shape[1], device="cpu")
    return moved(places < lengths[:, None], padded.device)


def unpadded(batch: Tensor) -> Tensor:
    """The lengths of sequences that have no padding."""
    return torch.full((len(batch),), batch.shape[1], device="cpu")


def embedding(*shape: int) -> nn.Parameter:
    return nn.Parameter(nn.init.trunc_normal_(torch.empty(shape), std=0.02))


class Attention(nn.Module):
    """Adds self-attention to (batch, token, width).

    Each head is `head_width` wide; by default, its share of `width`.
    """

    def __init__(self, width: int, heads: int, head_width: int | None = None) -> None:
        super().__init__()
        inner = heads * (head_width or width // heads)
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * inner)
        self.out = nn.Linear(inner, width)

    def _parts(self, tokens: Tensor) -> tuple[Tensor, ...]:
        parts = self.qkv(self.norm(tokens)).unflatten(-1, (3, self.heads, -1))
        return parts.permute(2, 0, 3, 1, 4).unbind()

    def forward(
        self, tokens: Tensor, kept: Tensor | None = None, wanted: int | None = None
    ) -> Tensor:
        """Only the first `wanted` tokens are worked out and returned."""
        query, key, value = self._parts(tokens)
        if wanted:
            query = query[:, :, :wanted]
            tokens = tokens[:, :wanted]
        mask = None if kept is None else kept[:, None, None]
        mixed = functional.scaled_dot_product_attention(query, key, value, mask)
        return tokens + self.out(mixed.transpose(1, 2).flatten(2))

    def of_first(self, tokens: Tensor) -> Tensor:
        """(batch, token): the first token's attention, averaged over heads."""
        query, key, _ = self._parts(tokens)
        scores = query[:, :, :1] @ key.mT / key.shape[-1] ** 0.5
        return scores.softmax(dim=-1).mean(dim=(1, 2))


class Perceptron(nn.Sequential):
    """Adds a two-layer perceptron of each token, four times as wide inside."""

    def __init__(self, width: int) -> None:
        super().__init__(
            nn.LayerNorm(width),
            nn.Linear(width, 4 * width),
            nn.GELU(),
            nn.Linear(4 * width, width),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens + super().forward(tokens)
