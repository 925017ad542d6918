"""Swin-UNETR (Hatamizadeh et al. 2022) in 2D, from MONAI."""

from typing import Any

import torch
from einops import rearrange
from monai.networks.nets.swin_unetr import SwinUNETR, compute_mask
from torch import Tensor, nn

BLOCKS = {
    "tokens": "swinViT.patch_embed",
    **{f"Swin stage {stage}": f"swinViT.layers{stage}.0" for stage in range(1, 5)},
    **{f"decoder {level}": f"decoder{level}" for level in range(1, 6)},
    "logits": "out",
}
"""The parts that its diagram shows."""


def window_attention(block: Any, tokens: Tensor) -> Tensor:
    """What one of MONAI's Swin blocks does to (batch, rows, columns, width) tokens."""
    side = block.window_size[0]
    shift = block.shift_size[0]  # 0, or half a window in every second block
    _, rows, columns, _ = tokens.shape
    sizes = {"h": side, "w": side, "r": rows // side, "c": columns // side}

    rolled = block.norm1(tokens).roll((-shift, -shift), dims=(1, 2))
    windows = rearrange(rolled, "b (r h) (c w) d -> (b r c) (h w) d", **sizes)
    # Rolling joins opposite edges of the image. A mask keeps them apart.
    mask = compute_mask([rows, columns], (side, side), (shift, shift), tokens.device)
    mixed = block.attn(windows, mask if shift else None)
    joined = rearrange(mixed, "(b r c) (h w) d -> b (r h) (c w) d", **sizes)
    return joined.roll((shift, shift), dims=(1, 2))


def monais_attention(block: Any, tokens: Tensor) -> Tensor:
    """The same step in MONAI's own code, which also pads, and handles volumes."""
    sides = list(tokens.shape[1:3])
    mask = compute_mask(sides, block.window_size, block.shift_size, tokens.device)
    return block.forward_part1(tokens, mask)


def swin_unetr(
    features: int = 24, light: bool = False, inputs: int = 1, outputs: int = 4
) -> nn.Module:
    """A shifted-window transformer encoder with a convolutional decoder.

    The input's sides must be multiples of 32, and at least 64.

    Args:
        features: the first stage's channels, a multiple of 12.
        light: for CPUs: two blocks in the third stage in place of six, a third of
            the heads, and batch norm in the decoder, which unlike instance norm
            treats a crop and a whole image alike.
    """
    # MONAI reads values while it builds, which the meta device cannot give.
    with torch.device("cpu"):
        return SwinUNETR(
            inputs,
            outputs,
            spatial_dims=2,
            feature_size=features,
            depths=(2, 2, 2, 2) if light else (2, 2, 6, 2),
            num_heads=(1, 2, 4, 8) if light else (3, 6, 12, 24),
            norm_name="batch" if light else "instance",
        )
