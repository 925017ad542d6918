"""Beyond overlap: distances between outlines, and whether each separate lesion is found."""

import cv2
import numpy as np
from scipy.spatial import KDTree

FOUND_SHARE = 0.1


def _outline(mask: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
    """The places of the pixels that have a neighbour outside the mask."""
    pixels = mask.astype(np.uint8)
    inner = cv2.erode(pixels, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), borderValue=(0,))
    return cv2.findNonZero(pixels - inner).reshape(-1, 2)[:, ::-1] * spacing


def surface_distances(
    truth: np.ndarray, predicted: np.ndarray, spacing: tuple[float, ...] = (1, 1)
) -> dict[str, float]:
    """The average symmetric surface distance and the 95% Hausdorff distance. NaN if a mask is empty."""
    if not (truth.any() and predicted.any()):
        return {"assd": np.nan, "hd95": np.nan}
    one = _outline(truth, spacing)
    other = _outline(predicted, spacing)
    there = KDTree(other).query(one)[0]
    back = KDTree(one).query(other)[0]
    return {
        "assd": np.concatenate([there, back]).mean(),
        "hd95": max(np.percentile(there, 95), np.percentile(back, 95)),
    }


def lesions(truth: np.ndarray, predicted: np.ndarray) -> list[tuple[int, bool]]:
    """For each connected region of the reference: its pixels, and whether a tenth of them are marked."""
    if not truth.any():
        return []
    regions = cv2.connectedComponents(truth.astype(np.uint8))[1][truth]
    sizes = np.bincount(regions)[1:]
    marked = np.bincount(regions, predicted[truth])[1:]
    return list(zip(sizes.tolist(), (marked >= FOUND_SHARE * sizes).tolist(), strict=True))
