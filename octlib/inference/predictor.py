"""What segmenters and classifiers share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from torch import nn

from octlib.inference.device import pick_device
from octlib.inference.fast import for_prediction


@dataclass(frozen=True)
class Predictor:
    network: nn.Module
    preprocessing: Any
    classes: tuple[str, ...]

    @cached_property
    def fast(self) -> nn.Module:
        """The network as it was at the first prediction, in its faster form."""
        return for_prediction(self.network, pick_device())
