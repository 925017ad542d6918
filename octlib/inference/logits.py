"""What a network's output means."""

import torch
from torch import Tensor


def with_background(logits: Tensor) -> Tensor:
    """Logits for every class, background first. One output channel is a sigmoid: a softmax against 0."""
    return torch.cat([torch.zeros_like(logits), logits], dim=1) if logits.shape[1] == 1 else logits
