"""A trained network with its preprocessing: scans in, masks out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, islice

import numpy as np
import torch
from scipy.special import logit, softmax

from octlib.data.types import Scan
from octlib.inference.device import pick_device
from octlib.inference.logits import with_background
from octlib.inference.outline import NEVER, Outline, moments, most_likely
from octlib.inference.predictor import Predictor
from octlib.prepare.view import Preprocessing

BATCH = 8
Outliner = Callable[[int, float], np.ndarray]
"""A slice's index and a threshold to that slice's mask. At 0.5 it is the mask that is scored.

A pixel takes its most probable class if that class's share against the background exceeds the threshold.
"""


def _decided(odds: list[np.ndarray], threshold: float = 0.5) -> np.ndarray:
    return most_likely([np.full_like(odds[0], logit(threshold)), *odds])


def _probabilities(odds: list[np.ndarray]) -> np.ndarray:
    return softmax(np.stack([np.zeros_like(odds[0]), *odds]), axis=0)


def _outline(odds: list[np.ndarray]) -> Outline:
    """Every other row and column is enough for the moments."""
    return Outline(_decided(odds), moments(_probabilities([plane[::2, ::2] for plane in odds])[1:]))


@dataclass(frozen=True)
class Segmenter(Predictor):
    """Takes images, or volumes slice by slice."""

    task = "segmentation"
    preprocessing: Preprocessing

    def input_shape(self) -> tuple[int, ...]:
        """Of one input of the network."""
        return 1, self.preprocessing.size, self.preprocessing.size

    def logits(self, images: torch.Tensor) -> torch.Tensor:
        """Of a batch of prepared images."""
        logits: torch.Tensor = self.fast(images)
        return logits

    def probabilities(self, scans: Iterable[Scan]) -> Iterator[np.ndarray]:
        """For each scan, (1 + classes, [slices,] rows, columns) on its own pixels, background first."""
        return self._each(scans, _probabilities)

    def masks(self, scans: Iterable[Scan]) -> Iterator[np.ndarray]:
        """For each scan, the most probable class of each pixel."""
        return self._each(scans, _decided)

    def outline(self, scan: Scan) -> Outline:
        """Its mask and its uncertainty."""
        if scan.pixels.ndim == 2:
            return _outline(next(self._log_odds([scan])))
        slices = map(scan.slice, range(len(scan.pixels)))
        return Outline.stacked([_outline(odds) for odds in self._log_odds(slices)])

    def outliner(self, scan: Scan) -> Outliner:
        @lru_cache(8)
        def odds(index: int) -> list[np.ndarray]:
            return next(self._log_odds([scan.slice(index) if scan.pixels.ndim == 3 else scan]))

        return lambda index, threshold: _decided(odds(index), threshold)

    def _each(
        self, scans: Iterable[Scan], convert: Callable[[list[np.ndarray]], np.ndarray]
    ) -> Iterator[np.ndarray]:
        for axes, alike in groupby(scans, key=lambda scan: scan.pixels.ndim):
            if axes == 2:
                yield from map(convert, self._log_odds(alike))
            else:
                for volume in alike:
                    slices = map(volume.slice, range(len(volume.pixels)))
                    yield np.stack([convert(odds) for odds in self._log_odds(slices)], axis=-3)

    def _log_odds(self, scans: Iterable[Scan]) -> Iterator[list[np.ndarray]]:
        """Each class against the background. Unlike saturated probabilities, these resize to smooth edges."""
        device = pick_device()
        for _, alike in groupby(map(self.preprocessing, scans), key=lambda view: view.image.shape):
            while views := list(islice(alike, BATCH)):
                images = torch.from_numpy(np.stack([view.image for view in views])[:, None])
                with torch.no_grad():
                    logits = with_background(self.logits(images.to(device))).cpu().numpy()
                for view, planes in zip(views, logits[:, 1:] - logits[:, :1], strict=True):
                    yield [view.to_scan(plane, outside=NEVER) for plane in planes]
