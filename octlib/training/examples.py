"""What the fit loop draws batches from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import torch
from torch import Tensor

from octlib.data.types import Dataset, Scan
from octlib.prepare.stored import Stored, prepared
from octlib.prepare.transfer import moved
from octlib.prepare.view import Preprocessing

_COPIED_BYTES = 2**28


class Batch(NamedTuple):
    """The examples of one step.

    Attributes:
        images: (batch, channel, rows, columns).
        targets: each class's share of each pixel, (batch, class, rows, columns); or class indices, (batch,).
        labelled: whether each class was looked for in each image, (batch, class). None if all were.
        lengths: where the channels are a volume's slices, how many are not padding. It stays on the CPU.
    """

    images: Tensor
    targets: Tensor
    labelled: Tensor | None = None
    lengths: Tensor | None = None

    def inputs(self) -> list[Any]:
        """A network's arguments."""
        return [self.images] if self.lengths is None else [self.images, self.lengths]

    def to(self, device: torch.device) -> "Batch":
        labelled = None if self.labelled is None else moved(self.labelled, device)
        return Batch(moved(self.images, device), moved(self.targets, device), labelled, self.lengths)


class Examples(Protocol):
    """A source of batches. Its attributes and code go into the cache key, so they must fix its content."""

    @property
    def stored(self) -> tuple[Stored, ...]:
        """The prepared arrays, which `batches` gets back as tensors."""

    def __len__(self) -> int: ...

    def batches(
        self, arrays: Sequence[Tensor], order: Iterable[np.ndarray], random: np.random.Generator
    ) -> Iterator[Batch]:
        """One epoch: a batch for each list of indices in `order`."""


@dataclass(frozen=True)
class OnDisk(Sequence):
    """Stored arrays as tensors, each mapped when it is asked for."""

    stored: tuple[Stored, ...]

    def __len__(self) -> int:
        return len(self.stored)

    def __getitem__(self, index: Any) -> Any:
        return torch.from_numpy(self.stored[index].open())


def resident(stored: tuple[Stored, ...], device: torch.device) -> Sequence[Tensor]:
    """The arrays in the device's memory if they take a small part of it, and otherwise mapped from disk."""
    room = torch.cuda.mem_get_info(device)[0] / 5 if device.type == "cuda" else _COPIED_BYTES
    if sum(array.path.stat().st_size for array in stored) > room:
        return OnDisk(stored)
    return [torch.from_numpy(array.open()).to(device, copy=True) for array in stored]


def labelled_rows(labelled: np.ndarray, indices: np.ndarray) -> Tensor | None:
    """A batch's `labelled`, from its data set's."""
    rows = labelled[indices]
    return None if rows.all() else torch.from_numpy(rows)


def _image_and_targets(preprocessing: Preprocessing, classes: int, scan: Scan) -> np.ndarray:
    view = preprocessing(scan)
    return np.concatenate([view.image[None], view.coverage(scan.labels(), classes)], dtype=np.float16)


@dataclass(frozen=True)
class Images:
    """Whole images. Each stored array is an image, followed by each class's share of its pixels."""

    stored: tuple[Stored, ...]
    labelled: np.ndarray

    @classmethod
    def of(cls, data: Dataset, preprocessing: Preprocessing) -> Self:
        return cls(
            prepared(data, partial(_image_and_targets, preprocessing, len(data.classes))), data.labelled()
        )

    def __len__(self) -> int:
        return len(self.stored)

    def batches(
        self, arrays: Sequence[Tensor], order: Iterable[np.ndarray], random: np.random.Generator
    ) -> Iterator[Batch]:
        for indices in order:
            planes = torch.stack([arrays[index] for index in indices])
            yield Batch(planes[:, :1], planes[:, 1:], labelled_rows(self.labelled, indices))
