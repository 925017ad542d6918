"""How to train: everything but the network and the data."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from octlib.prepare.augment import Augmentation
from octlib.training.losses import Loss, dice

Augment = Callable[[Tensor, Tensor, np.random.Generator], tuple[Tensor, Tensor]]
"""Changes a batch's images and targets at random."""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The schedule, optimiser, loss and augmentation of a training.

    Attributes:
        steps: batches in an epoch. None is one pass over the training set.
        rate: the learning rate, or its peak.
        schedule: "cosine" warms up over the first 5% of steps and falls to 0. "cyclic" climbs from a tenth
            of `rate` to `rate` and back every `cycle` epochs, while momentum falls and climbs (Smith 2018).
            "decay" falls exponentially to a tenth.
        momentum: SGD's lowest and highest momentum. Outside a cyclic schedule it stays at their mean.
        betas, epsilon: Adam's decay rates of the gradient and of its square, and its guard against zero.
        monitor: what picks the best epoch: the validation loss, or the validation score. None picks the last.
        patience: early stopping triggers after this many epochs without a better one.
        train_on: go on after early stopping triggers, so that one training yields both stopping rules.
    """

    epochs: int
    batch_size: int
    rate: float
    loss: Loss = dice
    steps: int | None = None
    optimiser: Literal["adam", "adamw", "sgd"] = "adam"
    schedule: Literal["constant", "cosine", "cyclic", "decay"] = "constant"
    cycle: int = 4
    momentum: tuple[float, float] = (0.9, 0.9)
    betas: tuple[float, float] = (0.9, 0.999)
    epsilon: float = 1e-8
    weight_decay: float = 0
    monitor: Literal["loss", "score"] | None = "loss"
    patience: int | None = None
    train_on: bool = False
    augmentation: Augment = field(default_factory=Augmentation)
    seed: int = 0

    def steps_per_epoch(self, examples: int) -> int:
        return self.steps or math.ceil(examples / self.batch_size)

    def rate_and_momentum(self, epoch: float) -> tuple[float, float]:
        """Their values at a fractional epoch. They depend on nothing else, so resuming needs no state."""
        low, high = self.momentum
        if self.schedule == "cyclic":
            climb = 1 - abs(2 * (epoch / self.cycle % 1) - 1)
            return self.rate * (0.1 + 0.9 * climb), high - (high - low) * climb
        done = epoch / self.epochs
        cosine = min(1, done / 0.05) * (1 + math.cos(math.pi * done)) / 2
        share = {"constant": 1, "cosine": cosine, "decay": 0.1**done}[self.schedule]
        return self.rate * share, (low + high) / 2

    def build_optimiser(self, parameters: Iterable[torch.nn.Parameter]) -> torch.optim.Optimizer:
        if self.optimiser == "sgd":
            return torch.optim.SGD(
                parameters, self.rate, self.momentum[1], weight_decay=self.weight_decay, fused=True
            )
        kind = torch.optim.AdamW if self.optimiser == "adamw" else torch.optim.Adam
        return kind(parameters, self.rate, self.betas, self.epsilon, self.weight_decay, fused=True)
