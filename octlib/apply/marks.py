"""What an export adds to a scan: margins around it, and lines and text over it."""

from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageOps

from octlib.analysis.quality import resembles_octa
from octlib.data.types import as_volume

Box = tuple[slice, slice]
"""Rows and columns."""
_LEAST_SIDE = 16
_MOST_MARKED = 0.15


def inside_white(pixels: np.ndarray) -> Box:
    """What is left when pure white margins are cut off. In a B-scan, black is no margin."""
    scanned = as_volume(pixels < pixels.max()).any(axis=0)
    rows, columns = (np.flatnonzero(np.any(scanned, axis=axis)) for axis in (1, 0))
    return (slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)) if rows.size else np.s_[:, :]


def angiogram(pixels: np.ndarray, source: Path) -> tuple[Box, np.ndarray]:
    """Where the scan lies in an en face export, and its pixels, with what was drawn over them filled in.

    A picture that is unlike OCTA even then may have flat parts of its own, and loses only white margins.
    """
    inside = _inside_margins(pixels)
    image = pixels[inside]
    if min(image.shape) < _LEAST_SIDE:
        return inside, image
    drawn = _coloured(source, pixels.shape)[inside] | _ruled(image)[:, None] | _ruled(image.T)
    if 0 < drawn.mean() < _MOST_MARKED:
        image = cv2.inpaint(image.astype(np.float32), drawn.view(np.uint8), 2, cv2.INPAINT_NS)
    if np.array_equal(image, pixels) or resembles_octa(image):
        return inside, image
    inside = inside_white(pixels)
    return inside, pixels[inside]


def _inside_margins(pixels: np.ndarray) -> Box:
    """What is left when margins of any one shade are cut off, and then a frame within them."""
    rows, columns = pixels.shape
    top = 0
    left = 0
    bottom = rows
    right = columns
    for _ in ("margin", "frame"):
        image = pixels[top:bottom, left:right].astype(np.float32)
        top += _margin(image)
        bottom -= _margin(image[::-1])
        left += _margin(image.T)
        right -= _margin(image.T[::-1])
        short, long = sorted((bottom - top, right - left))
        if short < max(_LEAST_SIDE, long / 2):
            return inside_white(pixels)  # a band, such as the retina in a B-scan
        if image.shape == (bottom - top, right - left):
            break
    if rows == columns and (bottom - top == rows or right - left == columns):
        return inside_white(pixels)  # a strip along a square scan is lost signal, and part of its field
    return slice(top, bottom), slice(left, right)


def _margin(image: np.ndarray) -> int:
    """How many of the first rows are a margin: those before the first long run of rows of other shades.

    Medians see past a JPEG's ripples, and a caption is too short a run. Unlike a shadow, it ends sharply.
    """
    shade = np.median(image[0])
    if np.mean(abs(image[0] - shade) <= 0.06 * np.ptp(image)) < 0.8:
        return 0
    spread = image.std(axis=0)
    busy_columns = image[:, spread >= 0.3 * np.percentile(spread, 90)]
    distance = np.median(abs(busy_columns - shade), axis=1)
    scanned = distance > 0.25 * np.percentile(distance, 90)
    first = int(sliding_window_view(scanned, 1 + len(image) // 12).all(axis=1).argmax())
    return first if first and distance[first - 1] < 0.6 * distance[first] else 0


def _coloured(source: Path, shape: tuple[int, ...]) -> np.ndarray:
    """The pixels that have a colour, in a picture that is otherwise grey."""
    none = np.zeros(shape, bool)
    try:
        with Image.open(source) as picture:
            if picture.mode not in ("RGB", "RGBA", "P"):
                return none
            red, green, blue = cv2.split(np.asarray(ImageOps.exif_transpose(picture).convert("RGB")))
    except OSError:  # a scan in another format
        return none
    colour = np.maximum(cv2.absdiff(red, green), cv2.absdiff(green, blue))
    return colour > 60 if colour.shape == shape and np.mean(colour < 10) > 0.5 else none


def _ruled(image: np.ndarray) -> np.ndarray:
    """The rows that are a ruled line: far smoother along their length than any row of an angiogram."""
    steps = abs(np.diff(image.astype(np.float32), axis=1)).mean(axis=1)
    return steps < 0.25 * np.median(steps)
