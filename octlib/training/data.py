"""What a job learns from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from torch import nn

from octlib.data.splits import Split
from octlib.inference.predictor import Predictor
from octlib.inference.segmenter import Segmenter
from octlib.training.examples import Batch, Examples, Images


@dataclass(frozen=True)
class TrainingData:
    """A split, and the preprocessing that turns its scans into a network's examples."""

    split: Split
    preprocessing: Any

    @cached_property
    def examples(self) -> tuple[Examples, Examples]:
        """For training, and for validation."""
        train = Images.of(self.split.train, self.preprocessing)
        return train, Images.of(self.split.validation, self.preprocessing)

    def restore(self) -> None:
        """Prepare the examples again if the cache has lost them."""
        if not all(array.path.exists() for part in self.examples for array in part.stored):
            vars(self)["examples"] = replace(self).examples

    def example_shape(self) -> tuple[int, ...]:
        """Of the largest training example, as the network gets it."""
        return 1, self.preprocessing.size, self.preprocessing.size

    def output_shapes(self, batch: Batch) -> list[tuple[int, ...]]:
        """What a network may return: a channel for the background and each class, or one for a lone class."""
        count, classes, *sides = batch.targets.shape
        return [(count, channels, *sides) for channels in ((1, 2) if classes == 1 else (1 + classes,))]

    def predictor(self, network: nn.Module) -> Predictor:
        return Segmenter(network, self.preprocessing, self.split.train.classes)
