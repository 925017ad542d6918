"""Training on squares cut around lesions, which spends no time on empty space."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from octlib.papers.swin_unetr.windowed import WindowedSegmenter
from octlib.prepare.stored import Stored
from octlib.training.data import TrainingData
from octlib.training.examples import Batch, Examples, Images, labelled_rows

NEAR_LESION = 0.7
_KEPT = 200  # pixels of each kind in an image that a crop may be centred on


def _candidates(planes: np.ndarray) -> list[np.ndarray]:
    """Pixels that are not black, then pixels of each lesion that the image has."""
    image, *targets = planes
    regions = [image != image.min(), *(target > 0 for target in targets)]
    found = [np.argwhere(region) for region in regions if region.any()]
    random = np.random.default_rng(0)
    return [random.choice(pixels, _KEPT) for pixels in found] or [np.zeros((1, 2))]


@dataclass(frozen=True)
class Crops:
    """A random square of each image, usually around a pixel of a lesion."""

    stored: tuple[Stored, ...]
    labelled: np.ndarray
    side: int
    centres: list[list[np.ndarray]]

    @classmethod
    def of(cls, whole: Images, side: int, copies: int = 1) -> "Crops":
        centres = [_candidates(array.open()) for array in whole.stored]
        labelled = np.tile(whole.labelled, (copies, 1))
        return cls(whole.stored * copies, labelled, side, centres * copies)

    def __len__(self) -> int:
        return len(self.stored)

    def batches(
        self,
        arrays: Sequence[Tensor],
        order: Iterable[np.ndarray],
        random: np.random.Generator,
    ) -> Iterator[Batch]:
        for indices in order:
            cut = [self._cut(arrays[i], self.centres[i], random) for i in indices]
            planes = torch.stack(cut)
            labelled = labelled_rows(self.labelled, indices)
            yield Batch(planes[:, :1], planes[:, 1:], labelled)

    def _cut(
        self, planes: Tensor, centres: list[np.ndarray], random: np.random.Generator
    ) -> Tensor:
        on_lesion = len(centres) > 1 and random.random() < NEAR_LESION
        pixels = centres[random.integers(1, len(centres)) if on_lesion else 0]
        centre = pixels[random.integers(len(pixels))]
        corner = centre - self.side * random.uniform(0.3, 0.7, 2)
        top, left = corner.clip(0, planes.shape[-1] - self.side).astype(int)
        return planes[:, top : top + self.side, left : left + self.side]


@dataclass(frozen=True)
class CropData(TrainingData):
    """Training, validation and test see squares of this `side`; if 0, whole images."""

    side: int = 0

    @cached_property
    def examples(self) -> tuple[Examples, Examples]:
        train = Images.of(self.split.train, self.preprocessing)
        held = Images.of(self.split.validation, self.preprocessing)
        if not self.window:
            return train, held
        copies = round((self.preprocessing.size / self.window) ** 2)
        return Crops.of(train, self.window), Crops.of(held, self.window, copies)

    @property
    def window(self) -> int:
        return self.side if self.side < self.preprocessing.size else 0

    def example_shape(self) -> tuple[int, ...]:
        return (1, self.window, self.window) if self.window else super().example_shape()

    def predictor(self, network: nn.Module) -> WindowedSegmenter:
        classes = self.split.train.classes
        return WindowedSegmenter(network, self.preprocessing, classes, self.window)
