"""Training examples for volume classifiers: a few slices of each volume, read from disk as they are drawn."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import torch
from torch import nn

from octlib.data.types import Dataset
from octlib.inference.classifier import Classifier
from octlib.prepare.slices import SliceStack, draw_slices
from octlib.prepare.stored import Stored, scaled
from octlib.training.examples import Batch, batch_random
from octlib.training.task import Task

Redraw = Literal["step", "epoch", "never"]


@dataclass(frozen=True)
class Stacks:
    """Attributes:
    lengths: the slice counts to choose from; 0 is all slices.
    redraw: when a new count is chosen. With "never", a volume also always gives the same slices.
    ordered: otherwise the slices are shuffled.
    """

    volumes: tuple[Stored, ...]
    targets: np.ndarray
    ordered: bool
    lengths: tuple[int, ...] = (0,)
    redraw: Redraw = "never"

    @classmethod
    def of(cls, data: Dataset, preprocessing: SliceStack, classes: tuple[str, ...]) -> "Stacks":
        volumes = tuple(preprocessing.stored(case.read()) for case in data)
        return cls(volumes, np.array([classes.index(str(case.diagnosis)) for case in data]), data.ordered)

    def __len__(self) -> int:
        return len(self.volumes)

    def batch(self, indices: np.ndarray, device: torch.device) -> Batch:
        fixed = self.redraw == "never"
        random = batch_random()
        of_epoch = np.random.default_rng(torch.initial_seed())  # the fit loop seeds torch once an epoch
        wanted = (of_epoch if self.redraw == "epoch" else random).choice(self.lengths)
        stacks = []
        for index in indices:
            volume = self.volumes[index].open()
            drawn = draw_slices(len(volume), wanted, np.random.default_rng(index) if fixed else random)
            stacks.append(
                torch.from_numpy(
                    scaled(volume[drawn if self.ordered or fixed else random.permutation(drawn)])
                )
            )
        return Batch(
            nn.utils.rnn.pad_sequence(stacks, batch_first=True).to(device),
            torch.from_numpy(self.targets[indices]).to(device),
            lengths=torch.tensor([len(stack) for stack in stacks], device=device),
        )


@dataclass(frozen=True)
class DiagnosisTask(Task):
    """Attributes:
    stacks: the prepared volumes of each part of the split, which copies made by `replace` share.
    tested: the slices of a volume in validation and test; 0 is all.
    """

    preprocessing: SliceStack  # type: ignore[assignment]
    classes: tuple[str, ...] = ()
    stacks: dict[str, Stacks] = field(default_factory=dict)
    lengths: tuple[int, ...] = (25,)
    redraw: Redraw = "step"
    tested: int = 0

    def part(self, role: str) -> Stacks:
        if role not in self.stacks:
            self.stacks[role] = Stacks.of(self.split.parts()[role], self.preprocessing, self.classes)
        return self.stacks[role]

    @cached_property
    def examples(self) -> tuple[Stacks, Stacks]:
        train = replace(self.part("train"), lengths=self.lengths, redraw=self.redraw)
        return train, replace(self.part("validation"), lengths=(self.tested,))

    def class_weights(self) -> tuple[float, ...]:
        """Volumes over (classes times the class's volumes), so that every class weighs the same."""
        counts = np.array([sum(case.diagnosis == name for case in self.split.train) for name in self.classes])
        return tuple((counts.sum() / len(counts) / counts.clip(1)).tolist())

    def example_shape(self) -> tuple[int, ...]:
        return max(self.lengths), self.preprocessing.size, self.preprocessing.size

    def predictor(self, network: nn.Module) -> Classifier:
        return Classifier(network, self.preprocessing, self.classes, self.tested)
