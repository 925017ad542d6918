"""Training windows for lesion models, made to look as other devices' scans would."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import cv2
import numpy as np
import torch
from torch import Tensor

from octlib.data.phantoms.noise import blur, clouds
from octlib.data.types import Dataset, Scan
from octlib.prepare.stored import Stored, prepared
from octlib.prepare.view import View
from octlib.training.examples import Batch, labelled_rows

SHAPE = (160, 128)
ON_A_LESION = 0.55
RESTYLED_SHARE = 0.5


def _image_and_targets(view_of: Callable[[Scan], View], classes: int, scan: Scan) -> np.ndarray:
    view = view_of(scan)
    return np.dstack([view.image, *view.coverage(scan.labels(), classes)]).astype(np.float16)


@dataclass(frozen=True)
class LesionWindows:
    """A window of each scan: a random one if `varied`, else its middle.

    Each stored array is (rows, columns, 1 + classes): an image, and each class's share of its pixels.
    """

    stored: tuple[Stored, ...]
    labelled: np.ndarray
    varied: bool

    @classmethod
    def of(cls, data: Dataset, view_of: Callable[[Scan], View], varied: bool) -> Self:
        arrays = prepared(data, partial(_image_and_targets, view_of, len(data.classes)))
        return cls(arrays, data.labelled(), varied)

    def __len__(self) -> int:
        return len(self.stored)

    def batches(
        self, arrays: Sequence[Tensor], order: Iterable[np.ndarray], random: np.random.Generator
    ) -> Iterator[Batch]:
        for indices in order:
            scans = (arrays[index].float().cpu().numpy() for index in indices)
            windows = np.stack([_varied(scan, random) if self.varied else _middle(scan) for scan in scans])
            planes = torch.from_numpy(windows).permute(0, 3, 1, 2).contiguous()
            yield Batch(planes[:, :1], planes[:, 1:], labelled_rows(self.labelled, indices))


def _sampled(planes: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Beyond its sides the scan is reflected. Above and below, its first and last rows go on."""
    rows = rows.clip(0, len(planes) - 1).astype(np.float32)
    return cv2.remap(
        planes, columns.astype(np.float32), rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
    )


def _middle(planes: np.ndarray) -> np.ndarray:
    """Twice as high and four times as wide as a training window."""
    shape = 2 * SHAPE[0], 4 * SHAPE[1]
    rows, columns = np.indices(shape) + (np.subtract(planes.shape[:2], shape) // 2)[:, None, None]
    return _sampled(planes, rows, columns)


def _centre(planes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Near a pixel of one of the scan's classes, or else of bright tissue."""
    coarse = planes[::2, ::2]
    present = np.flatnonzero(coarse[..., 1:].max(axis=(0, 1)) > 0.5)
    if present.size and random.random() < ON_A_LESION:
        places = np.argwhere(coarse[..., 1 + random.choice(present)] > 0.5)
    else:
        places = np.argwhere(coarse[..., 0] >= np.median(coarse[..., 0]))
    return 2 * places[random.integers(len(places))] + random.uniform(-0.35, 0.35, 2) * SHAPE


def _varied(planes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Zoomed, mirrored, tilted and bent. Columns stay upright, as light and its shadows do."""
    zoom = random.lognormal([0, -0.05], [0.13, 0.2])
    room = np.maximum(0, planes.shape[:2] - SHAPE * zoom) / 2
    middle = np.divide(planes.shape[:2], 2)
    row, column = _centre(planes, random).clip(middle - room, middle + room)
    down, across = np.indices(SHAPE) - np.divide(SHAPE, 2)[:, None, None]
    bend = random.normal(0, 0.12) * across + random.normal(0, 6e-4) * across**2
    window = _sampled(planes, row + zoom[0] * down + bend, column + random.choice([-1, 1]) * zoom[1] * across)
    image = ((window[..., 0] + 1) / 4).clip(0) ** random.lognormal(0, 0.2)
    if random.random() < RESTYLED_SHARE:
        image = _restyled(image, random)
    window[..., 0] = 4 * (image * random.lognormal(0, 0.12) + random.normal(0.01, 0.025)) - 1
    return window


def _restyled(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Another device: its own sharpness, fall of signal with depth, shadows and speckle."""
    image = blur(image, random.uniform(0.2, 1))
    signal = random.uniform(0, 0.2) * clouds(random, SHAPE, (4, 2))
    signal += random.uniform(0, 0.12) * clouds(random, SHAPE, (0, 8))
    image = image * np.exp(signal)
    speckle = blur(
        random.standard_normal(SHAPE, np.float32), random.uniform(0.3, 0.7), random.uniform(0.3, 1)
    )
    return image + speckle / speckle.std() * (random.uniform(0, 0.22) * image + random.uniform(0, 0.05))
