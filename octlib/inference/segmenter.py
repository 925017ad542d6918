"""A trained network with its preprocessing: scans in, masks out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np
import torch
from torch import nn

from octlib.data.types import Scan
from octlib.inference.device import pick_device, place
from octlib.inference.logits import with_background
from octlib.prepare.view import Preprocessing, View

BATCH = 16


@dataclass(frozen=True)
class Segmenter:
    network: nn.Module
    preprocessing: Preprocessing
    classes: tuple[str, ...]

    def probabilities(self, scans: Iterable[Scan]) -> Iterator[np.ndarray]:
        """For each scan, (1 + classes, rows, columns) on its own pixels, with the background first."""
        for view, planes in self._run(scans):
            foreground = np.stack([view.to_scan(plane) for plane in planes[1:]])
            yield np.concatenate([1 - foreground.sum(axis=0, keepdims=True), foreground])

    def masks(self, scans: Iterable[Scan]) -> Iterator[np.ndarray]:
        """For each scan, the most probable class of each pixel."""
        for planes in self.probabilities(scans):
            mask, best = np.zeros(planes.shape[1:], np.uint8), planes.max(axis=0)
            for number in range(1, len(planes)):  # several times as fast as argmax over the first axis
                mask[planes[number] == best] = number
            yield mask

    def _run(self, scans: Iterable[Scan]) -> Iterator[tuple[View, np.ndarray]]:
        device = pick_device()
        network = place(self.network, device).eval()
        for _, alike in groupby(map(self.preprocessing, scans), key=lambda view: view.image.shape):
            while views := list(islice(alike, BATCH)):
                images = torch.from_numpy(np.stack([view.image for view in views])[:, None])
                with torch.no_grad():
                    planes = with_background(network(images.to(device))).softmax(dim=1)
                yield from zip(views, planes.cpu().numpy(), strict=True)
