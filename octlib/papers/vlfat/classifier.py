"""A trained volume classifier: scans in, class probabilities out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch

from octlib.data.types import Scan
from octlib.inference.device import pick_device
from octlib.inference.predictor import Predictor
from octlib.papers.vlfat.aggregators import FAT, attention_on_slices
from octlib.papers.vlfat.fusion import VolumeClassifier
from octlib.papers.vlfat.slices import SliceStack, draw_slices
from octlib.papers.vlfat.transformer import unpadded
from octlib.prepare.transfer import moved


@dataclass(frozen=True)
class Encoded:
    """One volume, ready to be classified from any choice of its slices."""

    network: torch.nn.Module
    features: torch.Tensor

    @torch.no_grad()
    def probabilities(self, draws: Sequence[np.ndarray]) -> np.ndarray:
        """(draw, class), for lists of slice indices."""
        is_fused = isinstance(self.network, VolumeClassifier)
        classify = getattr(self.network, "classify" if is_fused else "forward")
        logits = []
        for _, alike in groupby(draws, len):  # draws of one length share a batch
            batch = self.features[moved(np.stack(list(alike)), self.features.device)]
            logits.append(classify(batch, unpadded(batch)))
        return torch.cat(logits).softmax(dim=1).cpu().numpy()

    @torch.no_grad()
    def attention(self, indices: np.ndarray) -> np.ndarray:
        """These slices' shares of a FAT's attention; equal for other aggregators."""
        aggregator = getattr(self.network, "aggregator", None)
        if isinstance(aggregator, FAT):
            return attention_on_slices(aggregator, self.features[indices]).cpu().numpy()
        return np.full(len(indices), 1 / len(indices))


@dataclass(frozen=True)
class Classifier(Predictor):
    """It draws that many `slices` of a volume, always the same ones; 0 is all."""

    task = "classification"
    preprocessing: SliceStack
    slices: int = 0

    @property
    def needs_volumes(self) -> bool:
        return True

    def probabilities(self, scans: Iterable[Scan]) -> Iterator[np.ndarray]:
        """For each scan, a probability for each of `classes`."""
        for scan in scans:
            stack = self.preprocessing(scan)
            drawn = draw_slices(len(stack), self.slices, np.random.default_rng(0))
            yield self.encoded(stack[drawn]).probabilities([np.arange(len(drawn))])[0]

    def encode(self, scan: Scan) -> Encoded:
        return self.encoded(self.preprocessing(scan))

    @torch.no_grad()
    def encoded(self, stack: np.ndarray) -> Encoded:
        """Encode prepared slices once, if the network has a slice encoder."""
        slices = moved(stack, pick_device())
        if isinstance(self.fast, VolumeClassifier):
            return Encoded(self.fast, self.fast.encode(slices))
        return Encoded(self.fast, slices)
