"""How clear an OCTA image is, judged without its mask."""

import cv2
import numpy as np


def clarity(pixels: np.ndarray) -> float:
    """Vessel contrast over noise, on the image at 256 x 256.

    Contrast is the SD of a band-pass (Gaussians of 1 and 3 pixels) with each row's
    mean taken out, so that scan lines earn nothing. Noise is the SD of the darkest 2%
    of the image, where there is no flow.
    """
    image = cv2.resize(
        pixels.astype(np.float32), (256, 256), interpolation=cv2.INTER_AREA
    )
    fine, coarse, broad = (cv2.GaussianBlur(image, (0, 0), sd) for sd in (1, 3, 6))
    band = fine - coarse
    contrast = (band - band.mean(axis=1, keepdims=True)).std()
    noise = image[broad <= np.quantile(broad, 0.02)].std()
    return float(contrast / max(noise, 0.01 * contrast)) if contrast else 0.0
