"""How clear an OCTA image is, judged without its mask."""

import cv2
import numpy as np

from octlib.prepare.view import resize, standardise


def clarity(pixels: np.ndarray) -> float:
    """Vessel contrast over noise, on the image at 256 x 256.

    Contrast is the SD of a band-pass (Gaussians of 1 and 3 pixels) with each row's mean taken out, so
    that scan lines earn nothing. Noise is the SD of the darkest 2% of the image, where there is no flow.
    """
    image = cv2.resize(pixels.astype(np.float32), (256, 256), interpolation=cv2.INTER_AREA)
    fine, coarse, broad = (cv2.GaussianBlur(image, (0, 0), sigma) for sigma in (1, 3, 6))
    band = fine - coarse
    contrast = (band - band.mean(axis=1, keepdims=True)).std()
    noise = image[broad <= np.quantile(broad, 0.02)].std()
    return float(contrast / max(noise, 0.01 * contrast)) if contrast else 0.0


def resembles_octa(pixels: np.ndarray) -> bool:
    """Whether fine bright lines cover the image, as vessels do in an angiogram.

    B-scans fail by having texture in one band, photographs by having little, noise by having it perfectly
    evenly, and negatives by having dark lines. It is a coarse screen, not a measure of quality.
    """
    image = standardise(resize(pixels, (128, 128)))
    band = cv2.GaussianBlur(image, (0, 0), 0.7) - cv2.GaussianBlur(image, (0, 0), 2.5)
    calm, busy = np.percentile(band.reshape(8, 16, 8, 16).std(axis=(1, 3)), [25, 90])
    return bool(band.std() > 0.2 and 0.2 * busy < calm < 0.83 * busy and (band * band * band).mean() > 0)
