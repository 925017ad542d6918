"""Training examples for volume classifiers: a few slices of each volume."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from octlib.data.types import Dataset
from octlib.papers.vlfat.classifier import Classifier
from octlib.papers.vlfat.slices import SliceStack, draw_slices
from octlib.prepare.stored import LEVELS_PER_SD, Stored, prepared
from octlib.prepare.transfer import moved
from octlib.training.data import TrainingData
from octlib.training.examples import Batch

Redraw = Literal["step", "epoch", "never"]


@dataclass(frozen=True)
class Volumes:
    """Prepared volumes, from which slices are drawn.

    Attributes:
        ordered: otherwise the slices are shuffled.
        lengths: the slice counts to choose from; 0 is all slices.
        redraw: when a new count is chosen. With "never", a volume also always gives
            the same slices.
    """

    stored: tuple[Stored, ...]
    targets: np.ndarray
    ordered: bool
    lengths: tuple[int, ...]
    redraw: Redraw

    def __len__(self) -> int:
        return len(self.stored)

    def batches(
        self,
        arrays: Sequence[Tensor],
        order: Iterable[np.ndarray],
        random: np.random.Generator,
    ) -> Iterator[Batch]:
        wanted = random.choice(self.lengths)
        for indices in order:
            if self.redraw == "step":
                wanted = random.choice(self.lengths)
            stacks = [self._draw(arrays[i], i, wanted, random) for i in indices]
            yield Batch(
                pad_sequence(stacks, batch_first=True) / LEVELS_PER_SD,
                torch.from_numpy(self.targets[indices]),
                lengths=torch.tensor([len(stack) for stack in stacks]),
            )

    def _draw(
        self, volume: Tensor, index: int, wanted: int, random: np.random.Generator
    ) -> Tensor:
        if self.redraw == "never":
            random = np.random.default_rng(index)
        drawn = draw_slices(len(volume), wanted, random)
        if not self.ordered:
            drawn = random.permutation(drawn)
        return volume.index_select(0, moved(drawn, volume.device))


@dataclass(frozen=True)
class VolumeData(TrainingData):
    """Volumes with a diagnosis.

    Attributes:
        lengths, redraw: the slice counts of training, and when another is drawn.
        tested: the slices of a volume in validation and test; 0 is all.
    """

    preprocessing: SliceStack
    lengths: tuple[int, ...] = (25,)
    redraw: Redraw = "step"
    tested: int = 0

    @property
    def classes(self) -> tuple[str, ...]:
        every = [case for part in self.split.parts().values() for case in part]
        return self.split.train.subset(every).diagnoses()

    def stored(self, data: Dataset) -> tuple[Stored, ...]:
        return prepared(data, self.preprocessing.levels)

    def _targets(self, data: Dataset) -> np.ndarray:
        classes = self.classes
        return np.array([classes.index(str(case.diagnosis)) for case in data])

    @cached_property
    def examples(self) -> tuple[Volumes, Volumes]:
        def of(data: Dataset, lengths: tuple[int, ...], redraw: Redraw) -> Volumes:
            targets = self._targets(data)
            return Volumes(self.stored(data), targets, data.ordered, lengths, redraw)

        train = of(self.split.train, self.lengths, self.redraw)
        return train, of(self.split.validation, (self.tested,), "never")

    def class_weights(self) -> tuple[float, ...]:
        """Inverse to a class's training volumes, so that each class weighs the same."""
        counts = np.bincount(
            self._targets(self.split.train), minlength=len(self.classes)
        )
        return tuple((counts.mean() / counts.clip(1)).tolist())

    def example_shape(self) -> tuple[int, ...]:
        return max(self.lengths), *self.preprocessing.shape

    def output_shapes(self, batch: Batch) -> list[tuple[int, ...]]:
        return [(len(batch.targets), len(self.classes))]

    def predictor(self, network: nn.Module) -> Classifier:
        return Classifier(network, self.preprocessing, self.classes, self.tested)
