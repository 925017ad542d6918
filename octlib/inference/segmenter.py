"""A trained network with its preprocessing: scans in, masks out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, islice

import numpy as np
import torch
from scipy.special import logit, softmax

from octlib.data.types import Scan
from octlib.inference.device import pick_device
from octlib.inference.logits import with_background
from octlib.inference.predictor import Predictor
from octlib.prepare.view import Preprocessing

BATCH = 8
_NEVER = -30.0
Outliner = Callable[[int, float], np.ndarray]
"""A slice's index and a threshold to that slice's mask. At 0.5 it is the mask that is scored.

A pixel takes its most probable class if that class's share against the background exceeds the threshold.
"""


def most_likely(planes: Sequence[np.ndarray]) -> np.ndarray:
    """The index of the highest plane at each pixel, several times as fast as `argmax`."""
    mask = np.zeros(planes[0].shape, np.uint8)
    best = planes[0].copy()
    for number, plane in enumerate(planes[1:], start=1):
        mask[plane > best] = number
        np.maximum(best, plane, out=best)
    return mask


def _decided(odds: list[np.ndarray], threshold: float = 0.5) -> np.ndarray:
    return most_likely([np.full_like(odds[0], logit(threshold)), *odds])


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
        return self._each(scans, lambda odds: softmax(np.stack([np.zeros_like(odds[0]), *odds]), axis=0))

    def masks(self, scans: Iterable[Scan]) -> Iterator[np.ndarray]:
        """For each scan, the most probable class of each pixel."""
        return self._each(scans, _decided)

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
                    yield [view.to_scan(plane, outside=_NEVER) for plane in planes]
