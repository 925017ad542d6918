"""FAZ models: one U-Net runs coarsely over the whole field to find the FAZ, then finely around it."""

import cv2
import numpy as np
from scipy.special import expit

from octlib.data.types import Scan
from octlib.errors import OctlibError
from octlib.inference.outline import Outline, moments
from octlib.prepare.view import resize, standardise
from octlib.ready.model import OnnxModel

WINDOW = 160
FINE_MM = 0.0115
COARSE_MM = 0.025
"""The side of the fine window in pixels, and the size of a pixel in each pass."""
_COARSEST_MM = 0.031
"""Wide fields are searched a little more coarsely, within what training has shown the network."""
FIELDS_MM = (1.0, 15.0)
_MIRRORS: list[tuple[int, ...]] = [(), (-2,), (-1,), (-2, -1)]
_WHOLLY_UNSURE = np.ones((1, 2))
"""Every eye has a FAZ, so finding none is a failure."""
_STRIDE = 32
_LEAST_MM2 = 0.02
_TYPICAL_FIELD_MM = 4.0
_TYPICAL_AREA_MM2 = 0.33


class FazModel(OnnxModel):
    """En face OCTA images in, masks of one region out."""

    method = "faz"

    def outline(self, scan: Scan) -> Outline:
        """Without a spacing, the window is sized as if the FAZ had a typical area."""
        shape = np.array(scan.pixels.shape)
        if len(shape) != 2:
            raise OctlibError("This is a volume. The FAZ model takes an en face image: export one.")
        field = field_for(scan)
        if scan.calibrated and not FIELDS_MM[0] <= field.min() <= field.max() <= FIELDS_MM[1]:
            raise OctlibError(
                f"Its field would be {field[1]:.3g} x {field[0]:.3g} mm, and the FAZ model takes "
                f"{FIELDS_MM[0]:g} to {FIELDS_MM[1]:g} mm. Check --field-mm or --spacing-mm."
            )
        pixels = scan.pixels.astype(np.float32)
        mask = np.zeros(shape, np.uint8)
        coarse_mm = np.clip(field.max() / WINDOW, COARSE_MM, _COARSEST_MM)
        coarse = self._logits(pixels, field / coarse_mm, mirrors=[()])
        found = _best_region(coarse - min(0, coarse.max() - 2))  # even a faint zone gets a closer look
        field = field_for(scan, found.mean())
        shares = (np.argwhere(found) + 0.5) / found.shape
        side = np.maximum(WINDOW * FINE_MM / field, 1.4 * np.ptp(shares, axis=0)).clip(max=1)
        corner = (shares.mean(axis=0) - side / 2).clip(0, 1 - side)
        (top, left), (bottom, right) = (np.rint(edge * shape).astype(int) for edge in (corner, corner + side))
        window = pixels[top:bottom, left:right]
        if window.size:
            logits = self._logits(window, side * field / FINE_MM, _MIRRORS)
            region = _best_region(resize(logits, window.shape))
            if region.sum() * np.prod(field / shape) >= _LEAST_MM2:
                mask[top:bottom, left:right] = region
                return Outline(mask, moments(expit(logits)[None]) * side.prod())
        return Outline(mask, _WHOLLY_UNSURE)

    def _logits(self, pixels: np.ndarray, sides: np.ndarray, mirrors: list[tuple[int, ...]]) -> np.ndarray:
        """At about that many pixels a side, averaged over the image mirrored along each of those axes."""
        image = standardise(resize(pixels, tuple(_STRIDE * max(2, round(side / _STRIDE)) for side in sides)))
        logits = self.network(np.stack([np.flip(image, axes) for axes in mirrors])[:, None])[:, 0]
        return np.mean([np.flip(plane, axes) for plane, axes in zip(logits, mirrors, strict=True)], axis=0)


def field_for(scan: Scan, share: float = 0) -> np.ndarray:
    """Its height and width in mm. If unknown, those that make a FAZ of that `share` nearly typical."""
    shape = np.array(scan.pixels.shape)
    if scan.spacing_mm and scan.calibrated:
        return shape * np.array(scan.spacing_mm)
    field = shape * (_TYPICAL_FIELD_MM / shape.max())
    return field * np.clip(np.sqrt(_TYPICAL_AREA_MM2 / (share * field.prod())), 0.5, 2) if share else field


def _best_region(logits: np.ndarray) -> np.ndarray:
    """The region with the most evidence, which counts for less towards the image's edge."""
    count, regions, _, centres = cv2.connectedComponentsWithStats((logits > 0).astype(np.uint8))
    if count == 1:
        return regions > 0
    off_centre = np.square(centres / logits.shape[::-1] - 0.5).sum(axis=1)
    evidence = np.bincount(regions.ravel(), logits.clip(0).ravel()) * np.exp(-8 * off_centre)
    return regions == 1 + evidence[1:].argmax()
