"""What a volume of B-scans gives besides its totals: its retina's thickness, and an en face map."""

import cv2
import numpy as np
from PIL import ImageColor

from octlib.analysis.thickness import bruchs_membrane, sector_means
from octlib.apply.rows import Rows
from octlib.data.types import Scan
from octlib.prepare.retina import find_boundaries
from octlib.viz.outlines import HEIGHT
from octlib.viz.palette import colour

_LIFTING = ("ped", "drusen", "shrm")
"""Classes under which the RPE is lifted, or cannot be told from the lesion."""


def layers(scan: Scan, classes: tuple[str, ...], found: np.ndarray | None = None) -> np.ndarray:
    """The rows of the ILM and of Bruch's membrane in a volume with a mask and a row's height.

    Both they and `found`, the ILM and the RPE if a model has looked for them, are (2, slices, columns).
    """
    assert scan.spacing_mm
    row_mm = scan.spacing_mm[1]
    if found is None:
        found = np.stack([find_boundaries(image, row_mm) for image in scan.pixels], axis=1)
    lifting = [number for number, name in enumerate(classes, start=1) if name.lower() in _LIFTING]
    pairs = zip(found[1], scan.labels(), strict=True)
    return np.stack([found[0], [bruchs_membrane(rpe, np.isin(mask, lifting), row_mm) for rpe, mask in pairs]])


def thickness_rows(scan: Scan, classes: tuple[str, ...], found: np.ndarray | None) -> Rows:
    """There are none without the height of a row."""
    between, row_mm, along = scan.spacing_mm or (np.nan,) * 3
    if not np.isfinite(row_mm):
        return []
    ilm, bruchs = layers(scan, classes, found)
    means = sector_means(1000 * row_mm * (bruchs - ilm), (between, along))
    return [{"sector": name, "thickness_um": mean} for name, mean in means.items()]


def en_face_map(scan: Scan, classes: tuple[str, ...]) -> np.ndarray:
    """The volume from the front, first slice on top. Each A-scan has the colour of its thickest lesion.

    Grey is its mean brightness. The colour is stronger where the lesion is thicker.
    """
    grey = scan.pixels.mean(axis=1)
    grey = 170 * (grey - grey.min()) / (np.ptp(grey) or 1)
    heights = np.stack([(scan.labels() == number).sum(axis=1) for number in range(1, len(classes) + 1)])
    paint = np.array([ImageColor.getrgb(colour(name)) for name in classes])[heights.argmax(axis=0)]
    thickest = heights.max(axis=0)[..., None]
    strength = (thickest > 0) * (0.45 + 0.55 * thickest / (thickest.max() or 1))
    rgb = (grey[..., None] * (1 - strength) + paint * strength).astype(np.uint8)
    field = np.multiply(scan.pixels.shape, scan.spacing_mm or np.nan)
    aspect = np.clip(np.nan_to_num(field[2] / field[0], nan=1), 0.1, 10)
    return cv2.resize(rgb, (round(HEIGHT * aspect), HEIGHT), interpolation=cv2.INTER_NEAREST_EXACT)
