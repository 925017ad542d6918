"""Volumes and bags of B-scans with a diagnosis."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from octlib.data.formats.stacks import read_slices
from octlib.data.reading import find_files
from octlib.data.sets.finding import index_rows, matching, matlab_arrays
from octlib.data.sheets import read_sheet
from octlib.data.types import Case, Dataset, Scan
from octlib.data.walk import natural_order
from octlib.errors import OctlibError

_OLIVES_VISIT = re.compile(r"(?:\d{4}[GMT]O[DS]/V|\d\d-\d{3}/W)\d+/O[DS](?=/[^/]+$)")
_OLIVES_SLICE = re.compile(r"TREX\w*_\d{6}|\d+", re.IGNORECASE)  # other pictures show the fundus


def _stacked(paths: Sequence[Path]) -> Scan:
    return Scan(read_slices(paths))


def unal_bags(root: Path) -> Dataset:
    """One to five B-scans of an acquisition, in no spatial order. A group is an examination day."""
    bags = defaultdict(list)
    if (root / "splitedMulticlass").is_dir():
        for row in index_rows("unal_bags"):
            bags[row["case"], row["group"], row["diagnosis"]].append(root / row["image"])
    cases = (
        Case(case, group, partial(_stacked, paths), diagnosis=diagnosis)
        for (case, group, diagnosis), paths in bags.items()
    )
    return Dataset("unal", tuple(cases), (), ordered=False)


def duke_amd(root: Path) -> Dataset:
    """Farsiu et al.'s volumes. Subject numbers start again in each class."""
    files = matching(root, r"Farsiu_Ophthalmology_2013_((?:AMD|Control)_Subject_\d+)", [".mat"])
    cases = (
        Case(
            name, name, partial(_read_farsiu, path), diagnosis=name.split("_")[0].lower(), vendor="Bioptigen"
        )
        for name, path in files.items()
    )
    return Dataset("duke_amd", tuple(cases), ())


def _read_farsiu(path: Path) -> Scan:
    return Scan(np.ascontiguousarray(np.moveaxis(matlab_arrays(path, ["images"])[0], 2, 0)))


def olives(root: Path) -> Dataset:
    """The visits that the label tables list, which leaves out the fellow eyes.

    TREX's eyes are DME and PRIME's are DR, so diagnosis and trial cannot be told apart.
    """
    visits = defaultdict(list)
    for path in find_files(root):
        visit = _olives_visit(path.as_posix())
        if visit and _OLIVES_SLICE.fullmatch(path.stem):
            visits[visit].append(path)
    patients = olives_patients(root) if visits else {}
    cases = (
        Case(
            visit,
            patients[visit],
            partial(_stacked, paths),
            diagnosis="dme" if "/V" in visit else "dr",
            vendor="Spectralis",
        )
        for visit, paths in visits.items()
        if visit in patients
    )
    return Dataset("olives", tuple(cases), ())


def _olives_visit(picture: str) -> str | None:
    """The visit in a picture's path: `0201GOD/V1/OD` in TREX, and `01-001/W0/OS` in PRIME."""
    found = _OLIVES_VISIT.search(picture.replace("\\", "/").upper())
    return found[0] if found else None


def olives_patients(root: Path) -> dict[str, str]:
    """The patient of each labelled visit. A row of a label table has a picture's path and a `Patient_ID`."""
    patients = {}
    for table in matching(root, r"(\w*Clinical_Data_Images)", [".csv", ".xlsx"]).values():
        header, rows = read_sheet(table, "patient_id")
        for _, cells in rows:
            patient = dict(zip(header, cells, strict=False)).get("patient_id")
            visit = next(filter(None, map(_olives_visit, cells)), None)
            if patient and visit:
                patients[visit] = f"patient-{patient}"
    if not patients:
        raise OctlibError(
            f"{root} needs a label table, to tell the studied eyes from their fellows. Add "
            "Clinical_Data_Images.xlsx or Biomarker_Clinical_Data_Images.csv from the set's download."
        )
    return patients


def neh_ut(root: Path) -> Dataset:
    """An eye is a case. Patient numbers start again in each class; splits join the eyes that occur twice."""
    eyes = defaultdict(list)
    for path, row in _neh_ut_rows(root).items():
        place = natural_order(Path(row["b-scan"]))
        eyes[row["class"].lower(), row["patient_id"], row["eye"]].append((place, path))
    cases = (
        Case(
            f"{diagnosis}-{patient}-{eye}".rstrip("-"),
            f"{diagnosis}-{patient}",
            partial(_stacked, [path for _, path in sorted(slices)]),
            diagnosis=diagnosis,
            vendor="Spectralis",
        )
        for (diagnosis, patient, eye), slices in eyes.items()
    )
    return Dataset("neh_ut", tuple(cases), ())


def _neh_ut_rows(root: Path) -> dict[Path, dict[str, str]]:
    """The table's first row for each picture. It repeats some rows, and its letter case may be off."""
    exact = {"/".join(path.parts[-depth:]): path for path in find_files(root) for depth in (3, 4)}
    any_case = {name.lower(): path for name, path in exact.items()}
    first: dict[Path, dict[str, str]] = {}
    for table in matching(root, "(data_information)", [".csv"]).values():
        header, rows = read_sheet(table, "directory")
        for line, cells in rows:
            row = dict(zip(header, cells, strict=False))
            name = row["directory"].replace("\\", "/")
            path = exact.get(name) or any_case.get(name.lower())
            if not path:
                raise OctlibError(f"{table}, line {line}: {name} is missing. Unpack the archive again.")
            first.setdefault(path, row)
    return first
