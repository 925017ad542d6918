"""OCTA images with masks of the foveal avascular zone."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from octlib.data.entries import Entry, dataset_from_entries
from octlib.data.images import read_image
from octlib.data.manifest import read_manifest
from octlib.data.sets.finding import INDEXES, matching, partner
from octlib.data.types import Case, Dataset, Scan
from octlib.errors import OctlibError

_EARLIER_FAZ_LEVEL = 100
"""The FAZ's grey level in OCTA-500's earlier masks, which also hold the large vessels. It is unconfirmed."""


def _faz_set(name: str, entries: list[Entry]) -> Dataset:
    return dataset_from_entries(name, entries, ["FAZ"])


def socta(root: Path) -> Dataset:
    """256-pixel crops of 320 pixels over 3 mm. The index's groups join the scans that occur twice."""
    entries = [
        replace(entry, mask=None, class_masks={"FAZ": entry.mask}, spacing_mm=(3 / 320, 3 / 320))
        for entry in read_manifest(INDEXES / "socta.csv", root)
        if entry.mask and (root / "train").exists()
    ]
    return _faz_set("socta", entries)


def fazid(root: Path) -> Dataset:
    """Centre crops of 420 pixels over 6 mm. The letter in a file's name is its diagnosis."""
    diagnoses = {"D": "diabetic", "M": "myopic", "N": "normal"}
    images = matching(root, r"images/(\d+_[DMN]_\d+)")
    masks = matching(root, r"masks/(\d+_[DMN]_\d+)")
    entries = [
        Entry(
            f"fazid-{key}",
            image,
            class_masks={"FAZ": partner(masks, key, image)},
            diagnosis=diagnoses[key.split("_")[1].upper()],
            spacing_mm=(6 / 420, 6 / 420),
        )
        for key, image in images.items()
    ]
    return _faz_set("fazid", entries)


def octa500(root: Path) -> Dataset:
    """The ILM-to-OPL projections: 304 pixels over 3 mm and 400 over 6 mm. An id is one subject.

    The masks are in `GT_FAZ`, or in the earlier release's `GroundTruth`.
    """
    masks = matching(root, r"GroundTruth/(\d+)") | matching(root, r"GT_FAZ/(\d+)")
    diagnoses: dict[str, str] = {}
    for sheet in matching(root, "(.*Text labels)", [".xlsx"]).values():
        table = pd.read_excel(sheet, dtype=str).dropna(subset=["ID", "Disease"])
        diagnoses.update(zip(table["ID"], table["Disease"].str.strip().str.lower(), strict=True))
    cases = (
        Case(
            f"octa500-{key}",
            f"octa500-{key}",
            partial(_read_octa500, image, partner(masks, key, image), field / side),
            ("FAZ",),
            diagnosis=diagnoses.get(key),
        )
        for field, side in ((3, 304), (6, 400))
        for key, image in matching(root, rf"OCTA_{field}mm?/.*OCTA\(ILM_OPL\)/(\d+)").items()
    )
    return Dataset("octa500", tuple(cases), ("FAZ",))


def _read_octa500(image: Path, mask: Path, pixel_mm: float) -> Scan:
    pixels = read_image(image)
    levels = read_image(mask)
    if levels.shape != pixels.shape:
        raise OctlibError(f"{mask} is not the size of {image}. Unpack the archive again.")
    if mask.parent.name.upper() == "GT_FAZ":
        faz = levels > 0
    else:
        faz = levels == _EARLIER_FAZ_LEVEL
        if not faz.any():
            raise OctlibError(
                f"{mask} has no pixel of grey level {_EARLIER_FAZ_LEVEL}, which should mark the FAZ. "
                "Add the folder Label/GT_FAZ from OCTA-500's current release."
            )
    return Scan(pixels, (pixel_mm, pixel_mm), faz.astype(np.uint8))
