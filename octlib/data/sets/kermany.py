"""Kermany et al.'s Spectralis B-scans, with Koshaev's outlines of four lesions."""

import math
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from octlib.data.images import read_image
from octlib.data.sets.finding import index_rows
from octlib.data.types import Case, Dataset, Scan
from octlib.errors import OctlibError

CODES = {"IRF": 0, "SRF": 2, "PED": 3, "SHRM": 4}
"""Each class's number in the outline files. Where outlines overlap, the first wins. PED includes drusen.

The other numbers (lamellar hole, traction and vitreous detachment) are background.
"""
SPACING_MM = (0.0039, math.nan)  # a row's size is inferred from the device, and a column's is unknown


def kermany_lesions(root: Path) -> Dataset:
    """A group is a patient. The scans are cropped to different heights, and no eye is healthy."""
    rows = index_rows("kermany_lesions") if (root / "train/images").is_dir() else []
    cases = (
        Case(
            row["case"],
            row["group"],
            partial(_read, root / row["image"], root / row["polygons"]),
            tuple(CODES),
            diagnosis=row["diagnosis"],
            vendor="Spectralis",
        )
        for row in rows
    )
    return Dataset("kermany_lesions", tuple(cases), tuple(CODES))


def _read(image: Path, outlines: Path) -> Scan:
    pixels = read_image(image)
    mask = Image.new("L", pixels.shape[::-1])
    polygons = _polygons(outlines)
    for number, wanted in reversed(list(enumerate(CODES.values(), start=1))):
        for code, shares in polygons:
            if code == wanted:
                corners = np.rint(shares * mask.size)
                ImageDraw.Draw(mask).polygon(corners.ravel().tolist(), fill=number)
    return Scan(pixels, SPACING_MM, np.array(mask))


def _polygons(path: Path) -> list[tuple[int, np.ndarray]]:
    """A YOLO file has a line for each polygon: its class, then its corners' x, y as shares of the size."""
    try:
        lines = [line.split() for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]
        polygons = [(int(code), np.array(shares, float).reshape(-1, 2)) for code, *shares in lines]
        if any(len(shares) < 3 for _, shares in polygons):
            raise ValueError("a polygon has under three corners")
    except (OSError, ValueError) as error:
        raise OctlibError(
            f"{path} cannot be read as polygons ({error}). Delete it and run `octlib fetch kermany_lesions`."
        ) from None
    return polygons
