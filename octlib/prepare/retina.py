"""Finding the retina in a B-scan that comes without boundaries.

Both surfaces are best paths across the scan, found by dynamic programming on a coarse copy. Lengths are
in that copy's rows, each of which is about 8 um. The constants were tuned on phantoms and on the real
scans that docs/data.md scores the finder on.
"""

from itertools import pairwise

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d, uniform_filter1d

from octlib.prepare.view import resize

DEPTH_MM = 2
"""What scanners image in depth, and so the height of a scan that was not cropped."""
ROWS = 256
"""The coarse copy's rows in that depth."""
COLUMNS = 96
WHITE = 0.9
"""The share of a scan's range above which a pixel counts as white. JPEG leaves white uneven."""
WHITE_EDGE = 24
"""The fewest white pixels along an edge that are taken for padding."""


def find_boundaries(pixels: np.ndarray, row_mm: float | None = None) -> np.ndarray:
    """The rows of the inner limiting membrane (ILM) and of the pigment epithelium (RPE): (2, columns).

    `row_mm` is the height of a row. If it is None or NaN, the scan is taken to be `DEPTH_MM` deep.
    """
    height, width = pixels.shape
    depth_mm = height * row_mm if row_mm and np.isfinite(row_mm) else DEPTH_MM
    coarse_rows = max(2, round(ROWS * depth_mm / DEPTH_MM))
    scale = height / coarse_rows

    image = cv2.medianBlur(without_padding(pixels), 5)  # the median removes burnt-in lines and letters
    tissue = _tissue(resize(image, (coarse_rows, COLUMNS)))
    ilm = _ilm(tissue)
    rpe = _rpe(tissue, ilm)

    paths = gaussian_filter1d(np.stack([ilm, np.maximum(ilm, rpe) + 1.5]).astype(np.float32), 0.7, axis=1)
    ilm, rpe = cv2.resize(paths, (width, 2)) * scale - 0.5
    return np.stack([_sharpened(image, ilm, scale), rpe])


def without_padding(pixels: np.ndarray) -> np.ndarray:
    """The scan with any white strips and wedges along its edges made black."""
    image = pixels.astype(np.float32)
    black = image.min()
    white = image > black + WHITE * (image.max() - black)
    padding = np.zeros_like(white)
    for turns in range(4):  # each edge comes to the top in turn
        turned = np.rot90(white, turns)
        edge = turned[0]
        may_be_layers = turns % 2 and not (edge[0] or edge[-1])  # they cross a side between its corners
        if edge.sum() >= WHITE_EDGE and not may_be_layers:
            padding |= np.rot90(np.logical_and.accumulate(turned), -turns)
    if padding.any():
        image[cv2.dilate(padding.view(np.uint8), np.ones((5, 5), np.uint8)) > 0] = black
    return image


def _tissue(coarse: np.ndarray) -> np.ndarray:
    """The coarse copy on a scale from 0 for the vitreous to 1 for bright tissue."""
    image = gaussian_filter1d(coarse - coarse.min(), 0.7, axis=1)
    image /= np.percentile(image[:, ::2], 99) or 1
    vitreous = _vitreous(image[:, ::4])
    return (image - vitreous).clip(0) / (1 - vitreous)


def _vitreous(image: np.ndarray) -> float:
    """The brightness of the space above the retina, in an image where bright tissue is 1.

    It is measured there because a noisy vitreous is brighter than the space below the retina, and a cropped
    scan is mostly tissue. Each round takes the median above the first bright band, and lowers what counts as
    bright to just over that, until no dim inner layer is left in the sample.
    """
    bands = uniform_filter1d(image, 7, axis=0, mode="constant")
    rows = np.arange(len(image))[:, None]
    level = 0.0
    bright = 0.7
    for _ in range(3):
        height = (bands > bright).argmax(axis=0) - rows
        padding = (image < 0.02) & (height > 24)  # black that is nearer to the retina is a black vitreous
        space = image[(height > 0) & ~padding]
        if space.size:
            level = min(float(np.median(space)), 0.7)
        bright = level + 0.08 * (1 - level)
    return level


def _ilm(tissue: np.ndarray) -> np.ndarray:
    """The first step from dark to bright. Brightness is capped, so that brighter steps below gain nothing."""
    lit = tissue.clip(0, 0.3) / 0.3
    above = np.cumsum((lit - 0.35).clip(0), axis=0)
    return _best_path(_step(lit, 3) + _step(lit, 12) - 0.06 * above.clip(0, 30), stiffness=0.12)


def _rpe(tissue: np.ndarray, ilm: np.ndarray) -> np.ndarray:
    """A bright band under the dark outer retina or under fluid, with little as bright beneath it."""
    rows = np.arange(len(tissue))[:, None]
    band = uniform_filter1d(tissue, 4, axis=0)
    beneath = _shifted(np.maximum.accumulate(band[::-1], axis=0)[::-1], -9)
    over = _shifted(uniform_filter1d(tissue, 8, axis=0), 12)
    score = (band - 0.5 * over - 0.8 * beneath) / (0.25 + band.clip(0)) - 2 * (rows < ilm + 16)
    return _best_path(score + 0.6 * band, stiffness=0.2)


def _sharpened(image: np.ndarray, edge: np.ndarray, scale: float) -> np.ndarray:
    """Move a coarse edge, which lies at the foot of the rise in brightness, to where the rise is steepest.

    `scale` is the number of the image's rows in a coarse row.
    """
    width = image.shape[1]
    offsets = np.arange(-2, 9, 0.5)[:, None] * scale
    rows = (edge + offsets).astype(np.float32)
    columns = np.tile(np.arange(width, dtype=np.float32), (len(offsets), 1))
    band = cv2.remap(image, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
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
