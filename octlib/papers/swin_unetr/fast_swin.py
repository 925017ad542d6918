"""Swin-UNETR for prediction: windows, masks and biases are worked out once a size."""

from typing import Any

import torch
from monai.networks.nets.swin_unetr import (
    BasicLayer,
    compute_mask,
    get_window_size,
    window_partition,
)
from torch import Tensor, nn
from torch.nn import functional


class _Stage(nn.Module):
    """A `BasicLayer` that pads, shifts and partitions by one lookup."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.layer: Any = layer
        self.plans: dict[tuple[int, int], list[tuple[Tensor, Tensor, Tensor]]] = {}

    def forward(self, x: Tensor) -> Tensor:
        count, _, rows, columns = x.shape
        if (rows, columns) not in self.plans:
            self.plans[rows, columns] = [
                _plan(block, rows, columns, x.device) for block in self.layer.blocks
            ]
        x = x.permute(0, 2, 3, 1).flatten(1, 2).contiguous()
        for block, (there, back, bias) in zip(
            self.layer.blocks, self.plans[rows, columns], strict=True
        ):
            heads = block.attn.num_heads
            size = bias.shape[-1]
            tokens = functional.pad(block.norm1(x), (0, 0, 0, 1)).flatten(0, 1)
            first = torch.arange(count, device=x.device)[:, None]
            tokens = tokens.index_select(
                0, (there + first * (rows * columns + 1)).flatten()
            )
            parts = (
                block.attn.qkv(tokens)
                .view(-1, size, 3, heads, x.shape[-1] // heads)
                .permute(2, 0, 3, 1, 4)
            )
            bias = bias if count == 1 or len(bias) == 1 else bias.repeat(count, 1, 1, 1)
            mixed = (
                functional.scaled_dot_product_attention(
                    parts[0], parts[1], parts[2], bias
                )
                .transpose(1, 2)
                .reshape(tokens.shape)
            )
            x = (
                block.attn.proj(
                    mixed.index_select(0, (back + first * len(there)).flatten())
                )
                .view_as(x)
                .add_(x)
            )
            x += block.mlp(block.norm2(x))
        return self.layer.downsample(x.view(count, rows, columns, -1)).permute(
            0, 3, 1, 2
        )


def _plan(
    block: Any, rows: int, columns: int, device: torch.device
) -> tuple[Tensor, Tensor, Tensor]:
    """The token at each place of each window, the reverse, and the bias."""
    window, shift = get_window_size(
        (rows, columns), block.window_size, block.shift_size
    )
    places = torch.arange(rows * columns, device=device).view(rows, columns)
    places = functional.pad(
        places, (0, -columns % window[1], 0, -rows % window[0]), value=rows * columns
    )
    there = window_partition(
        places.roll((-shift[0], -shift[1]), (0, 1))[None, :, :, None], window
    ).flatten()
    size = window[0] * window[1]
    bias = block.attn.relative_position_bias_table[
        block.attn.relative_position_index[:size, :size]
    ]
    bias = bias.permute(2, 0, 1)[None]
    if any(shift):
        bias = bias + compute_mask(list(places.shape), window, shift, device)[:, None]
    return there, there.argsort()[: rows * columns], bias.contiguous()


def streamline(network: nn.Module) -> None:
    """In place. Group norm of one channel a group is a quicker instance norm."""
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, BasicLayer) and len(child.window_size) == 2:
                parent.add_module(name, _Stage(child))
            elif isinstance(child, nn.InstanceNorm2d) and not child.affine:
                parent.add_module(
                    name,
                    nn.GroupNorm(child.num_features, child.num_features, affine=False),
                )
