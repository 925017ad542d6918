"""Swin-UNETR (Hatamizadeh et al. 2022) in 2D, from MONAI."""

import torch
from torch import nn


def swin_unetr(features: int = 24, light: bool = False, inputs: int = 1, outputs: int = 4) -> nn.Module:
    """A shifted-window transformer encoder with a convolutional decoder.

    The input's sides must be multiples of 32, and at least 64.

    Args:
        features: the first stage's channels, a multiple of 12.
        light: for CPUs: two blocks in the third stage in place of six, a third of the heads, and batch
            norm in the decoder, which unlike instance norm treats a window and a whole image alike.
    """
    from monai.networks.nets import SwinUNETR

    with torch.device("cpu"):  # MONAI reads values while it builds, which the meta device cannot give
        return SwinUNETR(
            inputs,
            outputs,
            spatial_dims=2,
            feature_size=features,
            depths=(2, 2, 2, 2) if light else (2, 2, 6, 2),
            num_heads=(1, 2, 4, 8) if light else (3, 6, 12, 24),
            norm_name="batch" if light else "instance",
        )
