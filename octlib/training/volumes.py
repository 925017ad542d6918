"""Training examples cut on the fly from volumes on disk."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from octlib.data.types import Dataset
from octlib.errors import OctlibError
from octlib.prepare.layout import Layout, starts
from octlib.prepare.stored import Stored, scaled
from octlib.training.examples import Arrays, Batch
from octlib.training.task import Task


@dataclass(frozen=True)
class Patches:
    """Every window of every listed slice, or in 3D of every listed volume.

    Attributes:
        slices: rows of a volume's index and a slice's.
        labelled: (volume, class).
    """

    layout: Layout
    volumes: tuple[tuple[Stored, Stored], ...]
    slices: np.ndarray
    labelled: np.ndarray

    @classmethod
    def of(cls, data: Dataset, layout: Layout, fluid_only: bool) -> "Patches":
        volumes = tuple((layout.pixels(scan), layout.labels(scan)) for scan in (case.read() for case in data))
        slices = []
        for number, (_, labels) in enumerate(volumes):
            kept = np.flatnonzero(labels.open().any(axis=(1, 2)) | (not fluid_only))
            slices += [(number, index) for index in (kept[:1] if layout.mode == "3D" else kept)]
        if not slices:
            raise OctlibError(
                f"A part of '{data.name}' has no slice with fluid. Add scans, or set fluid_only to false."
            )
        return cls(layout, volumes, np.array(slices), data.labelled())

    def corners(self) -> list[int]:
        return starts(self.layout.size, self.layout.side, self.layout.overlap)

    def __len__(self) -> int:
        return len(self.slices) * len(self.corners()) ** 2

    def batch(self, indices: np.ndarray, device: torch.device) -> Batch:
        layout = self.layout
        corners = self.corners()
        listed, tops, lefts = np.unravel_index(indices, (len(self.slices), len(corners), len(corners)))
        numbers = self.slices[listed, 0]
        opened = {number: [stored.open() for stored in self.volumes[number]] for number in set(numbers)}
        depth = min(len(labels) for _, labels in opened.values())
        images = []
        masks = []
        for (number, index), top, left in zip(self.slices[listed], tops, lefts, strict=True):
            rows, columns = (slice(corners[n], corners[n] + layout.side) for n in (top, left))
            pixels, labels = (np.asarray(array)[:, rows, columns] for array in opened[number])
            if layout.mode == "3D":  # volumes of different depths share a batch by their middle slices
                middle = slice((len(labels) - depth) // 2, (len(labels) + depth) // 2)
                images.append(pixels[None, middle])
                masks.append(labels[middle])
            else:
                images.append(layout.slab(pixels, index))
                masks.append(labels[index])
        targets = np.stack([np.stack(masks) == k + 1 for k in range(self.labelled.shape[1])], axis=1)
        arrays = Arrays(scaled(np.stack(images)), targets.astype(np.float32), self.labelled[numbers])
        return arrays.batch(np.arange(len(indices)), device)

    def class_shares(self) -> np.ndarray:
        """The share of the listed pixels in each class, background first."""
        counts = np.zeros(1 + self.labelled.shape[1])
        for number in np.unique(self.slices[:, 0]):
            listed = slice(None) if self.layout.mode == "3D" else self.slices[self.slices[:, 0] == number, 1]
            labels = self.volumes[number][1].open()[listed]
            counts += np.bincount(labels.ravel(), minlength=len(counts))[: len(counts)]
        return counts / counts.sum()


@dataclass(frozen=True)
class VolumeTask(Task):
    """With `fluid_only`, training leaves out slices (in 3D, volumes) that hold no fluid."""

    preprocessing: Layout
    fluid_only: bool = False

    @cached_property
    def examples(self) -> tuple[Patches, Patches]:
        """Closing plays no part in training, and validation needs no overlap."""
        layout = replace(self.preprocessing, closing=0)
        held = Patches.of(self.split.validation, replace(layout, overlap=0), fluid_only=False)
        return Patches.of(self.split.train, layout, self.fluid_only), held

    def example_shape(self) -> tuple[int, ...]:
        layout = self.preprocessing
        if layout.mode != "3D":
            return layout.window_shape()
        return layout.window_shape(max(len(labels.open()) for _, labels in self.examples[0].volumes))

    def example_pixels(self) -> int:
        """The pixels that an example has labels for."""
        return math.prod(self.example_shape()[1:])
