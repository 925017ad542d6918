"""Fundus photographs with vessel masks by two graders."""

from pathlib import Path

from octlib.data.entries import Entry, dataset_from_entries
from octlib.data.sets.finding import matching, partner
from octlib.data.types import Dataset


def chase(root: Path, grader: int = 1) -> Dataset:
    """CHASE_DB1. The two eyes of a child are one group."""
    masks = matching(root, rf"Image_(\d+[LR])_{'1st' if grader == 1 else '2nd'}HO")
    entries = [
        Entry(f"chase-{key}", image, f"child-{key[:-1]}", class_masks={"vessel": partner(masks, key, image)})
        for key, image in matching(root, r"Image_(\d+[LR])").items()
    ]
    return dataset_from_entries("chase", entries, ["vessel"])


def drive(root: Path, grader: int = 1) -> Dataset:
    """The DRIVE images that this grader traced. Some downloads have no tracings of the test half."""
    masks = matching(root, rf"(\d+)_manual{grader}")
    entries = [
        Entry(f"drive-{key}", image, class_masks={"vessel": masks[key]})
        for key, image in matching(root, r"images/(\d+)_(?:training|test)").items()
        if key in masks
    ]
    return dataset_from_entries("drive", entries, ["vessel"])
