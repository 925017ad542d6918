"""What a model makes of a scan: a mask, and how sure it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

NEVER = -30.0
"""The log odds of a class where the network does not look."""
LEAST_PROBABILITY = 0.1
LEAST_SHARE = 2e-3
"""In `uncertainty`, a lower probability counts as 0, and a class as covering at least that share."""


def most_likely(planes: Sequence[np.ndarray]) -> np.ndarray:
    """The index of the highest plane at each pixel, several times as fast as `argmax`."""
    mask = np.zeros(planes[0].shape, np.uint8)
    best = planes[0].copy()
    for number, plane in enumerate(planes[1:], start=1):
        mask[plane > best] = number
        np.maximum(best, plane, out=best)
    return mask


def moments(probabilities: np.ndarray) -> np.ndarray:
    """The means of p(1 - p) and of p, from (class, [slices,] rows, columns) to ([slices,] class, 2)."""
    p = np.where(probabilities > LEAST_PROBABILITY, probabilities, 0)
    means = [(p * (1 - p)).mean(axis=(-2, -1)), p.mean(axis=(-2, -1))]
    return np.moveaxis(np.stack(means, axis=-1), 0, -2)


@dataclass(frozen=True)
class Outline:
    """A scan's mask, with what else the model found.

    Attributes:
        moments: those of its classes' probabilities over the scan, background left out.
        boundaries: as in a `Scan`, if the model looked for the retina.
    """

    mask: np.ndarray
    moments: np.ndarray
    boundaries: np.ndarray | None = None

    @classmethod
    def stacked(cls, slices: Sequence["Outline"]) -> "Outline":
        """A volume's, from those of its slices."""
        found = [each.boundaries for each in slices if each.boundaries is not None]
        return cls(
            np.stack([each.mask for each in slices]),
            np.stack([each.moments for each in slices]),
            np.stack(found, axis=1) if found else None,
        )

    def slice(self, index: int) -> "Outline":
        return Outline(self.mask[index], self.moments[index])

    def uncertainty(self) -> np.ndarray:
        """For each class, the sum of p(1 - p) over the sum of p: 0 if every pixel is certain, and at most 1.

        Without its two limits, a class that is surely absent would get 1, as all its p are tiny.
        """
        spread, amount = self.moments.reshape(-1, *self.moments.shape[-2:]).mean(axis=0).T
        return spread / np.maximum(amount, LEAST_SHARE)
