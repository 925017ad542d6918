"""How a volume is handed to a network: as slices, slabs or a whole."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from octlib.data.types import Scan, as_volume
from octlib.errors import OctlibError
from octlib.prepare.stored import prepared_scan, quantised, scaled
from octlib.prepare.view import View, resize, standardise

Mode = Literal["2D", "2.5D", "3D"]
Denoiser = Literal["bm3d", "median", "none"]


def starts(length: int, side: int, overlap: float) -> list[int]:
    """Where patches begin along an axis. The last is moved back to end at the edge."""
    step = max(1, int(side * (1 - overlap)))
    return [*range(0, length - side, step), max(0, length - side)]


@dataclass(frozen=True)
class Denoised:
    """Resizes, denoises and standardises each slice, and keeps it in 8 bits."""

    size: int
    denoiser: Denoiser

    def __call__(self, scan: Scan) -> np.ndarray:
        return np.stack([self._slice(image) for image in as_volume(scan.pixels)])

    def _slice(self, image: np.ndarray) -> np.ndarray:
        image = resize(image, (self.size, self.size))
        if self.denoiser == "bm3d":
            from octlib.prepare.bm3d import bm3d  # numba takes a while to import

            image = bm3d(image)
        elif self.denoiser == "median":
            image = cv2.medianBlur(image, 3)
        return quantised(standardise(image))


@dataclass(frozen=True)
class ResizedLabels:
    """Resizes a mask. Each pixel takes the class that covers most of it."""

    size: int

    def __call__(self, scan: Scan) -> np.ndarray:
        mask = as_volume(scan.labels())
        labels = np.zeros((len(mask), self.size, self.size), np.uint8)
        for index in np.flatnonzero(mask.any(axis=(1, 2))):
            classes = range(mask[index].max() + 1)
            shares = [resize(mask[index] == k, labels.shape[1:]) for k in classes]
            labels[index] = np.argmax(shares, axis=0)
        return labels


@dataclass(frozen=True)
class Layout:
    """The preprocessing of one of the paper's models.

    Attributes:
        size: each slice is resized to a square of this side.
        mode: the network sees one slice, a slice with its two neighbours as channels,
            or the volume.
        patch: the side of the patches that it sees. None is the whole slice.
        overlap: the share that neighbouring patches have in common. For a whole
            slice, prediction averages as many shifted copies as such patches would
            give each pixel.
        closing: the radius of a closing of each predicted class, in resized pixels.
        confined_to: a side and an overlap. What such patches would skip, as they
            hold no retina, is background.
    """

    size: int
    denoiser: Denoiser = "bm3d"
    mode: Mode = "2D"
    patch: int | None = None
    overlap: float = 0
    closing: int = 0
    confined_to: tuple[int, float] | None = None

    def __post_init__(self) -> None:
        side, overlap = self.confined_to or (self.size, 0)
        if not (0 <= self.overlap <= 0.9 and 0 <= overlap <= 0.9 and side >= 1):
            raise ValueError("the overlap must lie between 0 and 0.9")

    @property
    def side(self) -> int:
        return min(self.patch or self.size, self.size)

    def __call__(self, scan: Scan) -> View:
        """The prepared (slices, size, size) volume."""
        self.check(len(as_volume(scan.pixels)))
        levels = prepared_scan(scan, Denoised(self.size, self.denoiser))
        return View(scaled(levels), scan.pixels.shape)

    def check(self, slices: int) -> None:
        if self.mode != "2D" and slices == 1:
            raise OctlibError(
                f"{self.mode} needs volumes of neighbouring slices, and these are "
                "single B-scans. Use 2D."
            )

    def neighbours(self, index: int, slices: int) -> list[int]:
        """A slice's channels. An end slice stands in for its missing neighbour."""
        if self.mode != "2.5D":
            return [index]
        return [max(0, index - 1), index, min(slices - 1, index + 1)]

    def window_shape(self, slices: int = 8) -> tuple[int, ...]:
        """Of one input of the network. `slices` counts only in 3D."""
        leading = {"2D": (1,), "2.5D": (3,), "3D": (1, slices)}[self.mode]
        return *leading, self.side, self.side
