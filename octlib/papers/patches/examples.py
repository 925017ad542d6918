"""Training examples cut from volumes as they are drawn."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor, nn

from octlib.data.survey import survey
from octlib.data.types import Dataset, Scan
from octlib.errors import OctlibError
from octlib.papers.patches.layout import Denoised, Layout, ResizedLabels, starts
from octlib.papers.patches.sliding import SlidingSegmenter
from octlib.prepare.stored import LEVELS_PER_SD, Stored, prepared, prepared_scan
from octlib.training.data import TrainingData
from octlib.training.examples import Batch, labelled_rows


def modes_for(data: Dataset) -> list[str]:
    """Single B-scans have no neighbouring slices."""
    are_volumes = all(len(facts.shape) == 3 for facts in survey(data))
    return ["2D", "2.5D", "3D"] if are_volumes else ["2D"]


def of_vendor(data: Dataset, vendor: str) -> Dataset:
    return data.subset(case for case in data if case.vendor == vendor)


def _pixels_by_class(size: int, classes: int, scan: Scan) -> np.ndarray:
    """(slice, 1 + classes)."""
    labels = prepared_scan(scan, ResizedLabels(size))
    return np.array([np.bincount(row.ravel(), minlength=1 + classes) for row in labels])


@dataclass(frozen=True)
class Patches:
    """Every patch of every listed slice, or in 3D of every listed volume.

    Attributes:
        stored: the volumes' pixels, then their labels.
        slices: rows of a volume's index and a slice's.
        labelled: (volume, class).
        shares: of the listed pixels in each class, background first.
    """

    layout: Layout
    stored: tuple[Stored, ...]
    slices: np.ndarray
    labelled: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, data: Dataset, layout: Layout, fluid_only: bool) -> "Patches":
        count = partial(_pixels_by_class, layout.size, len(data.classes))
        slices = []
        total = np.zeros(1 + len(data.classes))
        for number, stored in enumerate(prepared(data, count)):
            counts = stored.open()
            layout.check(len(counts))
            kept = np.flatnonzero(counts[:, 1:].any(axis=1) | (not fluid_only))
            if layout.mode == "3D":
                slices += [(number, 0)] if len(kept) else []
                total += counts.sum(axis=0) if len(kept) else 0
            else:
                slices += [(number, index) for index in kept.tolist()]
                total += counts[kept].sum(axis=0)
        if not slices:
            raise OctlibError(
                f"A part of '{data.name}' has no slice with fluid. Add scans, or set "
                "fluid_only to false."
            )
        pixels = prepared(data, Denoised(layout.size, layout.denoiser))
        labels = prepared(data, ResizedLabels(layout.size))
        shares = total / total.sum()
        return cls(layout, pixels + labels, np.array(slices), data.labelled(), shares)

    def corners(self) -> list[int]:
        return starts(self.layout.size, self.layout.side, self.layout.overlap)

    def __len__(self) -> int:
        return len(self.slices) * len(self.corners()) ** 2

    def batches(
        self,
        arrays: Sequence[Tensor],
        order: Iterable[np.ndarray],
        random: np.random.Generator,
    ) -> Iterator[Batch]:
        return (self._batch(arrays, indices) for indices in order)

    def _batch(self, arrays: Sequence[Tensor], indices: np.ndarray) -> Batch:
        corners = np.array(self.corners())
        grid = len(self.slices), len(corners), len(corners)
        listed, down, across = np.unravel_index(indices, grid)
        numbers = self.slices[listed, 0]
        pixels = {number: arrays[number] for number in set(numbers)}
        labels = {number: arrays[len(self.labelled) + number] for number in pixels}
        depth = min(map(len, pixels.values()))

        images = []
        masks = []
        places = np.column_stack([self.slices[listed], corners[down], corners[across]])
        for number, index, top, left in places.tolist():
            rows = slice(top, top + self.layout.side)
            columns = slice(left, left + self.layout.side)
            count = len(pixels[number])
            if self.layout.mode == "3D":  # unequal volumes give their middle slices
                index = slice((count - depth) // 2, (count + depth) // 2)
                images.append(pixels[number][index, rows, columns])
            else:
                near = self.layout.neighbours(index, count)
                images += [pixels[number][each, rows, columns] for each in near]
            masks.append(labels[number][index, rows, columns])

        mask = torch.stack(masks)
        classes = range(1, 1 + self.labelled.shape[1])
        return Batch(
            torch.stack(images).unflatten(0, (len(mask), -1)) / LEVELS_PER_SD,
            torch.stack([mask == number for number in classes], dim=1).float(),
            labelled_rows(self.labelled, numbers),
        )


@dataclass(frozen=True)
class PatchData(TrainingData):
    """With `fluid_only`, training leaves out slices (in 3D, volumes) with no fluid."""

    preprocessing: Layout
    fluid_only: bool = False

    @cached_property
    def examples(self) -> tuple[Patches, Patches]:
        """Closing plays no part in training, and validation needs no overlap."""
        layout = replace(self.preprocessing, closing=0)
        train = Patches.of(self.split.train, layout, self.fluid_only)
        held = Patches.of(self.split.validation, replace(layout, overlap=0), False)
        return train, held

    def example_shape(self) -> tuple[int, ...]:
        if self.preprocessing.mode != "3D":
            return self.preprocessing.window_shape()
        deepest = max(facts.shape[0] for facts in survey(self.split.train))
        return self.preprocessing.window_shape(deepest)

    def predictor(self, network: nn.Module) -> SlidingSegmenter:
        return SlidingSegmenter(network, self.preprocessing, self.split.train.classes)

    def class_weights(self, power: float) -> tuple[float, ...]:
        """Each class's share of the training pixels, to the power of minus this."""
        return tuple((np.maximum(self.examples[0].shares, 1e-4) ** -power).tolist())

    def worth(self, slices: float) -> float:
        """How many examples hold as many labelled pixels as that many whole slices."""
        pixels = math.prod(self.example_shape()[1:])
        return slices * self.preprocessing.size**2 / pixels

    def repeats(self) -> float:
        """How many times over a slice's patches hold its pixels."""
        layout = self.preprocessing
        return (len(self.examples[0].corners()) * layout.side / layout.size) ** 2

    def epoch_examples(self, slices: int, budget: float) -> float:
        """The examples that hold `budget` times the pixels of that many slices.

        No `slices` stands for the training set, and no `budget` for all its patches.
        """
        once = self.worth(slices) or len(self.examples[0]) / self.repeats()
        return once * (budget or self.repeats())
