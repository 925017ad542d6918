"""The paper's preprocessing: region of interest, CLAHE, levelling and resizing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from octlib.data.types import Dataset, Scan
from octlib.prepare.retina import find_boundaries
from octlib.prepare.stored import Stored, prepared
from octlib.prepare.view import View

CHOROID_MM = 0.39
CHOROID_SHARE = 0.195
"""Stands in for 0.39 mm where the spacing is unknown: scans are about 2 mm deep."""
LEVEL = 0.65


def boundaries(scan: Scan) -> np.ndarray:
    """The file's ILM and Bruch's membrane, or else our finder's ILM and RPE."""
    given = scan.boundaries
    if given is not None and not np.isnan(given).any():
        return given
    row_mm = scan.spacing_mm[0] if scan.spacing_mm else None
    found = find_boundaries(scan.pixels, row_mm)
    return found if given is None else np.where(np.isnan(given), found, given)


def with_boundaries(data: Dataset) -> Dataset:
    """A copy whose scans come with their boundaries, which are found only once."""
    pairs = zip(data, prepared(data, boundaries), strict=True)
    return data.subset(
        replace(case, read=partial(_bounded, case.read, found)) for case, found in pairs
    )


def _bounded(read: Callable[[], Scan], found: Stored) -> Scan:
    return replace(read(), boundaries=np.array(found.open()))


def bruchs_membrane(rpe: np.ndarray) -> np.ndarray:
    """A parabola along the RPE's underside, since detachments only ever lift it."""
    x = np.linspace(-1, 1, len(rpe))
    kept = np.ones(len(rpe), bool)
    for _ in range(4):
        fit = np.polynomial.Polynomial.fit(x, rpe, 2, w=np.where(kept, 1, 0.2))(x)
        kept = rpe >= fit - 0.004 * len(rpe)
    return fit


def region_of_interest(scan: Scan) -> tuple[np.ndarray, np.ndarray]:
    """The pixels from the ILM to 390 um below Bruch's membrane, and its rows."""
    ilm, rpe = boundaries(scan)
    membrane = bruchs_membrane(rpe)
    rows = np.arange(len(scan.pixels))[:, None]
    axial = scan.spacing_mm[0] if scan.spacing_mm else np.nan
    choroid = CHOROID_MM / axial if np.isfinite(axial) else CHOROID_SHARE * len(rows)
    return (rows >= ilm) & (rows <= membrane + choroid), membrane


def equalise(pixels: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Black outside the region, and CLAHE (8 x 8 tiles, clip limit 1) inside it."""
    inside = cv2.normalize(
        pixels.astype(np.float32),
        np.zeros(pixels.shape, np.float32),
        0,
        255,
        cv2.NORM_MINMAX,
        mask=region.view(np.uint8),
    )
    return cv2.createCLAHE(1.0, (8, 8)).apply(np.rint(inside).astype(np.uint8)) * region


@dataclass(frozen=True)
class LevelledView(View):
    """A levelled scan, and the way back.

    Attributes:
        shear: maps a levelled pixel to its place in the original, as a 2 x 3 matrix.
        region: the pixels of the original that the network is shown.
    """

    shear: np.ndarray
    region: np.ndarray

    def levelled(self, plane: np.ndarray) -> np.ndarray:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            plane.astype(np.float32) * self.region,
            self.shear,
            self.shape[::-1],
            flags=flags,
        )

    def to_network(self, plane: np.ndarray) -> np.ndarray:
        return super().to_network(self.levelled(plane))

    def to_scan(self, plane: np.ndarray, outside: float = 0) -> np.ndarray:
        back = cv2.warpAffine(
            super().to_scan(plane), self.shear, self.shape[::-1], borderValue=(outside,)
        )
        return np.where(self.region, back, np.float32(outside))


@dataclass(frozen=True)
class Flatten:
    """Shear Bruch's membrane level at 65% of the height, and resize to a square.

    The result is standardised by the mean and SD inside the region of interest.
    """

    size: int

    def __call__(self, scan: Scan) -> LevelledView:
        (height, width) = scan.pixels.shape
        (region, membrane) = region_of_interest(scan)
        slope = (membrane[-1] - membrane[0]) / (width - 1)
        shear = np.array([[1, 0, 0], [slope, 1, membrane[0] - LEVEL * height]])
        view = LevelledView(
            np.empty((self.size, self.size)), scan.pixels.shape, shear, region
        )
        pixels = equalise(scan.pixels, region)
        mean, sd = cv2.meanStdDev(pixels, mask=region.view(np.uint8))
        return replace(
            view, image=(view.to_network(pixels) - mean.item()) / (sd.item() or 1)
        )
