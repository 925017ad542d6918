"""OCTA images with masks of the foveal avascular zone."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from octlib.data.entries import Entry, dataset_from_entries
from octlib.data.manifest import read_manifest
from octlib.data.sets.finding import INDEXES, matching, partner
from octlib.data.types import Dataset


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
    images, masks = (matching(root, rf"{folder}/(\d+_[DMN]_\d+)") for folder in ("images", "masks"))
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
    """The ILM-to-OPL projections: 304 pixels over 3 mm and 400 over 6 mm. An id is one subject."""
    masks = matching(root, r"GT_FAZ/(\d+)")
    diagnoses: dict[str, str] = {}
    for sheet in matching(root, "(.*Text labels)", [".xlsx"]).values():
        table = pd.read_excel(sheet, dtype=str).dropna(subset=["ID", "Disease"])
        diagnoses.update(zip(table["ID"], table["Disease"].str.strip().str.lower(), strict=True))
    entries = [
        Entry(
            f"octa500-{key}",
            image,
            class_masks={"FAZ": partner(masks, key, image)},
            diagnosis=diagnoses.get(key),
            spacing_mm=(field / side, field / side),
        )
        for field, side in ((3, 304), (6, 400))
        for key, image in matching(root, rf"OCTA_{field}mm/.*OCTA\(ILM_OPL\)/(\d+)").items()
    ]
    return _faz_set("octa500", entries)
