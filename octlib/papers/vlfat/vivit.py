"""ViViT with factorised self-attention (Arnab et al. 2021)."""

import torch
from torch import Tensor, nn

from octlib.papers.vlfat.encoders import convolved_tokens
from octlib.papers.vlfat.transformer import Attention, Perceptron, embedding, unpadded
from octlib.prepare.transfer import moved


class FactorisedViViT(nn.Module):
    """Tokens span two slices. Each block attends within slices, then across them.

    A volume of another length than `slices`, which is even, has slices repeated or
    left out evenly.
    """

    def __init__(
        self,
        classes: int,
        slices: int = 24,
        size: int = 224,
        patch: tuple[int, int] = (16, 16),
        width: int = 512,
        depth: int = 6,
        rows: int = 0,
        stem: int = 0,
    ) -> None:
        super().__init__()
        self.slices = slices
        heads = max(2, width // 64)
        grid = (rows or size) // patch[0], size // patch[1]
        self.embed: nn.Module = nn.Conv2d(2, width, patch, patch)
        if stem:
            self.embed = convolved_tokens(2, stem, width, grid)
        self.table = embedding(slices // 2, grid[0] * grid[1], width)
        self.within, self.across = (
            nn.ModuleList(Attention(width, heads) for _ in range(depth))
            for _ in range(2)
        )
        self.perceptrons = nn.ModuleList(Perceptron(width) for _ in range(depth))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, classes))

    def forward(self, volumes: Tensor, lengths: Tensor | None = None) -> Tensor:
        lengths = unpadded(volumes) if lengths is None else lengths
        count = len(volumes)
        times, places, _ = self.table.shape
        middles = 2 * torch.arange(self.slices, device="cpu") + 1
        taken = moved(middles * lengths[:, None] // (2 * self.slices), volumes.device)
        chosen = volumes[torch.arange(count, device=volumes.device)[:, None], taken]
        pairs = chosen.view(-1, 2, *volumes.shape[2:])
        tubelets = self.embed(pairs).flatten(2).mT
        tokens = tubelets.unflatten(0, (count, times)) + self.table
        for within, across, perceptron in zip(
            self.within, self.across, self.perceptrons, strict=True
        ):
            tokens = (
                within(tokens.flatten(0, 1))
                .unflatten(0, (count, times))
                .transpose(1, 2)
            )
            tokens = (
                perceptron(across(tokens.flatten(0, 1)))
                .unflatten(0, (count, places))
                .transpose(1, 2)
            )
        return self.head(tokens.mean(dim=(1, 2)))
