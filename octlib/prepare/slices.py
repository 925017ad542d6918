"""A volume as a stack of small slices, and which of them a classifier gets to see."""

from dataclasses import dataclass

import cv2
import numpy as np

from octlib.data.types import Scan
from octlib.prepare.layout import as_volume
from octlib.prepare.retina import without_padding
from octlib.prepare.stored import Stored, quantised, scaled, stored
from octlib.prepare.view import resize, standardise

SPREAD = 0.289
"""The SD of the sampling weights, as a share of the slice count. It is the value in the authors' code."""


def sampling_weights(count: int) -> np.ndarray:
    weights = np.exp(-0.5 * ((np.arange(count) - (count - 1) / 2) / (SPREAD * count)) ** 2)
    return weights / weights.sum()


def draw_slices(count: int, wanted: int, random: np.random.Generator) -> np.ndarray:
    """Sorted indices, without replacement and mostly near the middle. Wanting 0, or too many, gives all."""
    if not 0 < wanted < count:
        return np.arange(count)
    keys = random.exponential(size=count) / sampling_weights(count)  # Efraimidis and Spirakis 2006
    return np.sort(keys.argpartition(wanted)[:wanted])


def _band(image: np.ndarray, size: int, depth: float) -> np.ndarray:
    """That share of a B-scan's depth, along a parabola through each column's centre of brightness."""
    tall = resize(without_padding(image), (round(size / depth), size))
    weights = np.square((tall - tall.mean()).clip(0)) + 1e-6
    centres = np.arange(len(tall)) @ weights / weights.sum(axis=0)
    powers = np.vander(np.linspace(-1, 1, size), 3)
    course = powers @ np.linalg.solve(powers.T @ powers, powers.T @ centres)
    rows, columns = np.indices((size, size), np.float32)
    rows += (course - 0.55 * size).astype(np.float32)
    return cv2.remap(tall, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _stacked(pixels: np.ndarray, size: int, depth: float) -> np.ndarray:
    slices = (_band(image, size, depth) if depth < 1 else resize(image, (size, size)) for image in pixels)
    return np.stack([quantised(standardise(image)) for image in slices])


@dataclass(frozen=True)
class SliceStack:
    """Resize each slice to a square, and standardise it.

    Attributes:
        depth: under 1, only that share of the depth is kept, in a levelled band around the retina.
    """

    size: int
    depth: float = 1

    def __call__(self, scan: Scan) -> np.ndarray:
        return scaled(_stacked(as_volume(scan.pixels), self.size, self.depth))

    def stored(self, scan: Scan) -> Stored:
        return stored(_stacked, as_volume(scan.pixels), self.size, self.depth)
