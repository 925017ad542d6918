"""A trained volume classifier with its preprocessing: scans in, class probabilities out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch

from octlib.data.types import Scan
from octlib.inference.device import pick_device
from octlib.inference.predictor import Predictor
from octlib.models.aggregators import FAT
from octlib.models.classifier import VolumeClassifier
from octlib.prepare.slices import SliceStack, draw_slices


@dataclass(frozen=True)
class Classifier(Predictor):
    """Attributes:
    slices: how many slices `probabilities` draws, always the same ones; 0 is all.
    """

    preprocessing: SliceStack
    slices: int = 0

    def probabilities(self, scans: Iterable[Scan]) -> Iterator[np.ndarray]:
        """For each scan, a probability for each of `classes`."""
        for scan in scans:
            stack = self.preprocessing(scan)
            yield self.encoded(stack[draw_slices(len(stack), self.slices, np.random.default_rng(0))]).whole()

    @torch.no_grad()
    def encoded(self, stack: np.ndarray) -> "Encoded":
        """Encode a prepared volume's slices once, if the network has a slice encoder."""
        slices = torch.from_numpy(stack).to(pick_device())
        return Encoded(
            self.fast, self.fast.encode(slices) if isinstance(self.fast, VolumeClassifier) else slices
        )


@dataclass(frozen=True)
class Encoded:
    """One volume, ready to be classified from any choice of its slices."""

    network: torch.nn.Module
    features: torch.Tensor

    @torch.no_grad()
    def probabilities(self, draws: Sequence[np.ndarray]) -> np.ndarray:
        """(draw, class), for lists of slice indices. Neighbouring draws of one length share a batch."""
        classify = self.network.classify if isinstance(self.network, VolumeClassifier) else self.network
        logits = []
        for length, alike in groupby(draws, len):
            indices = torch.from_numpy(np.stack(list(alike))).to(self.features.device)
            logits.append(classify(self.features[indices], indices.new_full((len(indices),), length)))
        return torch.cat(logits).softmax(dim=1).cpu().numpy()

    def whole(self) -> np.ndarray:
        return self.probabilities([np.arange(len(self.features))])[0]

    @torch.no_grad()
    def attention(self, indices: np.ndarray) -> np.ndarray:
        """Each of these slices' share of a FAT's attention. Other aggregators get equal shares."""
        aggregator = getattr(self.network, "aggregator", None)
        if isinstance(aggregator, FAT):
            return aggregator.attention(self.features[indices]).cpu().numpy()
        return np.full(len(indices), 1 / len(indices))
