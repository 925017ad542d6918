"""`octlib predict`: from files to masks and measurements."""

import math
import os
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from octlib.apply.destination import Destination, locked
from octlib.apply.inputs import Input, as_text, given_scans
from octlib.apply.marker import check_destination
from octlib.apply.masks import CaseFiles
from octlib.apply.measurer import Measurer
from octlib.apply.readings import open_reader
from octlib.data.doubts import about_skipped
from octlib.data.formats.header import UNKNOWN, parse_spacing
from octlib.errors import OctlibError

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
    """

    table: pd.DataFrame
    problems: list[str]
    synthetic: bool
    skipped: list[Path]


def predict(
    model: str | Path,
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    field_mm: float | None = None,
    spacing_mm: str | float | tuple[float, ...] | None = None,
    slices: bool = False,
    overwrite: bool = False,
) -> Predictions:
    """Apply "faz" or a model folder to files and folders. A bad file is reported, and the others finish.

    The results join those in `out`. A case that is there already is measured again only if its scan or its
    mask has changed, and a mask that a person corrected is measured as it is.

    Args:
        field_mm: the side of a square scan's field. Like `spacing_mm`, it replaces what a file says.
        spacing_mm: as in a manifest's spacing column, or as numbers in that order.
        slices: take each folder's pictures or DICOM files as one volume. Models that need volumes always do.
        overwrite: replace results in `out` that are of another model or other options.
    """
    if field_mm is not None and (spacing_mm is not None or not 0 < field_mm <= 30):
        raise OctlibError("Give either --spacing-mm, or --field-mm with the scan's side in mm, such as 3.")
    spacing = None
    if spacing_mm is not None:
        spacing = parse_spacing("x".join(map(str, np.ravel(spacing_mm))), "--spacing-mm")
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
    given = [Path(inputs)] if isinstance(inputs, str | Path) else list(map(Path, inputs))
    scans, skipped = given_scans(given, slices, lambda words: problems.append(as_text(words)))
    if not scans:
        raise OctlibError("\n".join(problems + about_skipped(skipped)) or "No scans were given.")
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
            if all(measurer.problem(scan.path) for scan in scans):
                raise OctlibError(
                    f"No scan could be measured, so {folder} is as it was.\n{measurer.problem(scans[0].path)}"
                )
        destination.begin(settings)
        scans = destination.with_corrected(destination.journal.enter(scans))
        table = _measure_all(scans, measurer, destination, problems)
    records = (destination.journal.records[scan.name] for scan in scans)
    problems += [record.problem for record in records if record.problem]
    return Predictions(table, problems, bool(reader.about.get("synthetic")), skipped)


def _measure_all(
    scans: Sequence[Input], measurer: Measurer, destination: Destination, problems: Sequence[str]
) -> pd.DataFrame:
    """The tables are written every so often, and however the work ends."""
    journal = destination.journal

    def one(scan: Input) -> None:
        before = journal.records[scan.name]
        record = measurer.updated(before, CaseFiles(destination.keeper, scan.name, scan.path))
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
