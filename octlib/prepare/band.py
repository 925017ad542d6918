"""The rows of a B-scan that hold the retina, at one scale whichever device took it."""

from dataclasses import dataclass

import cv2
import numpy as np

from octlib.data.types import Scan
from octlib.prepare.retina import DEPTH_MM, find_boundaries, without_padding
from octlib.prepare.view import View, resize

PIXEL_MM = (0.0039, 0.0115)
"""The height and width of a pixel, as the network sees it."""
_ABOVE_MM = 0.08
_BELOW_MM = 0.22
_MARGIN_MM = 0.03
_RETINA_MM = 0.27
"""The thickness of the thinner parts of a retina, from the ILM to the RPE, with or without disease."""
_UNKNOWN_COLUMNS = (512, 768)
_MOST_PIXELS = (768, 1536)
_STRIDE = 16


@dataclass(frozen=True)
class Band(View):
    """A view of some of a scan's `rows`. `boundaries` are the ILM and the RPE, in rows `row_mm` high."""

    rows: slice
    boundaries: np.ndarray
    row_mm: float

    def to_network(self, plane: np.ndarray) -> np.ndarray:
        return super().to_network(plane[self.rows])

    def to_scan(self, plane: np.ndarray, outside: float = 0) -> np.ndarray:
        whole = np.full(self.shape, outside, np.float32)
        whole[self.rows] = resize(plane, whole[self.rows].shape)
        return whole

    def confined(self, mask: np.ndarray) -> np.ndarray:
        """Less all that is above the ILM, and the regions that do not reach into the retina."""
        ilm, rpe = self.boundaries
        rows = np.arange(len(mask))[:, None]
        mask = mask * (rows >= ilm)
        retina = (rows > ilm + _MARGIN_MM / self.row_mm) & (rows < rpe + _MARGIN_MM / self.row_mm)
        for number in np.flatnonzero(np.bincount(mask.ravel())[1:]) + 1:
            count, regions = cv2.connectedComponents((mask == number).view(np.uint8))
            stray = np.bincount(regions[retina], minlength=count) == 0
            mask[stray[regions] & (regions > 0)] = 0
        return mask


def band(scan: Scan) -> Band:
    """A scan of unknown width keeps its columns, if it has 512 to 768."""
    height, width = scan.pixels.shape
    row_mm, column_mm = scan.spacing_mm or (np.nan, np.nan)
    row_mm, boundaries = _retina(scan.pixels, row_mm)
    top = int(np.clip(boundaries[0].min() - _ABOVE_MM / row_mm, 0, height - 1))
    bottom = int(np.clip(boundaries[1].max() + _BELOW_MM / row_mm, top + 1, height))
    columns = width * column_mm / PIXEL_MM[1] if np.isfinite(column_mm) else np.clip(width, *_UNKNOWN_COLUMNS)
    image = _network_input(
        without_padding(scan.pixels)[top:bottom], (bottom - top) * row_mm / PIXEL_MM[0], columns
    )
    return Band(image, scan.pixels.shape, slice(top, bottom), boundaries, row_mm)


def whole(scan: Scan) -> View:
    """For an image that is no B-scan: all of it, with its longer side at 512 pixels."""
    rows, columns = np.multiply(scan.pixels.shape, _UNKNOWN_COLUMNS[0] / max(scan.pixels.shape))
    return View(_network_input(scan.pixels, rows, columns), scan.pixels.shape)


def _retina(pixels: np.ndarray, row_mm: float) -> tuple[float, np.ndarray]:
    """The height of a row, guessed if it is NaN, and the rows of the ILM and the RPE.

    A scan is taken to be `DEPTH_MM` deep. One whose retina would then be twice too thick has been cropped.
    """
    if np.isfinite(row_mm):
        return row_mm, find_boundaries(pixels, row_mm)
    row_mm = DEPTH_MM / len(pixels)
    ilm, rpe = boundaries = find_boundaries(pixels, row_mm)
    thin = float(np.percentile(rpe - ilm, 20))
    if thin * row_mm > 1.8 * _RETINA_MM:
        return _retina(pixels, _RETINA_MM / thin)
    return row_mm, boundaries


def _network_input(pixels: np.ndarray, rows: float, columns: float) -> np.ndarray:
    """About that large, and on a scale from -1 for the vitreous to 3 for the brightest tissue."""
    sides = np.minimum([rows, columns], _MOST_PIXELS)
    image = resize(pixels, tuple(_STRIDE * max(2, round(side / _STRIDE)) for side in sides))
    dark, bright = np.percentile(image[::2, ::4], [10, 99.5])
    return ((image - dark) * (4 / ((bright - dark) or 1)) - 1).astype(np.float32)
