"""A window around a FAZ and its mask, changed to look as diseased eyes and other devices' scans do."""

from dataclasses import dataclass

import cv2
import numpy as np

from octlib.data.phantoms.noise import blur, clouds
from octlib.ready.faz import WINDOW


@dataclass(frozen=True)
class Looks:
    """The share of windows that get each look. One may be `diseased`, and `noisy` or `sharp` as well.

    If it is both, up to `remnants` of its lost capillaries' signal stays, as artefacts would leave some.
    """

    diseased: float = 0
    noisy: float = 0
    sharp: float = 0
    remnants: float = 0

    def __call__(
        self, image: np.ndarray, mask: np.ndarray, pixel_mm: float, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        carved = image
        if mask.max() > 0.5 and random.random() < self.diseased:
            carved, mask = _diseased(image, mask, pixel_mm, random)
        draw = random.random()
        if draw >= self.noisy + self.sharp:
            return carved, mask
        left = random.uniform(0, self.remnants) if self.remnants else 0
        look = _noisy if draw < self.noisy else _sharp
        return look(carved + left * (image - carved), mask, pixel_mm, random)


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


def _noisy(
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


def _sharp(
    image: np.ndarray, mask: np.ndarray, pixel_mm: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A good scan of a wider field: coarse, with bold capillaries that fade towards the zone."""
    grain = random.uniform(0.008, 0.013) / pixel_mm
    noise = blur(random.standard_normal(mask.shape, np.float32), 0.8 * grain)
    image = blur(image, grain) ** random.uniform(0.6, 1)
    image += random.uniform(0.3, 1.3) * (image - blur(image, 2.5 * grain))
    image /= np.percentile(image[::4, ::4], 99)
    distance = pixel_mm * cv2.distanceTransform((mask < 0.5).view(np.uint8), cv2.DIST_L2, 3)
    image *= 1 - random.uniform(0.1, 0.45) * np.exp(-distance / random.uniform(0.05, 0.25))
    image += noise / noise.std() * random.uniform(0.02, 0.07)
    image = image.clip(0, np.percentile(image[::4, ::4], random.uniform(97, 100)))
    return image, ((blur(mask, 0.035 / pixel_mm) - 0.78) * 7 + 0.5).clip(0, 1)
