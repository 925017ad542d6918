"""Training windows for FAZ models, made to look as diseased eyes and other devices' scans would."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
import torch
from torch import Tensor

from octlib.data.phantoms.noise import blur, clouds
from octlib.data.types import Dataset, Scan
from octlib.prepare.stored import Stored
from octlib.prepare.view import resize, standardise
from octlib.ready.faz import COARSE_MM, FINE_MM, WINDOW, field_for
from octlib.training.examples import Batch

COARSE_SHARE = 0.15
DISEASED_SHARE = 0.35
RESTYLED_SHARE = 0.55


@dataclass(frozen=True)
class FazWindows:
    """A window around each scan's FAZ: a random one if `varied`, else the one that prediction would cut."""

    scans: tuple[Scan, ...]
    varied: bool
    restyled: bool
    stored: tuple[Stored, ...] = ()

    @classmethod
    def of(cls, data: Dataset, varied: bool, restyled: bool) -> Self:
        return cls(tuple(_with_square_pixels(case.read()) for case in data), varied, restyled)

    def __len__(self) -> int:
        return len(self.scans)

    def batches(
        self, arrays: Sequence[Tensor], order: Iterable[np.ndarray], random: np.random.Generator
    ) -> Iterator[Batch]:
        for indices in order:
            scans = (self.scans[index] for index in indices)
            cut = [_varied(scan, self.restyled, random) if self.varied else _window(scan) for scan in scans]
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


def _varied(scan: Scan, restyled: bool, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    coarse = random.random() < COARSE_SHARE
    pixel_mm = COARSE_MM * random.uniform(0.7, 1.5) if coarse else FINE_MM * random.lognormal(0.03, 0.14)
    shift = random.normal(0, 30 if coarse or random.random() < 0.1 else 5, 2)
    image, mask = _window(scan, pixel_mm, random.uniform(0, 2 * np.pi), random.choice([-1, 1]), shift)
    if restyled and mask.max() > 0.5 and random.random() < DISEASED_SHARE:
        image, mask = _diseased(image, mask, pixel_mm, random)
    if restyled and random.random() < RESTYLED_SHARE:
        image, mask = _restyled(image, mask, pixel_mm, random)
    if coarse and random.random() < 0.5:  # a shadow or a black margin, neither of which is a FAZ
        rows, columns = np.indices(mask.shape) - WINDOW / 2
        angle = random.uniform(0, 2 * np.pi)
        softness = random.choice([0.5, 5, 15])
        lit = np.tanh((random.uniform(45, 85) - rows * np.cos(angle) - columns * np.sin(angle)) / softness)
        image = image * (1 + lit.astype(np.float32)) / 2
        mask = mask * (lit > -0.5)
    return image, mask


def _diseased(
    image: np.ndarray, mask: np.ndarray, pixel_mm: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Capillaries drop out: at the rim, which gives the zone lobes, and in patches apart from it."""
    inside = mask > 0.5
    distance = pixel_mm * cv2.distanceTransform((~inside).view(np.uint8), cv2.DIST_L2, 3)

    def patches(size_mm: float) -> np.ndarray:
        cells = round(WINDOW * pixel_mm / size_mm)
        return clouds(random, mask.shape, (cells, cells))

    reach = random.uniform(0, 0.17) + random.uniform(0.03, 0.2) * patches(0.4) + 0.035 * patches(0.13)
    smooth = blur(image, 0.012 / pixel_mm)
    capillary = smooth < np.percentile(smooth[::4, ::4], random.uniform(85, 100))  # larger vessels survive
    joined = cv2.morphologyEx(
        ((distance < reach) & capillary).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))
    )
    _, regions = cv2.connectedComponents(np.maximum(joined, inside), connectivity=4)
    zone = regions == regions[inside][0]
    beyond = pixel_mm * cv2.distanceTransform((~zone).view(np.uint8), cv2.DIST_L2, 3)
    apart = (patches(0.2) > random.uniform(0.5, 2)) & (beyond > 0.06) & capillary
    lost = blur((zone & ~inside) | apart, 0.008 / pixel_mm)
    grain = blur(random.standard_normal(mask.shape, np.float32), 0.007 / pixel_mm)
    dark, usual = np.percentile(image[inside], [16, 50])
    empty = (usual + (usual - dark) * grain / grain.std()).clip(0)
    return (image + lost * (empty - image)).clip(0), np.maximum(mask, blur(zone, 0.5))


def _restyled(
    image: np.ndarray, mask: np.ndarray, pixel_mm: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Another device: coarser sampling, its own contrast, uneven signal, and a floor of speckle.

    On such scans people trace a smoother line. They follow the edge of the dark where the zone is clear,
    which lies inside the ring of capillaries, and the nearest vessels where it is faint.
    """
    faint = random.random() ** 1.3
    image = blur(image, random.uniform(0.005, 0.016) / pixel_mm) ** random.uniform(0.6, 1.3)
    image /= np.percentile(image[::4, ::4], 99)
    if random.random() < faint:  # only the larger vessels stand out from the noise
        image = image * (0.4 + 0.6 * blur(image, 0.012 / pixel_mm) ** 2)
    small = cv2.resize(mask, (20, 20), interpolation=cv2.INTER_AREA)
    near = blur(small, random.uniform(0.01, 0.05) / pixel_mm)
    depth = random.uniform(0, 0.5) + 0.35 - 0.6 * faint
    pit = 1 - depth * cv2.resize(near / (near.max() + 1e-6), mask.shape)
    signal = pit * np.exp(random.uniform(0, 0.25) * clouds(random, mask.shape, (3, 3)))
    cells = round(WINDOW * min(1, pixel_mm / random.uniform(0.012, 0.026)))
    floor = (0.03 + faint * random.uniform(0.2, 0.9)) * np.exp(0.25 * clouds(random, mask.shape, (4, 4)))
    speckle = clouds(random, mask.shape, (cells, cells))
    image = (image + floor) * signal
    image += speckle * (random.uniform(0.03, 0.22) * image + random.uniform(0, 0.05))
    image = image.clip(
        random.uniform(0, 0.5) * image.mean() * (1 - faint),
        np.percentile(image[::4, ::4], random.uniform(94, 100)),
    )
    edge = 0.86 - 0.36 * faint
    return image, ((blur(mask, 0.035 / pixel_mm) - edge) * 7 + 0.5).clip(0, 1)
