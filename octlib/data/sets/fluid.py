"""B-scans with masks of retinal fluid, stored as pictures."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from octlib.data.entries import dataset_from_entries
from octlib.data.images import open_image, read_image, read_labels
from octlib.data.manifest import read_manifest
from octlib.data.sets.finding import INDEXES, matching, partner
from octlib.data.types import Case, Dataset, Scan
from octlib.errors import OctlibError

# The bits of red, green and blue, each cut at 127.
_AMD_SD = {"IRF": 0b010, "SRF": 0b100, "PED": 0b001, "SHRM": 0b110, "IS/OS": 0b101}
_AROI = {"IRF": 7, "SRF": 6, "PED": 5}
_BELOW_MEMBRANE = 4


def _numbered(labels: np.ndarray, values: dict[str, int]) -> np.ndarray:
    return np.select([labels == value for value in values.values()], range(1, len(values) + 1)).astype(
        np.uint8
    )


def unal(root: Path) -> Dataset:
    """Cysts, and other fluid (subretinal and diffuse). A group is an examination day, not a patient.

    The index leaves out the diseased eyes whose masks are all empty, as many of them were never traced.
    """
    present = (root / "oftalmoCystSegmentationImgs").is_dir()
    entries = read_manifest(INDEXES / "unal.csv", root) if present else []
    return dataset_from_entries("unal", entries, ["cyst", "other_fluid"])


def aroi(root: Path) -> Dataset:
    """The labelled B-scans. SRF includes SHRM. The masks also give the ILM and Bruch's membrane."""
    masks = matching(root, r"mask/number/(patient\d+_raw\d+)")
    cases = (
        Case(key, key.split("_")[0], partial(_read_aroi, image, partner(masks, key, image)), tuple(_AROI))
        for key, image in matching(root, r"raw/labeled/(patient\d+_raw\d+)").items()
    )
    return Dataset("aroi", tuple(cases), tuple(_AROI))


def _read_aroi(image: Path, mask: Path) -> Scan:
    pixels = read_image(image)
    labels = read_labels(mask)
    if labels.shape != pixels.shape or labels.max() > max(_AROI.values()):
        raise OctlibError(
            f"{mask} is not a mask of numbers 0 to 7 of its image's size. Unpack the archive again."
        )
    starts = [
        np.where(part.any(axis=0), part.argmax(axis=0), np.nan)
        for part in (labels > 0, labels == _BELOW_MEMBRANE)
    ]
    return Scan(pixels, None, _numbered(labels, _AROI), np.stack(starts))


def amd_sd(root: Path) -> Dataset:
    """Each file holds a scan on its left and a colour mask on its right. A spreadsheet gives the patients."""
    files = matching(root, r"images/\d+/(\d+_\d+)")
    eyes = {key: int(key.split("_")[0]) for key in files}
    patients = _patients(root, set(eyes.values())) if files else {}
    cases = (
        Case(f"amd_sd-{key}", patients[eyes[key]], partial(_read_amd_sd, path), tuple(_AMD_SD))
        for key, path in files.items()
    )
    return Dataset("amd_sd", tuple(cases), tuple(_AMD_SD))


def _read_amd_sd(path: Path) -> Scan:
    image = open_image(path)
    half = image.width // 2
    colours = np.asarray(image.convert("RGB"))[:, -half:] > 127
    return Scan(np.asarray(image.convert("L"))[:, :half], None, _numbered(colours @ [4, 2, 1], _AMD_SD))


def _patients(root: Path, eyes: set[int]) -> dict[int, str]:
    """From the column headed "patient", and the one headed "eye" that lists every eye's folder."""
    for path in matching(root, r"(Demographics[^/]*)", [".xlsx"]).values():
        sheet = pd.read_excel(path, header=None, dtype=str)
        for row in range(min(10, len(sheet))):
            headings = sheet.iloc[row].fillna("").str.lower()
            body = sheet.iloc[row + 1 :]
            for eye in headings.index[headings.str.contains("eye")]:
                numbers = pd.to_numeric(body[eye], errors="coerce")
                patient = [c for c in headings.index[headings.str.contains("patient")] if c != eye]
                if patient and eyes <= set(numbers):
                    names = body[patient[0]].ffill()[numbers.notna()]  # a patient's cell may span both eyes
                    return dict(zip(numbers.dropna().astype(int), "patient-" + names, strict=True))
    raise OctlibError(
        f"{root} needs 'Demographics of the participants.xlsx', to keep a patient's two eyes together. Head "
        "its column of folder numbers 'eye' and its column of patients 'patient'."
    )
