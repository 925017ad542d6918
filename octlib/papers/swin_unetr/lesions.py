"""Beyond overlap: distances between outlines, and whether each lesion is found."""

import warnings
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch

from octlib.data.types import Scan

FOUND_SHARE = 0.1


def surface_distances(
    truth: np.ndarray, predicted: np.ndarray, spacing: tuple[float, ...] = (1, 1)
) -> dict[str, float]:
    """The average symmetric and the 95% Hausdorff distance; NaN for an empty mask."""
    from monai.metrics.utils import get_edge_surface_distance

    if not (truth.any() and predicted.any()):
        return {"assd": np.nan, "hd95": np.nan}
    left, top, width, height = cv2.boundingRect((truth | predicted).view(np.uint8))
    box = np.s_[top : top + height, left : left + width]  # MONAI's own crop is slow
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        _, distances, _ = get_edge_surface_distance(
            torch.from_numpy(predicted[box]),
            torch.from_numpy(truth[box]),
            spacing=spacing,
            symmetric=True,
        )
    there = distances[0]
    back = distances[-1]
    return {
        "assd": float(torch.cat([there, back]).mean()),
        "hd95": float(max(there.quantile(0.95), back.quantile(0.95))),
    }


def lesions(truth: np.ndarray, predicted: np.ndarray) -> list[tuple[int, bool]]:
    """For each region of the reference: its pixels, and whether a tenth are marked."""
    if not truth.any():
        return []
    regions = cv2.connectedComponents(truth.astype(np.uint8))[1][truth]
    sizes = np.bincount(regions)[1:]
    marked = np.bincount(regions, predicted[truth])[1:]
    return list(
        zip(sizes.tolist(), (marked >= FOUND_SHARE * sizes).tolist(), strict=True)
    )


@dataclass(frozen=True)
class LesionMeasures:
    """The columns of `cases.csv` in "mm" or "px", and a list of separate `lesions`."""

    unit: str

    def __call__(
        self, truth: np.ndarray, predicted: np.ndarray, scan: Scan
    ) -> dict[str, Any]:
        spacing = (scan.spacing_mm if self.unit == "mm" else None) or (1.0, 1.0)
        pixel = spacing[0] * spacing[1]
        separate = [(pixel * size, found) for size, found in lesions(truth, predicted)]
        return {
            "unit": self.unit,
            "area": pixel * np.count_nonzero(predicted),
            "manual_area": pixel * np.count_nonzero(truth),
            **surface_distances(truth, predicted, spacing),
            "lesions": separate,
        }
