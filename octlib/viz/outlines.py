"""Scans with outlines, as RGB arrays."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL.ImageColor import getrgb

from octlib.viz.palette import GREEN, colour

REFERENCE = GREEN
HEIGHT = 384


def picture(
    pixels: np.ndarray, outlines: Sequence[tuple[np.ndarray, str]] = (), aspect: float | None = None
) -> np.ndarray:
    """An RGB picture of a scan with each (mask, colour) outlined. `aspect` is its width over its height."""
    size = max(1, round(HEIGHT * (aspect or pixels.shape[1] / pixels.shape[0]))), HEIGHT
    grey = cv2.resize(pixels.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    low = grey.min()
    high = grey.max()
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
