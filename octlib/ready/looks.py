"""Training windows for the ready FAZ model, made to look as other devices and fields would."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from octlib.data.phantoms.noise import blur, clouds
from octlib.data.types import Scan
from octlib.prepare.stored import Stored
from octlib.prepare.view import standardise
from octlib.ready.faz import COARSE_MM, FINE_MM, WINDOW
from octlib.training.examples import Batch

COARSE_SHARE = 0.15
RESTYLED_SHARE = 0.45


@dataclass(frozen=True)
class FazWindows:
    """A window around each scan's FAZ: a random one if `varied`, else the one that prediction would cut."""

    scans: tuple[Scan, ...]
    varied: bool
    stored: tuple[Stored, ...] = ()

    def __len__(self) -> int:
        return len(self.scans)

    def batches(
        self, arrays: Sequence[Tensor], order: Iterable[np.ndarray], random: np.random.Generator
    ) -> Iterator[Batch]:
        for indices in order:
            scans = (self.scans[index] for index in indices)
            cut = [_varied(scan, random) if self.varied else _window(scan) for scan in scans]
            images = np.stack([standardise(image) for image, _ in cut])
            targets = np.stack([target for _, target in cut])
            yield Batch(torch.from_numpy(images[:, None]), torch.from_numpy(targets[:, None]))


def _window(
    scan: Scan, pixel_mm: float = FINE_MM, angle: float = 0, mirror: int = 1, shift: np.ndarray | int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The image and its mask. Beyond the scan, both are reflected."""
    assert scan.spacing_mm
    zoom = pixel_mm / scan.spacing_mm[0]
    cos = np.cos(angle)
    sin = np.sin(angle)
    matrix = zoom * np.array([[mirror * cos, -sin], [mirror * sin, cos]])
    centre = np.argwhere(scan.labels()).mean(axis=0)[::-1]
    affine = np.column_stack([matrix, centre - matrix @ (np.full(2, WINDOW / 2) + shift)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    image, mask = (
        cv2.warpAffine(plane, affine, (WINDOW, WINDOW), flags=flags, borderMode=cv2.BORDER_REFLECT)
        for plane in (blur(scan.pixels, 0.3 * zoom) / 255, scan.labels().astype(np.float32))
    )
    return image, mask


def _varied(scan: Scan, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    coarse = random.random() < COARSE_SHARE
    pixel_mm = COARSE_MM * random.uniform(0.7, 1.5) if coarse else FINE_MM * random.lognormal(0.03, 0.12)
    shift = random.normal(0, 30 if coarse or random.random() < 0.1 else 5, 2)
    image, mask = _window(scan, pixel_mm, random.uniform(0, 2 * np.pi), random.choice([-1, 1]), shift)
    if random.random() < RESTYLED_SHARE:
        image = _restyled(image, mask, pixel_mm, random)
        # On such scans the capillary ring is blurred, and people trace a smoother line along its inside.
        mask = ((blur(mask, 0.035 / pixel_mm) - 0.7) * 7 + 0.5).clip(0, 1)
    if coarse and random.random() < 0.5:  # a shadow or a black margin, neither of which is a FAZ
        rows, columns = np.indices(mask.shape) - WINDOW / 2
        angle = random.uniform(0, 2 * np.pi)
        softness = random.choice([0.5, 5, 15])
        lit = np.tanh((random.uniform(45, 85) - rows * np.cos(angle) - columns * np.sin(angle)) / softness)
        image = image * (1 + lit.astype(np.float32)) / 2
        mask = mask * (lit > -0.5)
    return image, mask


def _restyled(
    image: np.ndarray, mask: np.ndarray, pixel_mm: float, random: np.random.Generator
) -> np.ndarray:
    """Another device: coarser sampling, its own contrast, uneven signal, and a floor of speckle."""
    image = blur(image, random.uniform(0.003, 0.018) / pixel_mm) ** random.uniform(0.6, 1.3)
    image /= np.percentile(image[::4, ::4], 99)
    near = blur(
        cv2.resize(mask, (20, 20), interpolation=cv2.INTER_AREA), random.uniform(0.01, 0.05) / pixel_mm
    )
    pit = 1 - random.uniform(0, 0.75) * cv2.resize(near / (near.max() + 1e-6), mask.shape)
    signal = pit * np.exp(random.uniform(0, 0.25) * clouds(random, mask.shape, (3, 3)))
    cells = round(WINDOW * min(1, pixel_mm / random.uniform(0.012, 0.026)))
    floor = (0.05 + random.exponential(0.3)) * np.exp(0.25 * clouds(random, mask.shape, (4, 4)))
    speckle = clouds(random, mask.shape, (cells, cells))
    image = (image + floor) * signal
    image += speckle * (random.uniform(0, 0.22) * image + random.uniform(0, 0.05))
    return image.clip(0, np.percentile(image[::4, ::4], random.uniform(94, 100)))
