"""The ready FAZ model, on ONNX Runtime and without torch.

One U-Net runs twice: coarsely over the whole field to find the FAZ, then finely in a window around it.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from octlib.data.types import Scan
from octlib.errors import OctlibError
from octlib.inference.runtime import OnnxNetwork
from octlib.prepare.view import resize, standardise

WEIGHTS = Path(__file__).with_name("faz.onnx")
WINDOW = 160
FINE_MM = 0.0115
COARSE_MM = 0.025
"""The side of the fine window in pixels, and the size of a pixel in each pass."""
FIELDS_MM = (1.0, 15.0)
_STRIDE = 32
_LEAST_MM2 = 0.02
_TYPICAL_FIELD_MM = 4.0
_TYPICAL_AREA_MM2 = 0.33


class FazModel:
    """En face OCTA images in, masks of one region out. `threads` is for each image; 0 is every core."""

    classes = ("FAZ",)

    def __init__(self, weights: Path = WEIGHTS, threads: int = 0) -> None:
        self.network = OnnxNetwork(weights, threads)

    def masks(self, scans: Iterable[Scan]) -> Iterator[np.ndarray]:
        return map(self.mask, scans)

    def mask(self, scan: Scan) -> np.ndarray:
        """Without a spacing, the window is sized as if the FAZ had a typical area."""
        shape = np.array(scan.pixels.shape)
        if len(shape) != 2:
            raise OctlibError("This is a volume. The FAZ model takes an en face image: export one.")
        field = shape * (np.array(scan.spacing_mm) if scan.calibrated else _TYPICAL_FIELD_MM / shape.max())
        if scan.calibrated and not FIELDS_MM[0] <= field.min() <= field.max() <= FIELDS_MM[1]:
            raise OctlibError(
                f"Its field would be {field[1]:.3g} x {field[0]:.3g} mm, and the FAZ model takes "
                f"{FIELDS_MM[0]:g} to {FIELDS_MM[1]:g} mm. Check --field-mm or --spacing-mm."
            )
        pixels = scan.pixels.astype(np.float32)
        mask = np.zeros(shape, np.uint8)
        found = _best_region(self._logits(pixels, field / COARSE_MM, mirrored=False))
        if not found.any():
            return mask
        if not scan.calibrated:
            field *= np.clip(np.sqrt(_TYPICAL_AREA_MM2 / (found.mean() * field.prod())), 0.5, 2)
        shares = (np.argwhere(found) + 0.5) / found.shape
        side = np.maximum(WINDOW * FINE_MM / field, 1.4 * np.ptp(shares, axis=0)).clip(max=1)
        corner = (shares.mean(axis=0) - side / 2).clip(0, 1 - side)
        (top, left), (bottom, right) = (np.rint(edge * shape).astype(int) for edge in (corner, corner + side))
        window = pixels[top:bottom, left:right]
        if window.size:
            logits = self._logits(window, side * field / FINE_MM, mirrored=True)
            region = _best_region(resize(logits, window.shape))
            mask[top:bottom, left:right] = region * (region.sum() * np.prod(field / shape) >= _LEAST_MM2)
        return mask

    def _logits(self, pixels: np.ndarray, sides: np.ndarray, mirrored: bool) -> np.ndarray:
        """At about that many pixels a side. `mirrored` averages over the image's four mirror images."""
        image = standardise(resize(pixels, tuple(_STRIDE * max(2, round(side / _STRIDE)) for side in sides)))
        axes = [(), (0,), (1,), (0, 1)] if mirrored else [()]
        logits = self.network(np.stack([np.flip(image, axis) for axis in axes])[:, None])[:, 0]
        return np.mean([np.flip(plane, axis) for plane, axis in zip(logits, axes, strict=True)], axis=0)


def _best_region(logits: np.ndarray) -> np.ndarray:
    """The region with the most evidence, which counts for less towards the image's edge."""
    count, regions, _, centres = cv2.connectedComponentsWithStats((logits > 0).astype(np.uint8))
    if count == 1:
        return regions > 0
    off_centre = np.square(centres / logits.shape[::-1] - 0.5).sum(axis=1)
    evidence = np.bincount(regions.ravel(), logits.clip(0).ravel()) * np.exp(-8 * off_centre)
    return regions == 1 + evidence[1:].argmax()
