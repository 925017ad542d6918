"""Data sets made of image files, however those were listed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from octlib.data.images import MAX_LABELS, SUFFIXES, label_values, read_binary_mask, read_image, read_labels
from octlib.data.types import Case, Dataset, Scan
from octlib.errors import OctlibError

_WAYS_TO_SAY_YES = {1, 255, 65535}


@dataclass(frozen=True)
class Entry:
    """The files of one case.

    Attributes:
        mask: one file with a value for each class.
        class_masks: instead of `mask`, a file for each class that is labelled in this scan.
    """

    case: str
    image: Path
    group: str | None = None
    mask: Path | None = None
    class_masks: Mapping[str, Path] = field(default_factory=dict)
    diagnosis: str | None = None
    spacing_mm: tuple[float, ...] | None = None
    vendor: str | None = None


def natural_order(path: Path) -> list[str | int]:
    """A sort key under which 2.tif precedes 10.tif."""
    return [
        int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path).lower()))
    ]


def find_files(root: Path, suffixes: Sequence[str] = SUFFIXES) -> list[Path]:
    """Files below `root` in natural order, less hidden files and what macOS adds to archives."""
    found = (path for path in root.rglob("*") if path.suffix.lower() in suffixes and path.is_file())
    kept = (p for p in found if not any(x.startswith((".", "__MACOSX")) for x in p.relative_to(root).parts))
    return sorted(kept, key=natural_order)


def dataset_from_entries(
    name: str, entries: Sequence[Entry], classes: Sequence[str] = (), values: Mapping[int, int] | None = None
) -> Dataset:
    """Make the cases. Pixels are read only when a case is.

    Args:
        classes: by default, those of `class_masks`, or one for each value found in the masks.
        values: the class number, from 1, of each value in a `mask`. Other values are background.
    """
    names: dict[str, Entry] = {}
    for entry in entries:
        if (other := names.setdefault(entry.case, entry)) is not entry:
            raise OctlibError(
                f"{other.image} and {entry.image} are both case '{entry.case}'. Give each its own name."
            )
    classes = classes or list(dict.fromkeys(label for entry in entries for label in entry.class_masks))
    if not classes:
        classes, values = _classes_in([entry.mask for entry in entries if entry.mask])
    cases = (
        Case(
            entry.case,
            entry.group or entry.case,
            partial(_read, entry, tuple(classes), values or {}),
            tuple(classes if entry.mask else entry.class_masks),
            entry.diagnosis,
            entry.vendor,
        )
        for entry in entries
    )
    return Dataset(name, tuple(cases), tuple(classes))


def _classes_in(masks: Sequence[Path]) -> tuple[list[str], dict[int, int]]:
    """A name for each class, and the class number of each value that the masks use."""
    found: set[int] = set()
    binary = True
    for path in masks:
        own = label_values(read_labels(path), path)
        found, binary = found.union(own), binary and len(own) < 2
        if len(found) > MAX_LABELS:
            raise OctlibError(f"With {path}, the masks use over {MAX_LABELS} values. Use one for each class.")
    if len(found) == 1 or (found and binary and found <= _WAYS_TO_SAY_YES):
        return ["foreground"], dict.fromkeys(found, 1)
    names = [f"colour_{value & 0xFFFFFF:06x}" if value >> 24 else f"label_{value}" for value in sorted(found)]
    return names, {value: number for number, value in enumerate(sorted(found), start=1)}


def _read(entry: Entry, classes: tuple[str, ...], values: Mapping[int, int]) -> Scan:
    pixels = read_image(entry.image)
    if not (entry.mask or entry.class_masks):
        return Scan(pixels, entry.spacing_mm)
    mask = np.zeros(pixels.shape, np.uint8)

    def checked(labels: np.ndarray, path: Path) -> np.ndarray:
        if labels.shape != pixels.shape:
            raise OctlibError(
                f"{path} is {labels.shape[1]}x{labels.shape[0]}, but its image {entry.image} is "
                f"{pixels.shape[1]}x{pixels.shape[0]}. Export the mask at the image's size."
            )
        return labels

    if entry.mask:
        labels = checked(read_labels(entry.mask), entry.mask)
        for value, number in values.items():
            mask[labels == value] = number
    for number, label in reversed(list(enumerate(classes, start=1))):  # the first class wins an overlap
        if path := entry.class_masks.get(label):
            mask[checked(read_binary_mask(path), path)] = number
    return Scan(pixels, entry.spacing_mm, mask)
