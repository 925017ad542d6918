"""The types that every reader returns."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

Role = Literal["train", "validation", "test"]


def as_volume(array: np.ndarray) -> np.ndarray:
    """A single B-scan becomes a volume of one slice."""
    return array.reshape(-1, *array.shape[-2:])


@dataclass(frozen=True)
class Scan:
    """Grey pixels, and what is known about them.

    Attributes:
        pixels: (rows, columns), or (slices, rows, columns) for a volume. In a B-scan, rows are depth.
        spacing_mm: the size of a pixel along each axis of `pixels`. None, or NaN for one axis, if unknown.
        mask: like `pixels`; 0 is background and `k` is the data set's `classes[k - 1]`.
        boundaries: the rows of the ILM and of Bruch's membrane in each column: (2, [slices,] columns).
    """

    pixels: np.ndarray
    spacing_mm: tuple[float, ...] | None = None
    mask: np.ndarray | None = None
    boundaries: np.ndarray | None = None

    @property
    def calibrated(self) -> bool:
        """Whether the spacing is known along every axis."""
        return self.spacing_mm is not None and bool(np.isfinite(self.spacing_mm).all())

    def spaced(self, spacing_mm: tuple[float, ...] | None) -> "Scan":
        """With this spacing along the last axes, if one is given."""
        if not spacing_mm:
            return self
        own = self.spacing_mm or (np.nan,) * self.pixels.ndim
        return replace(self, spacing_mm=(*own[: -len(spacing_mm)], *spacing_mm)[-self.pixels.ndim :])

    def labels(self) -> np.ndarray:
        """The mask of a scan that must have one."""
        if self.mask is None:
            raise ValueError("This scan has no mask.")
        return self.mask

    def slice(self, index: int) -> "Scan":
        """One B-scan of a volume, which does not keep the volume in memory."""
        return Scan(
            self.pixels[index].copy(),
            self.spacing_mm and self.spacing_mm[1:],
            None if self.mask is None else self.mask[index].copy(),
            None if self.boundaries is None else self.boundaries[:, index],
        )


@dataclass(frozen=True)
class Case:
    """One scan of a data set, read on demand.

    Attributes:
        group: cases of one group (a patient, say) always stay on one side of a split.
        labelled: the classes that were looked for in this scan. Of the others, its mask says nothing.
        role: the side of the split that the user put this case on, if any.
    """

    name: str
    group: str
    read: Callable[[], Scan]
    labelled: tuple[str, ...] = ()
    diagnosis: str | None = None
    vendor: str | None = None
    role: Role | None = None


@dataclass(frozen=True)
class Dataset:
    """Cases, with the names of their mask classes (background left out).

    Attributes:
        ordered: whether a volume's slices are in their spatial order. Otherwise it is only a bag of B-scans.
    """

    name: str
    cases: tuple[Case, ...]
    classes: tuple[str, ...]
    synthetic: bool = False
    ordered: bool = True

    def __len__(self) -> int:
        return len(self.cases)

    def __iter__(self) -> Iterator[Case]:
        return iter(self.cases)

    def __getitem__(self, name: str) -> Case:
        return {case.name: case for case in self.cases}[name]

    def __repr__(self) -> str:
        groups = len({case.group for case in self.cases})
        kind = "synthetic " if self.synthetic else ""
        names = ", ".join(self.classes or self.diagnoses())
        return f"{self.name}: {len(self)} {kind}scans in {groups} groups; classes: {names}"

    def diagnoses(self) -> tuple[str, ...]:
        return tuple(sorted({case.diagnosis for case in self if case.diagnosis}, key=str.lower))

    def subset(self, cases: Iterable[Case]) -> Self:
        return replace(self, cases=tuple(cases))

    def labelled(self) -> np.ndarray:
        """Whether each class was looked for in each case: (case, class)."""
        return np.array([[name in case.labelled for name in self.classes] for case in self])
