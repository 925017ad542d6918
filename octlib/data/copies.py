"""Recognising one picture in two files."""

import numpy as np

from octlib.digest import digest


def fingerprints(pixels: np.ndarray) -> list[str]:
    """A hash of each slice that is the same at any bit depth. A blank slice says nothing, and has none."""
    slices = (image for image in pixels.reshape(-1, *pixels.shape[-2:]) if image.min() < image.max())
    scaled = (
        np.rint(image * np.float32(255 / (float(image.max()) or 1))).astype(np.uint8) for image in slices
    )
    return list(dict.fromkeys(map(digest, scaled)))
