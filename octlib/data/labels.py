"""What a mask's pixels mean: which are background, and which value each of the others has.

A value is a grey level, a palette index, or `COLOUR` + 0xRRGGBB. The background is 0.
"""

from pathlib import Path

import numpy as np
from PIL import Image

from octlib.data.formats.decoded import INVERTING_PALETTE, Picture, grey, is_deep
from octlib.errors import OctlibError

COLOUR = 1 << 24
_FRAMING = 0.9
_ROUNDING = 0.01
_DIMMEST_WHITE = 100


def value_name(value: int) -> str:
    return f"colour_{value & 0xFFFFFF:06x}" if value >= COLOUR else f"label_{value}"


def framing_value(labels: np.ndarray) -> int | None:
    """The value that runs around nearly all the edge of a picture, or of a volume's slices, if one does."""
    sides = (labels[..., 0, :], labels[..., -1, :], labels[..., 0], labels[..., -1])
    values, counts = np.unique(np.concatenate(sides, axis=None), return_counts=True)
    return int(values[counts.argmax()]) if counts.max() >= _FRAMING * counts.sum() else None


def from_picture(picture: Picture, path: Path) -> np.ndarray:
    """A JPEG cannot hold exact values, so it is one label, 255, wherever it is bright."""
    if isinstance(picture, np.ndarray):
        if picture.ndim == 2:
            return from_numbers(picture, path)
        return _from_colours(_whole(picture, path))
    if picture.format in ("JPEG", "MPO"):
        bright = np.maximum.reduce([np.asarray(band) for band in picture.convert("RGB").split()])
        return (bright > max(int(bright.max()) // 2, 31)) * np.uint8(255)
    if is_deep(picture) or picture.mode in ("1", "L"):
        return from_numbers(grey(picture), path)
    colours = np.asarray(picture.convert("RGBA"))
    if picture.mode == "P" and colours[..., 3].all() and _indices_are_labels(picture, colours):
        return _unframed(from_numbers(np.asarray(picture), path))
    return _from_colours(colours)


def from_numbers(numbers: np.ndarray, path: Path) -> np.ndarray:
    """The labels of a grey picture, an array or a volume."""
    labels = _whole(numbers, path)
    return _sharpened(labels, labels)


def _whole(numbers: np.ndarray, path: Path) -> np.ndarray:
    """Labels that were stored with a scale come back a little off."""
    if numbers.dtype.kind != "f":
        return numbers
    rounded = np.rint(numbers)
    if not (np.abs(numbers - rounded) <= _ROUNDING).all():
        raise OctlibError(f"{path} holds fractions, not labels. Threshold it and save whole numbers.")
    return rounded


def _indices_are_labels(image: Image.Image, colours: np.ndarray) -> bool:
    """They are, unless index 0 marks something. Where it and black disagree, the frame decides."""
    indices = np.asarray(image)
    black = ~colours[..., :3].any(axis=2)
    frame = framing_value(indices)
    if not black.any():
        return frame in (0, None) or bool(indices.all())
    if not indices[black].any() or frame == 0:
        return True
    return frame is None and image.getpalette() == INVERTING_PALETTE


def _from_colours(colours: np.ndarray) -> np.ndarray:
    """RGB or RGBA. Black and transparent pixels are background."""
    red, green, blue = (colours[..., channel].astype(np.int32) for channel in range(3))
    brightness = np.maximum(np.maximum(red, green), blue)
    shift = 8 if brightness.max() > 255 else 0
    coded = COLOUR | (red >> shift) << 16 | (green >> shift) << 8 | blue >> shift
    labels = np.where((red == green) & (green == blue), red, coded)
    if colours.shape[2] == 4:
        opaque = colours[..., 3] > 0
        if opaque.any() and not opaque.all():
            return opaque * (labels if labels[opaque].any() else 255)
    return _unframed(_sharpened(labels, brightness))


def _unframed(labels: np.ndarray) -> np.ndarray:
    """A colour picture with no background of its own has the colour of its frame for one."""
    frame = framing_value(labels) if labels.all() else None
    return labels if frame is None else np.where(labels == frame, 0, labels)


def _sharpened(labels: np.ndarray, brightness: np.ndarray) -> np.ndarray:
    """One class whose edge was smoothed, cut again at half its brightness. Any other mask is unchanged."""
    top = brightness.max()
    if top < _DIMMEST_WHITE or not _has_soft_edge(brightness, top):
        return labels
    peaks = np.unique(labels[brightness == top])
    return (brightness > top / 2) * peaks[0] if len(peaks) == 1 else labels


def _has_soft_edge(brightness: np.ndarray, top: float) -> bool:
    """Several levels between black and the brightest, mostly beside the brightest, none filling an area."""
    between = (brightness > 0) & (brightness < top)
    if not between.any() or brightness.min() != 0 or len(np.unique(brightness[between])) < 3:
        return False
    from scipy.ndimage import maximum_filter, minimum_filter

    plane = (-2, -1)
    flat = minimum_filter(brightness, 3, axes=plane) == maximum_filter(brightness, 3, axes=plane)
    beside = maximum_filter(brightness, 7, axes=plane) == top
    return not flat[between].any() and bool(beside[between].mean() > 0.5)
