"""A trained network with its preprocessing: scans in, masks out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np
import torch
from scipy.special import softmax

from octlib.data.types import Scan
from octlib.inference.device import pick_device
from octlib.inference.logits import with_background
from octlib.inference.predictor import Predictor
from octlib.prepare.view import Preprocessing

BATCH = 8
_NEVER = -30.0


def most_likely(planes: Sequence[np.ndarray]) -> np.ndarray:
    """The index of the highest plane at each pixel, several times as fast as `argmax`."""
    mask = np.zeros(planes[0].shape, np.uint8)
    best = planes[0].copy()
    for number, plane in enumerate(planes[1:], start=1):
        mask[plane > best] = number
        np.maximum(best, plane, out=best)
    return mask


@dataclass(frozen=True)
class Segmenter(Predictor):
    preprocessing: Preprocessing

    def input_shape(self) -> tuple[int, ...]:
        """Of one input of the network."""
        return 1, self.preprocessing.size, self.preprocessing.size

    def probabilities(self, scans: Iterable[Scan]) -> Iterator[np.ndarray]:
        """For each scan, (1 + classes, rows, columns) on its own pixels, with the background first."""
        for odds in self._log_odds(scans):
            yield softmax(np.stack([np.zeros_like(odds[0]), *odds]), axis=0)

    def masks(self, scans: Iterable[Scan]) -> Iterator[np.ndarray]:
        """For each scan, the most probable class of each pixel."""
        for odds in self._log_odds(scans):
            yield most_likely([np.zeros_like(odds[0]), *odds])

    def _log_odds(self, scans: Iterable[Scan]) -> Iterator[list[np.ndarray]]:
        """Each class against the background. Unlike saturated probabilities, these resize to smooth edges."""
        device = pick_device()
        for _, alike in groupby(map(self.preprocessing, scans), key=lambda view: view.image.shape):
            while views := list(islice(alike, BATCH)):
                images = torch.from_numpy(np.stack([view.image for view in views])[:, None])
                with torch.no_grad():
                    logits = with_background(self.fast(images.to(device))).cpu().numpy()
                for view, planes in zip(views, logits[:, 1:] - logits[:, :1], strict=True):
                    yield [view.to_scan(plane, outside=_NEVER) for plane in planes]
