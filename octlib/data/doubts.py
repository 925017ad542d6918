"""What a run copes with, but may not be meant. Each function gives a message for each of its doubts."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Literal

import numpy as np

from octlib.data.labels import framing_value
from octlib.data.spelling import spelt_alike
from octlib.data.types import Dataset

Look = Literal["empty", "full", "inverted", "usual"]

_RARE = 0.02
_NAMED = 5
_MOST_DIAGNOSES = 100
_NOTES = (".txt", ".md", ".csv", ".tsv", ".json", ".xlsx", ".pdf", ".docx")


def look(mask: np.ndarray) -> Look:
    """A mask looks inverted when what it marks runs around its edge."""
    if not mask.any():
        return "empty"
    if mask.all():
        return "full"
    return "inverted" if framing_value(mask) else "usual"


def about_masks(looks: Mapping[str, Look]) -> list[str]:
    """`looks` is by the name of each case that has a mask."""
    doubts = []
    if set(looks.values()) == {"empty"}:
        doubts.append("All masks are empty. Were the tracings saved?")
    if full := [name for name, seen in looks.items() if seen == "full"]:
        doubts.append(
            f"The mask is full, with no background, in {_some(full)}. If one value is the background, name "
            "it in a manifest's 'values' column."
        )
    if inverted := [name for name, seen in looks.items() if seen == "inverted"]:
        doubts.append(
            f"The mask looks inverted in {_some(inverted)}: it marks the whole edge. Save it with 0 "
            "for the background, or name its values in a manifest's 'values' column."
        )
    return doubts


def about_values(marked: Mapping[str, Sequence[str]]) -> list[str]:
    """`marked` lists the cases that have each class."""
    commonest = max(map(len, marked.values()), default=0)
    rare = max(1, _RARE * commonest)
    return [
        f"The mask value {name} occurs only in {', '.join(cases)}. Is it a class?"
        for name, cases in marked.items()
        if name.startswith(("label_", "colour_")) and 0 < len(cases) <= rare < commonest
    ]


def about_cases(data: Dataset) -> list[str]:
    doubts = [
        f"The diagnoses '{first}' and '{second}' differ only in spelling. If they are one, spell them alike."
        for first, second in combinations(data.diagnoses()[:_MOST_DIAGNOSES], 2)
        if spelt_alike(first, second)
    ]
    if len(groups := {case.group for case in data}) == 1:
        doubts.append(
            f"All cases are in a single group, '{groups.pop()}', so none can be held out for testing. Give "
            "each patient a group."
        )
    return doubts


def about_columns(manifest: Path, repeating: Sequence[str]) -> list[str]:
    return [
        f"{manifest} has no 'group' column, and the values of '{name}' repeat. If they are patients, rename "
        "it 'group', or one patient's scans will be on both sides of a split."
        for name in repeating
    ]


def about_skipped(files: Sequence[Path]) -> list[str]:
    """Notes and tables beside the scans raise no doubt."""
    others = [str(file) for file in files if file.suffix.lower() not in _NOTES]
    if not others:
        return []
    return [
        f"Skipped, as part of no scan: {_some(others)}. Export any scans among them as PNG, TIFF or DICOM."
    ]


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMED
    return ", ".join(names[:_NAMED]) + (f" and {more} more" if more > 0 else "")
