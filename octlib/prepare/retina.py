"""Finding the retina in a B-scan that comes without boundaries.

Both surfaces are best paths across the scan, found by dynamic programming on a coarse copy. Lengths are
in that copy's rows, of which there are 256 to a scan's depth of about 2 mm.
"""

from itertools import pairwise

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d, uniform_filter1d

from octlib.prepare.view import resize

ROWS = 256
COLUMNS = 96


def find_boundaries(pixels: np.ndarray) -> np.ndarray:
    """The rows of the inner limiting membrane (ILM) and of the pigment epithelium (RPE): (2, columns)."""
    image = cv2.medianBlur(without_padding(pixels), 5)  # the median removes burnt-in lines and letters
    tissue = _tissue(image)
    rows = np.arange(ROWS)[:, None]

    # The ILM is the first step from dark to bright: saturate, so that brighter steps below gain nothing.
    lit = tissue.clip(0, 0.3) / 0.3
    above = np.cumsum((lit - 0.35).clip(0), axis=0)
    ilm = _best_path(_step(lit, 3) + _step(lit, 12) - 0.06 * above.clip(0, 30), stiffness=0.06)

    # The RPE is a bright band under the dark outer retina or under fluid, with little as bright beneath it.
    band = uniform_filter1d(tissue, 4, axis=0)
    beneath = _shifted(np.maximum.accumulate(band[::-1], axis=0)[::-1], -9)
    over = _shifted(uniform_filter1d(tissue, 8, axis=0), 12)
    score = (band - 0.5 * over - 0.8 * beneath) / (0.25 + band.clip(0)) - 2 * (rows < ilm + 16)
    rpe = _best_path(score + 0.6 * band, stiffness=0.2)

    paths = gaussian_filter1d(np.stack([ilm, np.maximum(ilm, rpe) + 1.5]).astype(np.float32), 0.7, axis=1)
    ilm, rpe = cv2.resize(paths, (pixels.shape[1], 2)) * pixels.shape[0] / ROWS - 0.5
    return np.stack([_sharpened(image, ilm), rpe])


def without_padding(pixels: np.ndarray) -> np.ndarray:
    """The scan with any white padding along its top and bottom made black."""
    image = pixels.astype(np.float32)
    if image[[0, -1]].max() < image.max():
        return image
    white = cv2.morphologyEx(
        (image == image.max()).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 9), np.uint8)
    )
    regions = cv2.connectedComponents(white)[1]
    padding = np.isin(regions, np.setdiff1d(regions[[0, -1]], 0))
    image[cv2.dilate(padding.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0] = image.min()
    return image


def _tissue(image: np.ndarray) -> np.ndarray:
    """The coarse copy: 0 for empty space and 1 for bright tissue."""
    coarse = resize(image, (ROWS, COLUMNS))
    scanned = coarse[coarse > coarse.min()]  # black padding is darker than empty space
    floor, bright = np.percentile(scanned, [35, 99]) if scanned.size else (0, 1)
    return gaussian_filter1d((coarse - floor).clip(0) / (bright - floor or 1), 0.7, axis=1)


def _sharpened(image: np.ndarray, edge: np.ndarray) -> np.ndarray:
    """Move a coarse edge, which lies at the foot of the rise in brightness, to where the rise is steepest."""
    height, width = image.shape
    offsets = np.arange(-2, 9, 0.5)[:, None] * height / ROWS
    rows, columns = np.broadcast_arrays(
        (edge + offsets).astype(np.float32), np.arange(width, dtype=np.float32)
    )
    band = cv2.remap(
        image, np.ascontiguousarray(columns), rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    rise = np.gradient(gaussian_filter(band, (1, width / 150)), axis=0)
    return edge + gaussian_filter1d(offsets[rise.argmax(axis=0), 0], width / 150)


def _shifted(image: np.ndarray, rows: int) -> np.ndarray:
    """At each pixel, the value `rows` above it."""
    return image[(np.arange(len(image)) - rows).clip(0, len(image) - 1)]


def _step(image: np.ndarray, reach: int) -> np.ndarray:
    """At each pixel's upper edge, the mean of the `reach` rows below minus that of those above."""
    total = np.cumsum(np.pad(image, ((reach + 1, reach), (0, 0))), axis=0)
    return (total[2 * reach : -1] - 2 * total[reach : -reach - 1] + total[: -2 * reach - 1]) / reach


def _best_path(score: np.ndarray, stiffness: float) -> np.ndarray:
    """The row in each column that maximises the summed score, less `stiffness` for each row climbed."""
    ramp = stiffness * np.arange(len(score))
    totals = score.T.astype(float)
    for before, total in pairwise(totals):
        down = np.maximum.accumulate(before + ramp) - ramp
        total += np.maximum(down, np.maximum.accumulate((before - ramp)[::-1])[::-1] + ramp)
    path = [totals[-1].argmax()]
    for total in totals[-2::-1]:
        path.append((total - np.abs(ramp - ramp[path[-1]])).argmax())
    return np.array(path[::-1])
