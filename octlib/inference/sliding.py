"""Prediction in overlapping windows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from octlib.data.types import Scan
from octlib.inference.device import pick_device
from octlib.inference.logits import with_background
from octlib.inference.segmenter import Segmenter, most_likely
from octlib.prepare.layout import Layout, as_volume, starts
from octlib.prepare.view import Preprocessing, resize

BATCH_PIXELS = 2**17
_TISSUE = 0.5  # in SDs above a slice's mean, and as a share of its depth
_BELOW = 0.1
_SHIFT = 3  # odd, so that shifted copies meet the pooling grid in different ways


def sliding(
    predict: Callable[[Tensor], Tensor], image: Tensor, side: int, corners: Iterable[tuple[int, ...]]
) -> Tensor:
    """The mean of `predict` over square windows of a (channel, [slice,] row, column) image; 0 elsewhere."""
    windows = [(..., slice(top, top + side), slice(left, left + side)) for top, left in corners]
    batch = max(1, BATCH_PIXELS // image[0][windows[0]].numel())
    total = None
    visits = image.new_zeros(image.shape[-2:])
    for first in range(0, len(windows), batch):
        some = windows[first : first + batch]
        for window, output in zip(
            some, predict(torch.stack([image[window] for window in some])), strict=True
        ):
            total = image.new_zeros(len(output), *image.shape[1:]) if total is None else total
            total[window] += output
            visits[window] += 1
    assert total is not None
    return total.div_(visits.clamp_(min=1))


def tiled(
    predict: Callable[[Tensor], Tensor],
    image: Tensor,
    side: int,
    overlap: float,
    needed: np.ndarray | None = None,
) -> Tensor:
    """Windows on a regular grid, as in MONAI's sliding window, less those with no `needed` pixel."""
    corners = list(product(*(starts(length, side, overlap) for length in image.shape[-2:])))
    kept = [(y, x) for y, x in corners if needed is not None and needed[y : y + side, x : x + side].any()]
    return sliding(predict, image, side, kept or corners)


def retina_band(image: np.ndarray) -> np.ndarray:
    """In standardised slices, each column from its first bright pixel to below its last.

    That takes in dark fluid, and the detachments that lie in shadow under the bright RPE.
    """
    smooth = (cv2.GaussianBlur(plane, (0, 0), len(plane) / 128) for plane in as_volume(image))
    bright = np.any([plane > _TISSUE for plane in smooth], axis=0)
    rows = np.arange(len(bright))[:, None]
    last = np.where(bright, rows, -len(bright)).max(axis=0)
    return np.logical_or.accumulate(bright) & (rows <= last + _BELOW * len(bright))


def shifted(predict: Callable[[Tensor], Tensor], image: Tensor, overlap: float) -> Tensor:
    """Overlap averaging for a network that sees whole images: windows of that size, a few pixels apart."""
    offsets = range(0, _SHIFT * round(1 / (1 - overlap)), _SHIFT)
    side = image.shape[-1]
    before = offsets[-1] // 2
    padded = functional.pad(image, (before, offsets[-1] - before) * 2, "replicate")
    return sliding(predict, padded, side, product(offsets, offsets))[
        ..., before : before + side, before : before + side
    ]


def closed(mask: np.ndarray, radii: tuple[int, int]) -> np.ndarray:
    """Close each class with an ellipse of these (row, column) radii. No class takes another's pixels."""
    ellipse = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radii[1] + 1, 2 * radii[0] + 1))
    mask = mask.copy()
    for number in range(1, mask.max() + 1):
        mask[
            (cv2.morphologyEx((mask == number).astype(np.uint8), cv2.MORPH_CLOSE, ellipse) > 0) & (mask == 0)
        ] = number
    return mask


@dataclass(frozen=True)
class SlidingSegmenter(Segmenter):
    """For volumes or single B-scans. It holds one volume at a time, at the network's resolution."""

    preprocessing: Layout

    def input_shape(self) -> tuple[int, ...]:
        return self.preprocessing.window_shape()

    def coarse(self, scan: Scan) -> np.ndarray:
        """Probabilities at the network's resolution: (1 + classes, slices, size, size)."""
        layout = self.preprocessing
        device = pick_device()
        volume = layout(scan).image

        def predict(windows: Tensor) -> Tensor:
            return with_background(self.fast(windows)).contiguous().softmax(dim=1)

        @torch.no_grad()
        def averaged(array: np.ndarray) -> np.ndarray:
            image = torch.from_numpy(array).to(device)
            if layout.side == layout.size:
                return shifted(predict, image, layout.overlap).cpu().numpy()
            mean = tiled(predict, image, layout.side, layout.overlap, retina_band(array))
            mean[0] += mean.sum(dim=0) == 0  # what no window covers is background
            return mean.cpu().numpy()

        if layout.mode == "3D":
            return averaged(volume[None])
        return np.stack([averaged(layout.slab(volume, index)) for index in range(len(volume))], axis=1)

    def mask_from(self, coarse: np.ndarray, scan: Scan) -> np.ndarray:
        """The mask on the scan's own pixels, after closing."""
        layout = self.preprocessing
        shape = scan.pixels.shape[-2:]
        rows, columns = (round(layout.closing * side / layout.size) for side in shape)
        mask = np.zeros(scan.pixels.shape, np.uint8)
        for index, target in enumerate(as_volume(mask)):
            if coarse[0, index].min() < 0.5:
                target[:] = most_likely([resize(plane, shape) for plane in coarse[:, index]])
                target[:] = closed(target, (rows, columns)) if layout.closing else target
        return mask

    def masks(self, scans: Iterable[Scan]) -> Iterator[np.ndarray]:
        return (self.mask_from(self.coarse(scan), scan) for scan in scans)

    def probabilities(self, scans: Iterable[Scan]) -> Iterator[np.ndarray]:
        for scan in scans:
            planes = [
                [resize(plane, scan.pixels.shape[-2:]) for plane in volume] for volume in self.coarse(scan)
            ]
            yield np.reshape(planes, (-1, *scan.pixels.shape))


def segmenter_for(network: nn.Module, preprocessing: Preprocessing, classes: tuple[str, ...]) -> Segmenter:
    """The kind of segmenter that this preprocessing calls for."""
    if isinstance(preprocessing, Layout):
        return SlidingSegmenter(network, preprocessing, classes)
    return Segmenter(network, preprocessing, classes)
