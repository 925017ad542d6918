"""The size and shape of a mask's largest region."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from octlib.analysis.overlap import mask_agreement
from octlib.data.types import Scan


@dataclass(frozen=True)
class Shape:
    """In the unit of the spacing given. Circularity is 4 pi area / perimeter^2: 1 for a disc."""

    area: float
    perimeter: float
    circularity: float


def largest_contour(mask: np.ndarray) -> tuple[np.ndarray, int]:
    """The largest contour, filled, and the number of other contours, holes included."""
    contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    filled = np.zeros(mask.shape, np.uint8)
    if contours:
        cv2.drawContours(filled, [max(contours, key=cv2.contourArea)], -1, (1,), cv2.FILLED)
    return filled.view(bool), max(0, len(contours) - 1)


def measure(mask: np.ndarray, spacing: tuple[float, ...] | None = None) -> Shape:
    """Measure the largest contour, in pixels if there is no (row, column) `spacing`.

    Area counts pixels, as OpenCV's `contourArea` misses half of the edge ones. Its `arcLength` follows
    the pixel staircase and overstates a disc by 5%, so the outline is smoothed over one pixel first, then
    moved out from the pixel centres to their edges.
    """
    region = largest_contour(mask)[0]
    if not region.any():
        return Shape(0, 0, np.nan)
    pixel = np.array(spacing or (1, 1), float)[::-1]
    outline = cv2.findContours(region.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0][0][:, 0]
    points = gaussian_filter1d(outline * pixel, 1.0, axis=0, mode="wrap")
    # Offsetting a closed curve by d adds 2 pi d to its length; here d is half a pixel.
    perimeter = float(
        np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1).sum() + np.pi * pixel.mean()
    )
    area = float(np.count_nonzero(region) * pixel.prod())
    return Shape(area, perimeter, min(1.0, 4 * np.pi * area / perimeter**2))


@dataclass(frozen=True)
class RegionMeasures:
    """The columns of `cases.csv` for masks of one region, in "mm" or "px"."""

    unit: str

    def shape(self, mask: np.ndarray, scan: Scan) -> dict[str, float]:
        return vars(measure(mask, scan.spacing_mm if self.unit == "mm" else None))

    def __call__(self, truth: np.ndarray, predicted: np.ndarray, scan: Scan) -> dict[str, Any]:
        largest, extra = largest_contour(predicted)
        return {
            "extra_contours": extra,
            "dice_largest": mask_agreement(truth, largest) if truth.any() else np.nan,
            "unit": self.unit,
            **self.shape(largest, scan),
            **{f"manual_{name}": value for name, value in self.shape(truth, scan).items()},
        }
