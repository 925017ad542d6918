"""What the fit loop draws batches from."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from octlib.data.types import Dataset
from octlib.prepare.view import Preprocessing


class Batch(NamedTuple):
    """Attributes:
    images: (batch, channel, rows, columns).
    targets: each class's share of each pixel, (batch, class, rows, columns); or class indices, (batch,).
    labelled: in segmentation, whether each class was looked for in each image, (batch, class).
    lengths: where the channels are a volume's slices, how many of them are not padding, (batch,).
    """

    images: Tensor
    targets: Tensor
    labelled: Tensor | None = None
    lengths: Tensor | None = None


class Examples(Protocol):
    """A source of batches. Its attributes and code go into the cache key, so they must fix its content."""

    def __len__(self) -> int: ...

    def batch(self, indices: np.ndarray, device: torch.device) -> Batch: ...


def batch_random() -> np.random.Generator:
    """Random numbers for one batch. They come from torch's, which the fit loop seeds."""
    return np.random.default_rng(int(torch.randint(2**62, ())))


@dataclass(frozen=True)
class Arrays:
    """Examples in memory, laid out as in `Batch`."""

    images: np.ndarray
    targets: np.ndarray
    labelled: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.images)

    def batch(self, indices: np.ndarray, device: torch.device) -> Batch:
        def take(array: np.ndarray) -> Tensor:
            tensor = torch.from_numpy(array[indices]).to(device)
            return tensor.float() if tensor.is_floating_point() else tensor

        return Batch(
            take(self.images), take(self.targets), None if self.labelled is None else take(self.labelled)
        )


def segmentation_examples(data: Dataset, preprocessing: Preprocessing) -> Arrays:
    """Preprocess every scan once, and keep the result in half precision."""
    images = []
    targets = []
    for case in data:
        scan = case.read()
        view = preprocessing(scan)
        images.append(view.image[None].astype(np.float16))
        targets.append(view.coverage(scan.labels(), len(data.classes)).astype(np.float16))
    return Arrays(np.stack(images), np.stack(targets), data.labelled())
