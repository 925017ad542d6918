"""One training, declared."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from octlib.digest import digest
from octlib.errors import OctlibError
from octlib.models.builders import check_builder
from octlib.models.cost import training_gb
from octlib.training.data import TrainingData
from octlib.training.fit import fit
from octlib.training.recipe import Recipe

_SMALL_BATCH = 2**18  # pixels


@dataclass(frozen=True, kw_only=True)
class Job:
    """A network to train, on which data, by which recipe.

    Attributes:
        model: its name in tables and figures.
        build: a class or a function that makes the untrained network.
        setting: tells a model's jobs within an experiment apart.
        initialise: changes the untrained network's weights.
    """

    model: str
    build: Callable[[], nn.Module]
    data: TrainingData
    recipe: Recipe
    experiment: str = "main"
    setting: str = ""
    initialise: Callable[[nn.Module], None] | None = None

    def __post_init__(self) -> None:
        check_builder(self.model, self.build)

    def network(self) -> nn.Module:
        """As its training starts."""
        torch.manual_seed(self.recipe.seed)
        network = self.build()
        if not isinstance(network, nn.Module):
            raise OctlibError(f"The builder of '{self.model}' must return an nn.Module, not {network!r:.40}.")
        if self.initialise:
            self.initialise(network)
        return network

    def cache_key(self, network: nn.Module, device_kind: str) -> str:
        """Covers the untrained network's code and weights, the examples, the recipe and the fit loop."""
        return digest(network, self.data.examples, self.recipe, device_kind, fit)

    def keys(self) -> dict[str, Any]:
        """The columns that identify this job in a table of results."""
        split = self.data.split
        names = {"experiment": self.experiment, "data": split.train.name, "model": self.model}
        return {**names, "seed": self.recipe.seed, "fold": split.fold, "setting": self.setting}

    def batch_shape(self) -> tuple[int, ...]:
        *leading, rows, columns = self.data.example_shape()
        crop = getattr(self.recipe.augmentation, "crop", None)
        return self.recipe.batch_size, *leading, crop or rows, crop or columns

    def steps_per_epoch(self) -> int:
        return self.recipe.steps_per_epoch(len(self.data.split.train))

    def epoch_pixels(self) -> int:
        return self.steps_per_epoch() * math.prod(self.batch_shape())

    def gigabytes(self) -> float:
        """A generous guess at the memory that its training takes."""
        shape = self.batch_shape()
        try:
            return 2 if math.prod(shape) <= _SMALL_BATCH else 1 + 1.5 * training_gb(self.build, shape)
        except (RuntimeError, TypeError):  # a network that reads values cannot be counted without running it
            return 8
