"""Training windows for FAZ models."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
import torch
from torch import Tensor

from octlib.data.phantoms.noise import blur
from octlib.data.types import Dataset, Scan
from octlib.prepare.stored import Stored
from octlib.prepare.view import resize, standardise
from octlib.ready.faz import COARSE_MM, FINE_MM, WINDOW, field_for
from octlib.ready.faz_looks import Looks
from octlib.training.examples import Batch

COARSE_SHARE = 0.15


@dataclass(frozen=True)
class FazWindows:
    """A window around each scan's FAZ: a random one, or without `looks` the one that prediction would cut."""

    scans: tuple[Scan, ...]
    looks: Looks | None
    stored: tuple[Stored, ...] = ()

    @classmethod
    def of(cls, data: Dataset, looks: Looks | None) -> Self:
        return cls(tuple(_with_square_pixels(case.read()) for case in data), looks)

    def __len__(self) -> int:
        return len(self.scans)

    def batches(
        self, arrays: Sequence[Tensor], order: Iterable[np.ndarray], random: np.random.Generator
    ) -> Iterator[Batch]:
        for indices in order:
            scans = (self.scans[index] for index in indices)
            cut = [_varied(scan, self.looks, random) if self.looks else _window(scan) for scan in scans]
            images = np.stack([standardise(image) for image, _ in cut])
            targets = np.stack([target for _, target in cut])
            yield Batch(torch.from_numpy(images[:, None]), torch.from_numpy(targets[:, None]))


def _with_square_pixels(scan: Scan) -> Scan:
    """From 0 to 1, and no finer than training needs. An unknown field is guessed as in prediction."""
    mask = scan.labels().astype(np.float32)
    field = field_for(scan, mask.mean())
    pixel_mm = max(0.8 * FINE_MM, (field / mask.shape).min())
    shape = tuple(np.rint(field / pixel_mm).astype(int))
    pixels = resize(scan.pixels, shape) - scan.pixels.min()
    return Scan(pixels / (pixels.max() or 1), (pixel_mm, pixel_mm), resize(mask, shape))


def _window(
    scan: Scan, pixel_mm: float = FINE_MM, angle: float = 0, mirror: int = 1, shift: np.ndarray | int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The image and its mask. Beyond the scan, both are reflected."""
    assert scan.spacing_mm
    zoom = pixel_mm / scan.spacing_mm[0]
    cos = np.cos(angle)
    sin = np.sin(angle)
    matrix = zoom * np.array([[mirror * cos, -sin], [mirror * sin, cos]])
    centre = np.argwhere(scan.labels() >= scan.labels().max() / 2).mean(axis=0)[::-1]
    affine = np.column_stack([matrix, centre - matrix @ (np.full(2, WINDOW / 2) + shift)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    image, mask = (
        cv2.warpAffine(plane, affine, (WINDOW, WINDOW), flags=flags, borderMode=cv2.BORDER_REFLECT)
        for plane in (blur(scan.pixels, 0.3 * zoom), scan.labels())
    )
    return image, mask


def _varied(scan: Scan, looks: Looks, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    coarse = random.random() < COARSE_SHARE
    pixel_mm = COARSE_MM * random.uniform(0.7, 1.5) if coarse else FINE_MM * random.lognormal(0.03, 0.14)
    shift = random.normal(0, 30 if coarse or random.random() < 0.1 else 5, 2)
    image, mask = _window(scan, pixel_mm, random.uniform(0, 2 * np.pi), random.choice([-1, 1]), shift)
    image, mask = looks(image, mask, pixel_mm, random)
    if coarse and random.random() < 0.5:  # a shadow or a black margin, neither of which is a FAZ
        rows, columns = np.indices(mask.shape) - WINDOW / 2
        angle = random.uniform(0, 2 * np.pi)
        softness = random.choice([0.5, 5, 15])
        lit = np.tanh((random.uniform(45, 85) - rows * np.cos(angle) - columns * np.sin(angle)) / softness)
        image = image * (1 + lit.astype(np.float32)) / 2
        mask = mask * (lit > -0.5)
    return image, mask
