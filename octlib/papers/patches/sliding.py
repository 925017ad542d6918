"""Prediction in overlapping patches."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from octlib.data.types import Scan, as_volume
from octlib.inference.device import pick_device
from octlib.inference.logits import with_background
from octlib.inference.outline import Outline, moments, most_likely
from octlib.inference.segmenter import Outliner, Segmenter
from octlib.papers.patches.layout import Layout
from octlib.papers.patches.tiling import closed, covered, retina_band, shifted, tiled
from octlib.prepare.view import resize


@dataclass(frozen=True)
class SlidingSegmenter(Segmenter):
    """For volumes or single B-scans. It holds one volume at a time."""

    preprocessing: Layout

    @property
    def needs_volumes(self) -> bool:
        return self.preprocessing.mode != "2D"

    def input_shape(self) -> tuple[int, ...]:
        return self.preprocessing.window_shape()

    def coarse(self, scan: Scan) -> np.ndarray:
        """Probabilities before resizing: (1 + classes, slices, size, size)."""
        layout = self.preprocessing
        volume = layout(scan).image
        if layout.mode == "3D":
            return self._averaged(volume[None])
        slabs = (volume[layout.neighbours(i, len(volume))] for i in range(len(volume)))
        return np.stack([self._averaged(slab) for slab in slabs], axis=1)

    def _predict(self, patches: Tensor) -> Tensor:
        return with_background(self.fast(patches)).contiguous().softmax(dim=1)

    @torch.no_grad()
    def _averaged(self, array: np.ndarray) -> np.ndarray:
        layout = self.preprocessing
        image = torch.from_numpy(array).to(pick_device())
        retina = retina_band(array)
        if layout.side == layout.size:
            mean = shifted(self._predict, image, layout.overlap)
        else:
            mean = tiled(self._predict, image, layout.side, layout.overlap, retina)
        planes = mean.cpu().numpy()
        if layout.confined_to:
            planes *= covered(retina, *layout.confined_to)
        planes[0] += planes.sum(axis=0) == 0  # what is left out is background
        return planes

    def _slice_mask(
        self, planes: np.ndarray, shape: tuple[int, ...], threshold: float = 0.5
    ) -> np.ndarray:
        layout = self.preprocessing
        background = planes[0] * np.float32(threshold / (1 - threshold))
        if (background >= planes[1:]).all():
            return np.zeros(shape, np.uint8)
        mask = most_likely(
            [resize(plane, shape) for plane in (background, *planes[1:])]
        )
        rows, columns = (round(layout.closing * side / layout.size) for side in shape)
        return closed(mask, (rows, columns)) if layout.closing else mask

    def mask_from(self, coarse: np.ndarray, scan: Scan) -> np.ndarray:
        """The mask on the scan's own pixels, after closing."""
        shape = scan.pixels.shape
        slices = [
            self._slice_mask(planes, shape[-2:]) for planes in coarse.swapaxes(0, 1)
        ]
        return np.reshape(slices, shape)

    def masks(self, scans: Iterable[Scan]) -> Iterator[np.ndarray]:
        return (self.mask_from(self.coarse(scan), scan) for scan in scans)

    def outline(self, scan: Scan) -> Outline:
        coarse = self.coarse(scan)
        return Outline(self.mask_from(coarse, scan), moments(coarse[1:]))

    def outliner(self, scan: Scan) -> Outliner:
        coarse = self.coarse(scan)
        shape = scan.pixels.shape[-2:]
        return lambda index, cut: self._slice_mask(coarse[:, index], shape, cut)

    def probabilities(self, scans: Iterable[Scan]) -> Iterator[np.ndarray]:
        for scan in scans:
            planes = as_volume(self.coarse(scan))
            resized = [resize(plane, scan.pixels.shape[-2:]) for plane in planes]
            yield np.reshape(resized, (-1, *scan.pixels.shape))
