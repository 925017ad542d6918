"""A volume as a stack of small slices, and which of them a classifier gets to see."""

from dataclasses import dataclass

import cv2
import numpy as np

from octlib.data.types import Scan, as_volume
from octlib.prepare.retina import without_padding
from octlib.prepare.stored import quantised, scaled
from octlib.prepare.view import resize, standardise

SPREAD = 0.289
"""The SD of the sampling weights as a share of the slices, from the authors' code."""


def sampling_weights(count: int) -> np.ndarray:
    """A Gaussian about the middle slice."""
    distance = np.arange(count) - (count - 1) / 2
    weights = np.exp(-0.5 * (distance / (SPREAD * count)) ** 2)
    return weights / weights.sum()


def draw_slices(count: int, wanted: int, random: np.random.Generator) -> np.ndarray:
    """Sorted indices, without replacement. Wanting 0, or too many, gives all."""
    if not 0 < wanted < count:
        return np.arange(count)
    # Each slice waits a random time, shorter the more it weighs. The first are taken.
    waits = random.exponential(size=count) / sampling_weights(count)
    return np.sort(waits.argsort()[:wanted])


def _band(image: np.ndarray, shape: tuple[int, int], depth: float) -> np.ndarray:
    """That share of the depth, along a parabola through the centre of brightness."""
    height, width = shape
    tall = resize(without_padding(image), (round(height / depth), width))
    weights = np.square((tall - tall.mean()).clip(0)) + 1e-6
    centres = np.arange(len(tall)) @ weights / weights.sum(axis=0)
    powers = np.vander(np.linspace(-1, 1, width), 3)
    course = powers @ np.linalg.solve(powers.T @ powers, powers.T @ centres)
    rows, columns = np.indices(shape, np.float32)
    rows += (course - 0.55 * height).astype(np.float32)
    return cv2.remap(
        tall, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )


@dataclass(frozen=True)
class SliceStack:
    """Resize each slice, and standardise it.

    Attributes:
        depth: under 1, only that share is kept, in a levelled band around the retina.
        rows: of a resized slice, if it is not to be a square of side `size`.
    """

    size: int
    depth: float = 1
    rows: int = 0

    def __post_init__(self) -> None:
        if not 0.1 <= self.depth <= 1:
            raise ValueError("the depth must lie between 0.1 and 1")

    @property
    def shape(self) -> tuple[int, int]:
        """Of a slice, as a network gets it."""
        return self.rows or self.size, self.size

    def gmac(self) -> float:
        """The work that a network does on each slice here, before the classifier's."""
        return 0

    def __call__(self, scan: Scan) -> np.ndarray:
        return scaled(self.levels(scan))

    def levels(self, scan: Scan) -> np.ndarray:
        """In 8 bits, as the cache keeps it."""
        return np.stack([self._slice(image) for image in as_volume(scan.pixels)])

    def _slice(self, image: np.ndarray) -> np.ndarray:
        if self.depth < 1:
            return quantised(standardise(_band(image, self.shape, self.depth)))
        return quantised(standardise(resize(image, self.shape)))
