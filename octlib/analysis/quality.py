"""What kind of scan an image is. These are coarse screens, not measures of quality."""

from collections import Counter
from typing import Literal

import cv2
import numpy as np

from octlib.data.splits import sample
from octlib.data.types import Dataset, as_volume
from octlib.prepare.retina import without_padding
from octlib.prepare.view import resize, standardise

Kind = Literal["angiogram", "B-scan", "other"]


def middle_slice(pixels: np.ndarray) -> np.ndarray:
    volume = as_volume(pixels)
    return volume[len(volume) // 2]


def kind_of(data: Dataset) -> Kind:
    """What most of a sample of its images, or of its volumes' slices, look like."""
    kinds: Counter[Kind] = Counter()
    for case in sample(data, 9):
        image = middle_slice(case.read().pixels)
        kinds["B-scan" if resembles_b_scan(image) else "angiogram" if resembles_octa(image) else "other"] += 1
    return kinds.most_common(1)[0][0]


def resembles_octa(pixels: np.ndarray) -> bool:
    """Whether fine texture covers the image, with the bright vessels or the dark zone of an angiogram.

    B-scans fail by having layers, and photographs by having little. Noise is perfectly even,
    and a negative has dark vessels. The deep plexus has no large vessels either, and passes by its zone.
    """
    image = standardise(resize(pixels, (128, 128)))
    fine = cv2.GaussianBlur(image, (0, 0), 0.7) - cv2.GaussianBlur(image, (0, 0), 2.5)
    calm, busy = np.percentile(fine.reshape(8, 16, 8, 16).std(axis=(1, 3)), [25, 90])
    has_vessels = calm < 0.83 * busy and (fine * fine * fine).mean() > 0
    has_zone = cv2.blur(image, (9, 9))[32:-32, 32:-32].min() < -1.25
    down, across = np.gradient(cv2.GaussianBlur(image, (0, 0), 1.5))
    has_layers = np.square(down).sum() > 1.25 * np.square(across).sum() and _layering(image) > 0.45
    is_textured = fine.std() > 0.2 and calm > 0.2 * busy
    return bool(is_textured and (has_vessels or has_zone) and not has_layers)


def resembles_b_scan(pixels: np.ndarray) -> bool:
    return _layering(without_padding(pixels)) > 0.5


def _layering(pixels: np.ndarray) -> float:
    """The covariance of columns a sixteenth of the image apart, each pair shifted to its best match."""
    image = cv2.GaussianBlur(standardise(resize(pixels, (96, 96))), (0, 0), 1)
    image -= image.mean(axis=0)
    matches = [
        (image[:, :-6] * np.roll(image[:, 6:], shift, axis=0)).mean(axis=0) for shift in range(-12, 13)
    ]
    return float(np.median(np.max(matches, axis=0)))


def is_upside_down(b_scan: np.ndarray) -> bool:
    """Whether the retina ends sharply below and fades above. Upright, it fades below, into the choroid."""
    image = cv2.GaussianBlur(resize(without_padding(b_scan), (128, 128)), (0, 0), 2.5, sigmaY=1)
    image -= np.percentile(image, 5)
    bright = image > 0.55 * image.max(axis=0)
    first = bright.argmax(axis=0)
    last = len(image) - 1 - bright[::-1].argmax(axis=0)
    beyond = np.arange(3, 14)[:, None]
    above = np.take_along_axis(image, (first - beyond).clip(0), axis=0).mean(axis=0)
    below = np.take_along_axis(image, (last + beyond).clip(max=len(image) - 1), axis=0).mean(axis=0)
    return bool(np.mean(above > below) > 0.7)
