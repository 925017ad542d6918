"""Volumes and bags of B-scans with a diagnosis."""

import csv
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from octlib.data.formats.stacks import read_slices
from octlib.data.reading import find_files, natural_order
from octlib.data.sets.finding import INDEXES, matching, matlab_arrays
from octlib.data.sheets import read_sheet
from octlib.data.types import Case, Dataset, Scan
from octlib.errors import OctlibError

_VISIT = re.compile(r"(?:^|/)(?:(\d{4})[GMT]O[DS]/V|(\d\d-\d{3})/W)\d+/O[DS]$", re.IGNORECASE)


def _stacked(paths: Sequence[Path]) -> Scan:
    return Scan(read_slices(paths))


def unal_bags(root: Path) -> Dataset:
    """One to five B-scans of an acquisition, in no spatial order. A group is an examination day."""
    bags = defaultdict(list)
    if (root / "splitedMulticlass").is_dir():
        for row in csv.DictReader((INDEXES / "unal_bags.csv").read_text(encoding="utf-8").splitlines()):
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


def olives_case(folder: str) -> tuple[str, str, str] | None:
    """The name, patient and diagnosis of a visit's folder. Two eyes may be in two arms of TREX."""
    if not (found := _VISIT.search(folder)):
        return None
    return found[0].strip("/"), f"patient-{found[1] or found[2]}", "dme" if found[1] else "dr"


def olives(root: Path) -> Dataset:
    """TREX's eyes are DME and PRIME's are DR, so diagnosis and trial cannot be told apart."""
    visits = defaultdict(list)
    for path in find_files(root):
        if re.fullmatch(r"(TREX\w*_)?\d+", path.stem, re.IGNORECASE):  # other pictures show the fundus
            visits[olives_case(path.parent.relative_to(root).as_posix())].append(path)
    cases = (
        Case(visit[0], visit[1], partial(_stacked, paths), diagnosis=visit[2], vendor="Spectralis")
        for visit, paths in visits.items()
        if visit
    )
    return Dataset("olives", tuple(cases), ())


def neh_ut(root: Path) -> Dataset:
    """An eye is a case. Patient numbers start again in each class; splits join the eyes that occur twice."""
    eyes = defaultdict(list)
    for table in matching(root, "(data_information)", [".csv"]).values():
        header, rows = read_sheet(table, "directory")
        endings = (("/".join(p.parts[-n:]).lower(), p) for p in find_files(root) for n in (3, 4))
        files = dict(endings)
        for line, cells in rows:
            row = dict(zip(header, cells, strict=False))
            if not (path := files.get(row["directory"].replace("\\", "/").lower())):
                raise OctlibError(
                    f"{table}, line {line}: {row['directory']} is missing. Unpack the archive again."
                )
            eyes[row["class"].lower(), row["patient_id"], row["eye"]].append(
                (natural_order(Path(row["b-scan"])), path)
            )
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
