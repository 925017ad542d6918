"""What segmenters and classifiers share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from torch import nn

from octlib.inference.device import pick_device
from octlib.inference.fast import for_prediction


@dataclass(frozen=True)
class Predictor:
    """A trained network with its preprocessing and the names of its classes."""

    task: ClassVar[str]
    network: nn.Module
    preprocessing: Any
    classes: tuple[str, ...]

    @property
    def needs_volumes(self) -> bool:
        """Whether the pictures of a folder are one volume to this model."""
        return False

    @cached_property
    def fast(self) -> nn.Module:
        """The network as it was at the first prediction, in its faster form."""
        return for_prediction(self.network, pick_device())
