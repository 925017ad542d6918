"""Data sets made of files, however those were listed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from octlib.data.images import MAX_LABELS, binary, label_values
from octlib.data.labels import value_name
from octlib.data.reading import files_of, read_mask, read_scan
from octlib.data.recent import remembered
from octlib.data.types import Case, Dataset, Role, Scan
from octlib.errors import OctlibError, Report, refuse, reporting

_WAYS_TO_SAY_YES = {1, 255, 65535}


@dataclass(frozen=True)
class Entry:
    """The files of one case.

    Attributes:
        mask: one file with a value for each class.
        class_masks: instead of `mask`, a file for each class that is labelled in this scan.
        spacing_mm: replaces the file's own, for as many of the last axes as it has numbers.
        mask_values: the class of each value in `mask`, or None for background. It must name them all.
        eye: as it was typed.
    """

    case: str
    image: Path
    group: str | None = None
    mask: Path | None = None
    class_masks: Mapping[str, Path] = field(default_factory=dict)
    diagnosis: str | None = None
    spacing_mm: tuple[float, ...] | None = None
    vendor: str | None = None
    role: Role | None = None
    mask_values: Mapping[int, str | None] = field(default_factory=dict)
    eye: str | None = None

    def files(self) -> list[Path]:
        """The image and its masks."""
        return [path for path in (self.image, self.mask, *self.class_masks.values()) if path]


def dataset_from_entries(
    name: str,
    entries: Sequence[Entry],
    classes: Sequence[str] = (),
    values: Mapping[int, int] | None = None,
    report: Report = refuse,
) -> Dataset:
    """Make the cases. Pixels are read only when a case is.

    Args:
        classes: by default, those that the entries name, or one for each value found in the masks.
        values: the class number, from 1, of each value in a `mask`. Other values are background.
    """
    names: dict[str, Entry] = {}
    for entry in entries:
        if (other := names.setdefault(entry.case, entry)) is not entry:
            report(f"{other.image} and {entry.image} are both case '{entry.case}'. Give each its own name.")
    named = (label for entry in entries for label in (*entry.class_masks, *entry.mask_values.values()))
    classes = classes or list(dict.fromkeys(filter(None, named)))
    if not classes:
        classes, values = _classes_in([entry.mask for entry in entries if entry.mask], report)
    cases = (
        Case(
            entry.case,
            entry.group or entry.case,
            partial(_read, entry, tuple(classes), values or {}),
            tuple(classes if entry.mask else entry.class_masks),
            entry.diagnosis,
            entry.vendor,
            entry.role,
        )
        for entry in names.values()
    )
    return Dataset(name, tuple(cases), tuple(classes))


def _classes_in(masks: Sequence[Path], report: Report) -> tuple[list[str], dict[int, int]]:
    """A name for each class, and the class number of each value that the masks use."""
    found: set[int] = set()
    one_each = True
    for path in masks:
        with reporting(report):
            own = label_values(read_mask(path), path)
            if len(found.union(own)) > MAX_LABELS:
                raise OctlibError(
                    f"With {path}, the masks use over {MAX_LABELS} values. Use one for each class."
                )
            found = found.union(own)
            one_each = one_each and len(own) < 2
    if len(found) == 1 or (found and one_each and found <= _WAYS_TO_SAY_YES):
        return ["foreground"], dict.fromkeys(found, 1)
    names = [value_name(value) for value in sorted(found)]
    return names, {value: number for number, value in enumerate(sorted(found), start=1)}


def _read(entry: Entry, classes: tuple[str, ...], values: Mapping[int, int]) -> Scan:
    return remembered(
        repr((entry, classes, values)),
        partial(_assembled, entry, classes, values),
        lambda: [file for path in entry.files() for file in files_of(path)],
    )


def _assembled(entry: Entry, classes: tuple[str, ...], values: Mapping[int, int]) -> Scan:
    scan = read_scan(entry.image).spaced(entry.spacing_mm)
    if not (entry.mask or entry.class_masks):
        return scan
    mask = np.zeros(scan.pixels.shape, np.uint8)

    def checked(path: Path) -> np.ndarray:
        labels = read_mask(path, entry.image)
        if labels.shape != mask.shape:
            theirs, its = ("x".join(map(str, array.shape[::-1])) for array in (labels, mask))
            raise OctlibError(
                f"{path} is {theirs}, but its image {entry.image} is {its}. Export the mask at that size."
            )
        return labels

    if entry.mask:
        labels = checked(entry.mask)
        if entry.mask_values:
            _check_named(labels, entry.mask, entry.mask_values)
            values = {value: classes.index(name) + 1 for value, name in entry.mask_values.items() if name}
        for value, number in values.items():
            mask[labels == value] = number
    for number, label in reversed(list(enumerate(classes, start=1))):  # the first class wins an overlap
        if path := entry.class_masks.get(label):
            mask[binary(checked(path), path)] = number
    return Scan(scan.pixels, scan.spacing_mm, mask)


def _check_named(labels: np.ndarray, path: Path, names: Mapping[int, str | None]) -> None:
    if others := [value_name(value) for value in label_values(labels, path) if value not in names]:
        raise OctlibError(
            f"{path} has {', '.join(others)}, which its 'values' cell does not name. Add each to the cell, "
            f"with its class or as '{others[0]}=background'."
        )
