"""`octlib predict`: from files to masks and measurements."""

import math
import os
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from octlib.apply.destination import Destination, locked
from octlib.apply.inputs import Input, Source, as_text, eye_named, given_scans
from octlib.apply.marker import FORMAT, check_destination, read_marker
from octlib.apply.masks import CaseFiles
from octlib.apply.measurer import Measurer
from octlib.apply.reader import open_reader
from octlib.data.doubts import about_skipped
from octlib.data.formats.header import UNKNOWN, parse_spacing
from octlib.data.types import Dataset
from octlib.errors import OctlibError, refuse
from octlib.ready.shipped import METHODS

_SAVING_SHARE = 0.01
"""The most of a command's time that goes to writing its tables on the way."""


@dataclass(frozen=True)
class Predictions:
    """What a command found.

    Attributes:
        table: the rows of `measurements.csv`, earlier commands' too.
        problems: a message for each input that failed.
        synthetic: the model was trained on phantoms.
        skipped: the files in the given folders that are part of no scan.
        cases: the names of the scans that this command was given.
    """

    table: pd.DataFrame
    problems: list[str]
    synthetic: bool
    skipped: list[Path]
    cases: list[str]


def predict(
    model: str | Path,
    inputs: Source | Iterable[Source],
    out: str | Path,
    field_mm: float | None = None,
    spacing_mm: str | float | tuple[float, ...] | None = None,
    slices: bool = False,
    overwrite: bool = False,
    eye: str | None = None,
    first_slice: str | None = None,
) -> Predictions:
    """Apply "faz", "lesions" or a model folder. A bad file is reported, and the others finish.

    The inputs are files, folders, manifests or data sets. The results join those in `out`. A case that is
    there already is measured again only if its scan or its mask has changed, and a mask that a person
    corrected is measured as it is.

    Args:
        field_mm: the side of a square scan's field. Like `spacing_mm`, it replaces what a file says.
        spacing_mm: as in a manifest's spacing column, or as numbers in that order.
        slices: take each folder's pictures or DICOM files as one volume. Models that need volumes always do.
        overwrite: replace results in `out` that are of another model or other options.
        eye, first_slice: "OD" or "OS", and "superior" or "inferior". They name the sectors of thickness.
    """
    if field_mm is not None and (spacing_mm is not None or not 0 < field_mm <= 30):
        raise OctlibError("Give either --spacing-mm, or --field-mm with the scan's side in mm, such as 3.")
    spacing = _spacing(spacing_mm)
    orientation = _orientation(eye, first_slice)
    reader = open_reader(model)
    slices = slices or reader.needs_volumes
    measurer = Measurer(reader, field_mm, spacing)
    settings = {
        **reader.about,
        "field_mm": field_mm and float(field_mm),
        "spacing_mm": spacing and [UNKNOWN if math.isnan(size) else size for size in spacing],
        "slices": slices,
        "classes": list(reader.classes),
    }
    problems: list[str] = []
    given = [inputs] if isinstance(inputs, str | Path | Dataset) else list(inputs)
    scans, skipped = given_scans(given, slices, lambda words: problems.append(as_text(words)))
    if not scans:
        raise OctlibError("\n".join(problems + about_skipped(skipped)) or "No scans were given.")
    if (field_mm or spacing) and (spaced := [scan for scan in scans if "spacing" in scan.given]):
        raise OctlibError(
            f"The manifest gives {spaced[0].path} a spacing already. Leave out --field-mm and --spacing-mm."
        )
    scans = [replace(scan, given=orientation | scan.given) for scan in scans]
    folder = Path(out)
    check_destination(folder, (scan.path for scan in scans))
    with locked(folder):
        destination = Destination(folder)
        if conflicts := destination.conflicts(settings):
            if not overwrite:
                raise OctlibError(
                    f"{folder} holds results made with {' and '.join(conflicts)}. "
                    "Choose another --out, or replace them with --overwrite."
                )
            if all(map(measurer.problem, scans)):
                raise OctlibError(
                    f"No scan could be measured, so {folder} is as it was.\n{measurer.problem(scans[0])}"
                )
        destination.begin(settings)
        scans = destination.journal.enter(scans)
        cases = [scan.name for scan in scans]
        scans = destination.with_corrected(scans)
        table = _measure_all(scans, measurer, destination, problems)
    records = (destination.journal.records[scan.name] for scan in scans)
    problems += [record.problem for record in records if record.problem]
    return Predictions(table, problems, bool(reader.about.get("synthetic")), skipped, cases)


def update(folder: Path, model: str | Path, sets: Sequence[Dataset] = ()) -> None:
    """Measure the masks that were corrected since `predict` last ran in a folder.

    Args:
        model: its model, unless that is a ready one.
        sets: hold the scans of those of its cases that have no file.
    """
    marker = read_marker(folder)
    if marker.get("format") != FORMAT:
        remedy = (
            "Run `octlib predict` into it once more." if marker else "Give the --out of `octlib predict`."
        )
        raise OctlibError(f"{folder} is not a folder of predictions in format {FORMAT}. {remedy}")
    with locked(folder):
        destination = Destination(folder)
        corrected = destination.with_corrected([])
        if not corrected:
            return
        reader = open_reader(marker["model"] if marker.get("model") in METHODS else model)
        if reader.about["weights"] != marker["weights"]:
            raise OctlibError(
                f"Masks in {folder} were corrected since they were measured. Run `octlib predict` into it "
                "again, or name its model with -p model FOLDER."
            )
        readers = {scan.path.as_posix(): scan.read for scan in given_scans(sets, False, refuse)[0]}
        places = {name: record.place for name, record in destination.journal.records.items()}
        corrected = [replace(scan, read=readers.get(places[scan.name])) for scan in corrected]
        measurer = Measurer(reader, marker["field_mm"], _spacing(marker["spacing_mm"]))
        _measure_all(corrected, measurer, destination, [])


def _spacing(given: str | float | Sequence[str | float] | None) -> tuple[float, ...] | None:
    return None if given is None else parse_spacing("x".join(map(str, np.ravel(given))), "--spacing-mm")


def _orientation(eye: str | None, first_slice: str | None) -> dict[str, str]:
    said = {"eye": eye_named(eye, "--eye")} if eye else {}
    if first_slice and first_slice.lower() not in ("superior", "inferior"):
        raise OctlibError(f"--first-slice is '{first_slice}'. Write superior or inferior.")
    return said | ({"first_slice": first_slice.lower()} if first_slice else {})


def _measure_all(
    scans: Sequence[Input], measurer: Measurer, destination: Destination, problems: Sequence[str]
) -> pd.DataFrame:
    """The tables are written every so often, and however the work ends."""
    journal = destination.journal

    def one(scan: Input) -> None:
        before = journal.records[scan.name]
        record = measurer.updated(before, scan, CaseFiles(destination.keeper, scan.name, scan.path))
        if record != before:
            journal.add(record)

    pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1) if measurer.reader.parallel else 1)
    due = time.monotonic()
    try:
        for _ in tqdm(pool.map(one, scans), total=len(scans), unit="scan", disable=None):
            if (began := time.monotonic()) >= due:
                destination.save_tables(problems)
                due = began + (time.monotonic() - began) / _SAVING_SHARE
    finally:
        pool.shutdown(cancel_futures=True)
        table = destination.save_tables(problems)
    return table
