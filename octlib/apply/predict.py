"""`octlib predict`: from files to masks and measurements."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from octlib.apply.inputs import MARKER, check_destination, inside_margins, named_scans, with_field
from octlib.apply.masks import write_mask
from octlib.apply.readings import open_reader
from octlib.data.formats.header import parse_spacing
from octlib.data.reading import read_scan
from octlib.errors import OctlibError
from octlib.files import write_json
from octlib.workflow.tables import write_table

_IN_FLIGHT = 256


@dataclass(frozen=True)
class Predictions:
    """The rows of `measurements.csv`, and a message for each input that has none."""

    table: pd.DataFrame
    problems: list[str]
    synthetic: bool


def predict(
    model: str | Path,
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    field_mm: float | None = None,
    spacing_mm: str | float | tuple[float, ...] | None = None,
    slices: bool = False,
) -> Predictions:
    """Apply "faz" or a model folder to files and folders. A bad file is reported, and the others finish.

    Args:
        field_mm: the side of a square scan's field. Like `spacing_mm`, it replaces what a file says.
        spacing_mm: as in a manifest's spacing column, or as numbers in that order.
        slices: take the pictures of each folder as one volume. Models that need volumes always do.
    """
    if field_mm is not None and (spacing_mm is not None or not 0 < field_mm <= 30):
        raise OctlibError("Give either --spacing-mm, or --field-mm with the scan's side in mm, such as 3.")
    spacing = (
        None
        if spacing_mm is None
        else parse_spacing("x".join(map(str, np.ravel(spacing_mm))), "--spacing-mm")
    )
    reader = open_reader(model)
    folder = Path(out)
    problems: list[str] = []
    given = [Path(inputs)] if isinstance(inputs, str | Path) else map(Path, inputs)
    scans = named_scans(given, slices or reader.needs_volumes, problems.append)
    if not scans:
        raise OctlibError("\n".join(problems) or "No scans were given.")
    check_destination(folder, scans.values())
    settings = {"field_mm": field_mm, "spacing_mm": spacing, "classes": reader.classes}
    write_json(folder / MARKER, {"format": 1, "octlib": version("octlib"), **reader.about, **settings})

    def one(name: str) -> list[dict[str, Any]] | str:
        try:
            scan = read_scan(scans[name]).spaced(spacing)
        except OctlibError as error:
            return str(error)
        try:
            inside = (..., *inside_margins(scan.pixels))
            cut = replace(scan, pixels=scan.pixels[inside])
            found, rows = reader.read(with_field(cut, field_mm) if field_mm else cut)
            if found is not None:
                mask = np.zeros(scan.pixels.shape, np.uint8)
                mask[inside] = found
                write_mask(mask, scan, scans[name], reader.classes, folder, name)
        except Exception as error:  # whatever one odd scan sets off, the others must finish
            return f"{scans[name]}: {error if isinstance(error, OctlibError) else repr(error)}"
        return [{"case": name, **row, "file": str(scans[name])} for row in rows]

    tables = []
    names = iter(scans)
    with (
        ThreadPoolExecutor(min(8, os.cpu_count() or 1) if reader.parallel else 1) as pool,
        tqdm(total=len(scans), unit="scan", disable=None) as bar,
    ):
        while some := list(islice(names, _IN_FLIGHT)):
            rows: list[dict[str, Any]] = []
            for outcome in pool.map(one, some):
                problems += [outcome] if isinstance(outcome, str) else []
                rows += [] if isinstance(outcome, str) else outcome
                bar.update()
            tables += [pd.DataFrame(rows)] if rows else []
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=["case", "file"])
    table = table[sorted(table, key=lambda column: column in ("circularity", "flag", "file"))]
    write_table(table, folder / "measurements.csv")
    (folder / "problems.csv").unlink(missing_ok=True)
    if problems:
        write_table(pd.DataFrame({"problem": problems}), folder / "problems.csv")
    return Predictions(table, problems, bool(reader.about.get("synthetic")))
