"""Scans with outlines, as RGB arrays."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL.ImageColor import getrgb

from octlib.viz.palette import GREEN, colour

REFERENCE = GREEN
HEIGHT = 384
B_SCAN_ASPECT = 1.5


def picture(
    pixels: np.ndarray,
    outlines: Sequence[tuple[np.ndarray, str]] = (),
    aspect: float | None = None,
    greys: tuple[float, float] | None = None,
) -> np.ndarray:
    """An RGB picture of a scan with each (mask, colour) outlined.

    Args:
        aspect: its width over its height.
        greys: the values that are black and white; by default, the lowest and the highest.
    """
    size = max(1, round(HEIGHT * (aspect or pixels.shape[1] / pixels.shape[0]))), HEIGHT
    grey = cv2.resize(pixels.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    low, high = greys or (grey.min(), grey.max())
    grey = grey.clip(low, high)
    rgb = cv2.cvtColor((255 * (grey - low) / (high - low or 1)).astype(np.uint8), cv2.COLOR_GRAY2RGB)
    for mask, paint in outlines:
        shown = (cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0.5).astype(
            np.uint8
        )
        contours = cv2.findContours(shown, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(rgb, contours, -1, getrgb(paint), 2)
    return rgb


def class_outlines(mask: np.ndarray, classes: Sequence[str]) -> list[tuple[np.ndarray, str]]:
    return [(mask == number, colour(name)) for number, name in enumerate(classes, start=1)]


def outlined(pixels: np.ndarray, mask: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """A B-scan with each class of a mask in its colour."""
    return picture(pixels, class_outlines(mask, classes), B_SCAN_ASPECT)


def legend_of(classes: Sequence[str]) -> dict[str, str]:
    return {name: colour(name) for name in classes}
