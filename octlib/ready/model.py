"""What the ready models, and those trained from them, share. They run on ONNX Runtime, without torch."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from octlib.data.types import Scan
from octlib.inference.outline import Outline
from octlib.inference.runtime import OnnxNetwork


class OnnxModel(ABC):
    """Scans in, masks out.

    Attributes:
        method: the name of the ready model that works as this one does.
        weights: the ONNX file, which can also be trained further.
        training: what is recorded of how it was made.
    """

    task = "segmentation"
    needs_volumes = False
    method: ClassVar[str]

    def __init__(self, weights: Path, classes: Sequence[str], training: dict[str, Any]) -> None:
        self.weights = weights
        self.classes = tuple(classes)
        self.training = training
        self.network = OnnxNetwork(weights, threads=1)  # images, or slices, share the cores instead

    @abstractmethod
    def outline(self, scan: Scan) -> Outline:
        """Its mask and its uncertainty."""

    def masks(self, scans: Iterable[Scan]) -> Iterator[np.ndarray]:
        return (self.outline(scan).mask for scan in scans)
