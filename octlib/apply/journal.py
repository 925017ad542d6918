"""The record of every case in a folder of predictions, from which its tables are written."""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from octlib.apply.inputs import Input, unique_names
from octlib.apply.marker import TABLE
from octlib.data.reading import read_scan
from octlib.errors import OctlibError
from octlib.files import atomic
from octlib.workflow.tables import read_table

JOURNAL = ".octlib-cases"
_MEASURES = re.compile(r"(area|volume|perimeter)_(px|mm\d?)|label|circularity|flag|slices|diagnosis|p_.*")


@dataclass(frozen=True, slots=True)
class Record:
    """One case, and what its rows were measured from.

    Attributes:
        file: the scan's path as it was given.
        place: its path from the folder of predictions, which holds when both are moved or copied.
        pixels: a hash of the scan. Empty for rows that are known only from a table.
        spacing: the scan's, as text.
        correction: a hash of the corrected mask that was measured, if it was one.
        problem: why the last attempt failed. The rows are then those of an earlier one.
        given: as for an `Input`. It holds until the scan is given with something else.
        mask, pixel_mm: a hash of the mask that was measured, and its pixels' size if that is known.
        slices, thickness: a volume's rows of those tables.
    """

    name: str
    file: str
    place: str
    rows: list[dict[str, Any]] = field(default_factory=list)
    pixels: str = ""
    spacing: str = ""
    correction: str = ""
    problem: str = ""
    given: dict[str, str] = field(default_factory=dict)
    mask: str = ""
    pixel_mm: list[float] = field(default_factory=list)
    slices: list[dict[str, Any]] = field(default_factory=list)
    thickness: list[dict[str, Any]] = field(default_factory=list)


def pixel_hash(pixels: np.ndarray) -> str:
    digest = hashlib.sha256(str(pixels.shape).encode())
    digest.update(np.ascontiguousarray(pixels).data)
    return digest.hexdigest()[:32]


class Journal:
    """The records by name. Each is added to a hidden file as its case finishes, so a kill loses none."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.records: dict[str, Record] = {}
        self._path = self.folder / JOURNAL
        self._lock = Lock()
        if self._path.exists():
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a line that a kill cut short
                    record = Record(**json.loads(line))
                    self.records[record.name] = record
        elif (self.folder / TABLE).exists():
            self.records = self._from_table()

    def add(self, record: Record) -> None:
        with self._lock, self._path.open("a", encoding="ascii") as file:
            self.records[record.name] = record
            file.write(_line(record))

    def rewrite(self, records: Iterable[Record]) -> None:
        self.records = {record.name: record for record in records}
        with atomic(self._path) as draft, draft.open("w", encoding="ascii") as file:
            file.writelines(map(_line, self.records.values()))

    def path_of(self, record: Record) -> Path:
        return Path(os.path.normpath(self.folder / record.place))

    def enter(self, scans: Sequence[Input]) -> list[Input]:
        """Give each scan a record, and return them under their names.

        A scan that has a case keeps it, even if it has moved. Any other gets a free name, and goes last.
        """
        names = {record.place: record.name for record in self.records.values()}
        lost = _Lost(record for record in self.records.values() if not self.path_of(record).exists())
        places = {scan.path: self.place_of(scan) for scan in scans}
        known = []
        new = []
        for scan in scans:
            if name := names.get(places[scan.path]) or lost.take(scan.path):
                known.append(replace(scan, name=name))
            else:
                new.append(scan)
        entered = known + unique_names(new, self.records)
        for scan in entered:
            record = self.records.get(scan.name) or Record(scan.name, file="", place="")
            if record.place != places[scan.path]:
                record = replace(record, file=str(scan.path), place=places[scan.path])
            self.records[scan.name] = replace(record, given=record.given | scan.given)
        self.rewrite(self.records.values())
        return [replace(scan, given=self.records[scan.name].given) for scan in entered]

    def place_of(self, scan: Input) -> str:
        return scan.path.as_posix() if scan.read else self._place(scan.path)

    def _place(self, path: Path) -> str:
        try:
            return Path(os.path.relpath(path.resolve(), self.folder)).as_posix()
        except ValueError:  # on another Windows drive
            return path.resolve().as_posix()

    def _from_table(self) -> dict[str, Record]:
        """Format 1 has only its table, in which a path starts from wherever the command was run."""
        try:
            table = read_table(self.folder / TABLE)
            cases = table[["case", "file"]].astype(str).itertuples(index=False)
        except (ValueError, KeyError):
            raise OctlibError(
                f"{self.folder / TABLE} has lost its `case` or `file` column, or is no longer a UTF-8 file "
                "with commas. Save it so, or choose another --out."
            ) from None
        measures = table[list(filter(_MEASURES.fullmatch, table))].to_dict("records")
        records: dict[str, Record] = {}
        for (name, file), row in zip(cases, measures, strict=True):
            if name and not Path(name).is_absolute() and ".." not in Path(name).parts:
                record = records.setdefault(name, Record(name, file, self._place(Path(file))))
                record.rows.append({column: value for column, value in row.items() if not pd.isna(value)})
        return records


def _line(record: Record) -> str:
    """A line break comes first, to end any line that a kill cut short."""
    return "\n" + json.dumps({name: getattr(record, name) for name in record.__slots__})


class _Lost:
    """Cases whose file is gone. A scan that has moved is known by its pixels, or else by its path's end."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.file_names: set[str] = set()
        self.cases: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for record in records:
            file = Path(record.file)
            ending = tuple(part for part in file.parts if part != "..")
            self.file_names.add(file.name)
            self.cases[(record.pixels, file.name) if record.pixels else ending].append(record.name)

    def take(self, path: Path) -> str | None:
        """The name of the case that `path` now holds, if any. Each is given out once."""
        if path.name not in self.file_names:
            return None
        parts = path.absolute().parts
        keys = [parts[start:] for start in range(len(parts))]
        with suppress(OctlibError):
            keys.insert(0, (pixel_hash(read_scan(path).pixels), path.name))
        return next((self.cases[key].pop(0) for key in keys if self.cases.get(key)), None)
