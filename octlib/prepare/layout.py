"""How a volume is handed to a network: resized and denoised, then as slices, slabs or a whole."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from octlib.data.types import Scan
from octlib.errors import OctlibError
from octlib.prepare.stored import Stored, quantised, scaled, stored
from octlib.prepare.view import View, resize, standardise

Mode = Literal["2D", "2.5D", "3D"]
Denoiser = Literal["bm3d", "median", "none"]


def starts(length: int, side: int, overlap: float) -> list[int]:
    """Where windows begin along an axis. The last one is moved back to end at the edge."""
    return [*range(0, length - side, max(1, int(side * (1 - overlap)))), max(0, length - side)]


def as_volume(array: np.ndarray) -> np.ndarray:
    """A single B-scan becomes a volume of one slice."""
    return array.reshape(-1, *array.shape[-2:])


def denoised(image: np.ndarray, denoiser: Denoiser) -> np.ndarray:
    if denoiser == "bm3d":
        from octlib.prepare.bm3d import bm3d  # numba takes a while to import

        return bm3d(image)
    return cv2.medianBlur(image, 3) if denoiser == "median" else image


def _prepared(pixels: np.ndarray, size: int, denoiser: Denoiser) -> np.ndarray:
    slices = (standardise(denoised(resize(image, (size, size)), denoiser)) for image in pixels)
    return np.stack([quantised(image) for image in slices])


def _resized_labels(mask: np.ndarray, size: int) -> np.ndarray:
    """Each pixel takes the class that covers most of it."""
    labels = np.zeros((len(mask), size, size), np.uint8)
    for index in np.flatnonzero(mask.any(axis=(1, 2))):
        shares = [resize(mask[index] == k, (size, size)) for k in range(mask[index].max() + 1)]
        labels[index] = np.argmax(shares, axis=0)
    return labels


@dataclass(frozen=True)
class Layout:
    """Attributes:
    size: each slice is resized to a square of this side, denoised and standardised.
    mode: the network sees one slice, a slice with its two neighbours as channels, or the volume.
    patch: the side of the windows that it sees. None is the whole slice.
    overlap: the share that neighbouring windows have in common. For a whole slice, prediction averages
        as many shifted copies as such windows would give each pixel.
    closing: the radius of a morphological closing of each predicted class, in resized pixels.
    """

    size: int
    denoiser: Denoiser = "bm3d"
    mode: Mode = "2D"
    patch: int | None = None
    overlap: float = 0
    closing: int = 0

    @property
    def side(self) -> int:
        return min(self.patch or self.size, self.size)

    def __call__(self, scan: Scan) -> View:
        """The prepared (slices, size, size) volume."""
        return View(scaled(self.pixels(scan).open()), scan.pixels.shape)

    def pixels(self, scan: Scan) -> Stored:
        if self.mode != "2D" and len(as_volume(scan.pixels)) == 1:
            raise OctlibError(
                f"{self.mode} needs volumes of neighbouring slices, and these are single B-scans. Use 2D."
            )
        return stored(_prepared, as_volume(scan.pixels), self.size, self.denoiser)

    def labels(self, scan: Scan) -> Stored:
        return stored(_resized_labels, as_volume(scan.labels()), self.size)

    def slab(self, volume: np.ndarray, index: int) -> np.ndarray:
        """A slice as channels. In 2.5D, the first and last slice stand in for their missing neighbour."""
        reach = int(self.mode == "2.5D")
        return volume[np.arange(index - reach, index + reach + 1).clip(0, len(volume) - 1)]

    def window_shape(self, slices: int = 8) -> tuple[int, ...]:
        """Of one input of the network. `slices` counts only in 3D."""
        return *{"2D": (1,), "2.5D": (3,), "3D": (1, slices)}[self.mode], self.side, self.side
