"""Whether an image is an angiogram at all."""

import cv2
import numpy as np

from octlib.prepare.view import resize, standardise


def resembles_octa(pixels: np.ndarray) -> bool:
    """Whether fine bright lines cover the image, as vessels do in an angiogram.

    B-scans fail by having texture in one band, photographs by having little, noise by having it perfectly
    evenly, and negatives by having dark lines. It is a coarse screen, not a measure of quality.
    """
    image = standardise(resize(pixels, (128, 128)))
    band = cv2.GaussianBlur(image, (0, 0), 0.7) - cv2.GaussianBlur(image, (0, 0), 2.5)
    calm, busy = np.percentile(band.reshape(8, 16, 8, 16).std(axis=(1, 3)), [25, 90])
    return bool(band.std() > 0.2 and 0.2 * busy < calm < 0.83 * busy and (band * band * band).mean() > 0)
