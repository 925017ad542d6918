"""Training on inputs whose activations would not all fit in memory."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

LARGE = 128**3
"""Pixels or voxels in a batch."""


def frugally(block: nn.Module, x: Tensor) -> Tensor:
    """`block(x)`, with the same gradients.

    For a large `x`, the block's activations are not kept: the backward pass works them
    out again (Chen et al. 2016).
    """
    if not block.training or x.numel() // x.shape[1] <= LARGE:
        return block(x)
    contexts = (
        nullcontext(),
        _statistics_kept(block),
    )  # forward, then backward
    return checkpoint(block, x, use_reentrant=False, context_fn=lambda: contexts)


@contextmanager
def _statistics_kept(block: nn.Module) -> Iterator[None]:
    """Batch norm would otherwise count the batch twice."""
    before = [buffer.clone() for buffer in block.buffers()]
    try:
        yield
    finally:
        for buffer, value in zip(block.buffers(), before, strict=True):
            buffer.copy_(value)
