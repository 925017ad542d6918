"""FAZ segmentation without learning, like the ImageJ macros that clinics use."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from octlib.analysis.overlap import mask_agreement
from octlib.data.types import Dataset, Scan
from octlib.prepare.view import resize

_SIDE = 256


@dataclass(frozen=True)
class ThresholdFAZ:
    """Threshold the vessels, close narrow gaps, and keep the gap nearest the centre.

    Attributes:
        level: vessels are brighter than this share of the smoothed image's median.
        gap: gaps narrower than this are closed, in pixels at 256 x 256.
    """

    level: float = 0.8
    gap: int = 15

    def __call__(self, scan: Scan) -> np.ndarray:
        image = cv2.GaussianBlur(resize(scan.pixels, (_SIDE, _SIDE)), (0, 0), 1.5)
        image -= image.min()
        dark = (image < self.level * np.median(image)).astype(np.uint8)
        specks = np.ones((3, 3), np.uint8)
        dark = cv2.morphologyEx(dark, cv2.MORPH_CLOSE, specks)
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (self.gap, self.gap))
        count, regions, stats, centres = cv2.connectedComponentsWithStats(
            cv2.morphologyEx(dark, cv2.MORPH_OPEN, disc)
        )
        if count == 1:
            return np.zeros(scan.pixels.shape, np.uint8)
        nearness = np.exp(-np.square((centres - _SIDE / 2) / (_SIDE / 5)).sum(axis=1))
        chosen = 1 + np.argmax((stats[:, cv2.CC_STAT_AREA] * nearness)[1:])
        return (resize(regions == chosen, scan.pixels.shape) > 0.5).astype(np.uint8)

    @classmethod
    def tuned(cls, validation: Dataset) -> "ThresholdFAZ":
        """The settings with the best mean Dice on these scans."""
        scans = [case.read() for case in validation]

        def overlap(method: ThresholdFAZ) -> float:
            return sum(mask_agreement(method(scan), scan.labels()) for scan in scans)

        settings = product((0.4, 0.5, 0.6, 0.7, 0.8, 0.9), (9, 15, 21, 31))
        return max((cls(level, gap) for level, gap in settings), key=overlap)
