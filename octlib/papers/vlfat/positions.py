"""Position embeddings (PEs): a vector for each place in a sequence of slices."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from octlib.prepare.transfer import moved

Positions = Literal["none", "sinusoidal", "learned", "re-randomised"]


def stretched(table: Tensor, length: int) -> Tensor:
    """A (rows, width) table, interpolated linearly to `length` rows."""
    return functional.interpolate(table.T[None], length, mode="linear")[0].T


def stretched_embeddings(table: Tensor, length: int) -> Tensor:
    """Interpolating averages rows, which shrinks them: restore their mean and SD."""
    rows = stretched(table, length)
    standardised = (rows - rows.mean()) / rows.std(correction=0)
    return standardised * table.std(correction=0) + table.mean()


def sinusoids(length: int, width: int, device: torch.device) -> Tensor:
    """Fixed waves of falling frequency (Vaswani et al. 2017)."""
    places = torch.arange(length, device=device)[:, None]
    angles = places / 1e4 ** (torch.arange(0, width, 2, device=device) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=2).view(length, width)


def re_randomised(table: Tensor, length: int, training: bool) -> Tensor:
    """Noise in place of any resized table, as in the authors' first code."""
    if length == len(table):
        return table
    seeded = None if training else torch.Generator().manual_seed(0)
    noise = torch.randn(length, table.shape[1], generator=seeded, device="cpu")
    return 0.02 * moved(noise, table.device)
