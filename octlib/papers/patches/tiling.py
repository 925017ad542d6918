"""Cutting an image into patches, and stitching the predictions together."""

from collections.abc import Callable, Sequence
from itertools import product

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from octlib.data.types import as_volume
from octlib.papers.patches.layout import starts

Predict = Callable[[Tensor], Tensor]
BATCH_PIXELS = 2**17
_TISSUE = 0.5  # in SDs above a slice's mean
_BELOW = 0.1  # as a share of its depth
_SHIFT = 3  # odd, so that shifted copies meet the pooling grid in different ways


def stitched(
    predict: Predict, image: Tensor, side: int, corners: Sequence[tuple[int, ...]]
) -> Tensor:
    """At each pixel, the mean of `predict` over the patches that hold it."""
    windows = [
        np.s_[..., top : top + side, left : left + side] for top, left in corners
    ]
    batch = max(1, BATCH_PIXELS // image[0][windows[0]].numel())
    total = None
    visits = image.new_zeros(image.shape[-2:])
    for first in range(0, len(windows), batch):
        some = windows[first : first + batch]
        outputs = predict(torch.stack([image[window] for window in some]))
        if total is None:
            total = image.new_zeros(outputs.shape[1], *image.shape[1:])
        for window, output in zip(some, outputs, strict=True):
            total[window].add_(output)
            visits[window].add_(1)
    assert total is not None
    return total / visits.clamp(min=1)


def tiled(
    predict: Predict,
    image: Tensor,
    side: int,
    overlap: float,
    needed: np.ndarray | None = None,
) -> Tensor:
    """Patches on a regular grid, as in MONAI, less those with no `needed` pixel."""
    needed = np.ones(image.shape[-2:], bool) if needed is None else needed
    return stitched(predict, image, side, _corners(needed, side, overlap))


def _corners(needed: np.ndarray, side: int, overlap: float) -> list[tuple[int, ...]]:
    corners = list(product(*(starts(length, side, overlap) for length in needed.shape)))
    return [(y, x) for y, x in corners if needed[y:, x:][:side, :side].any()] or corners


def covered(needed: np.ndarray, side: int, overlap: float) -> np.ndarray:
    """The pixels for which `tiled` makes a prediction."""
    inside = np.zeros_like(needed)
    for top, left in _corners(needed, side, overlap):
        inside[top : top + side, left : left + side] = True
    return inside


def shifted(predict: Predict, image: Tensor, overlap: float) -> Tensor:
    """Overlap averaging for a network that sees whole images, a few pixels apart."""
    offsets = range(0, _SHIFT * round(1 / (1 - overlap)), _SHIFT)
    side = image.shape[-1]
    before = offsets[-1] // 2
    padded = functional.pad(image, (before, offsets[-1] - before) * 2, "replicate")
    mean = stitched(predict, padded, side, list(product(offsets, offsets)))
    return mean[..., before : before + side, before : before + side]


def retina_band(image: np.ndarray) -> np.ndarray:
    """Each column of standardised slices, from its first bright pixel to past its last.

    That takes in dark fluid, and detachments that lie in the shadow of the RPE.
    """
    planes = as_volume(image)
    smooth = (cv2.GaussianBlur(plane, (0, 0), len(plane) / 128) for plane in planes)
    bright = np.any([plane > _TISSUE for plane in smooth], axis=0)
    rows = np.arange(len(bright))[:, None]
    last = np.where(bright, rows, -len(bright)).max(axis=0)
    return np.logical_or.accumulate(bright) & (rows <= last + _BELOW * len(bright))


def closed(mask: np.ndarray, radii: tuple[int, int]) -> np.ndarray:
    """Close each class with an ellipse of these (row, column) radii."""
    sides = 2 * radii[1] + 1, 2 * radii[0] + 1
    ellipse = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, sides)
    mask = mask.copy()
    for number in range(1, mask.max() + 1):
        own = (mask == number).astype(np.uint8)
        filled = cv2.morphologyEx(own, cv2.MORPH_CLOSE, ellipse) > 0
        mask[filled & (mask == 0)] = number  # no class takes another's pixels
    return mask
