"""A scan as a network sees it, and the way back to the scan's own pixels."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from octlib.data.types import Scan


def resize(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Average along axes that shrink and interpolate along those that grow. Never use this on labels."""
    smaller = min(shape[1], image.shape[1]), min(shape[0], image.shape[0])
    shrunk = cv2.resize(image.astype(np.float32, copy=False), smaller, interpolation=cv2.INTER_AREA)
    return cv2.resize(shrunk, (shape[1], shape[0]), interpolation=cv2.INTER_LINEAR)


def standardise(image: np.ndarray) -> np.ndarray:
    """Mean 0 and SD 1, so that bit depth and brightness do not matter."""
    return ((image - image.mean()) / (image.std() or 1)).astype(np.float32)


@dataclass(frozen=True)
class View:
    """The network's input, which covers a scan of the given `shape`."""

    image: np.ndarray
    shape: tuple[int, ...]

    def to_network(self, plane: np.ndarray) -> np.ndarray:
        return resize(plane, self.image.shape)

    def to_scan(self, plane: np.ndarray, outside: float = 0) -> np.ndarray:
        """A plane of the network's size on the scan's pixels, with `outside` where the network is blind."""
        return resize(plane, self.shape)

    def coverage(self, mask: np.ndarray, classes: int) -> np.ndarray:
        """The share of each input pixel that each class covers. Unlike resized labels, it invents none."""
        return np.stack([self.to_network((mask == k + 1).astype(np.float32)) for k in range(classes)])


class Preprocessing(Protocol):
    """A dataclass of plain values, so that it can be saved with a model."""

    @property
    def size(self) -> int: ...

    def __call__(self, scan: Scan) -> View: ...


@dataclass(frozen=True)
class Resize:
    """Resize to a square and standardise.

    Attributes:
        size: the side, in pixels.
        field_mm: the height and width that the square stands for. Where it is given, a scan of another
            known field is brought to the same millimetres a pixel, to the nearest 16 pixels.
    """

    size: int
    field_mm: tuple[float, float] | None = None

    def __call__(self, scan: Scan) -> View:
        shape: tuple[int, ...] = (self.size, self.size)
        if self.field_mm and scan.spacing_mm and scan.calibrated:
            zoom = np.multiply(scan.pixels.shape, scan.spacing_mm) / self.field_mm
            shape = tuple(16 * round(side / 16) for side in np.clip(zoom, 0.5, 8) * self.size)
        return View(standardise(resize(scan.pixels, shape)), scan.pixels.shape)
