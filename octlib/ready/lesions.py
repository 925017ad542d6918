"""Lesion models: one U-Net outlines all classes in the retina of each B-scan."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from octlib.data.types import Scan
from octlib.inference.outline import NEVER, Outline, moments, most_likely
from octlib.prepare.band import Band, band, whole
from octlib.ready.model import OnnxModel

_LEAST_LOG_ODDS = 0.5
"""Of a class against the background. It was chosen on the ready model's development sets."""


class LesionModel(OnnxModel):
    """Takes images, or volumes slice by slice. If `training["confined"]`, it marks only the retina."""

    method = "lesions"

    def outline(self, scan: Scan) -> Outline:
        if scan.pixels.ndim == 2:
            return self._outline_image(scan)
        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as threads:
            slices = map(scan.slice, range(len(scan.pixels)))
            return Outline.stacked(list(threads.map(self._outline_image, slices)))

    def _outline_image(self, scan: Scan) -> Outline:
        view = band(scan) if self.training["scans"] == "B-scan" else whole(scan)
        (logits,) = self.network(view.image[None, None])
        odds = np.exp(logits - logits.max(axis=0))
        found = moments(odds[1:] / odds.sum(axis=0))
        planes = [view.to_scan(plane, outside=NEVER) for plane in logits[1:] - logits[0]]
        mask = most_likely([np.full_like(planes[0], _LEAST_LOG_ODDS), *planes])
        if not isinstance(view, Band):
            return Outline(mask, found)
        share = len(mask[view.rows]) / len(mask)
        return Outline(
            view.confined(mask) if self.training.get("confined") else mask, found * share, view.boundaries
        )
