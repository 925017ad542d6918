"""A folder of predictions, which one command at a time adds to."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from octlib.apply import flags, tables
from octlib.apply.inputs import Input
from octlib.apply.journal import Journal, Record
from octlib.apply.marker import (
    FORMAT,
    MARKER,
    PROBLEMS,
    SLICES,
    SUBFOLDERS,
    TABLE,
    THICKNESS,
    differences,
    read_marker,
)
from octlib.apply.masks import CaseFiles
from octlib.files import write_json
from octlib.owned import Keeper
from octlib.workflow.tables import write_table


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait until no other command writes in the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".octlib-lock")
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        print(f"Waiting for another `octlib predict` to finish in {folder}.", flush=True)
        held = lock.acquire()
    with held:
        yield


class Destination:
    """The cases in a folder, and the settings that all of them were measured with."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.marker = read_marker(folder)
        self.keeper = Keeper(folder, unlisted=[MARKER])
        self.journal = Journal(folder)
        if not self.marker:  # a person who emptied the folder may have missed its hidden files
            self.journal.records.clear()

    def files(self, record: Record) -> CaseFiles:
        return CaseFiles(self.keeper, record.name, self.journal.path_of(record))

    def conflicts(self, settings: dict[str, Any]) -> list[str]:
        """How the settings differ from those of the rows that are here."""
        measured = any(record.rows for record in self.journal.records.values())
        return differences(self.marker, settings) if measured else []

    def begin(self, settings: dict[str, Any]) -> None:
        """Take on the settings, and clear away the results of others and the drafts of a killed command."""
        for draft in [path for name in SUBFOLDERS for path in (self.folder / name).rglob(".writing-*")]:
            shutil.rmtree(draft, ignore_errors=True)
        records = list(self.journal.records.values())
        if self.marker and differences(self.marker, settings):
            self.keeper.remove(TABLE)
            same_classes = self.marker.get("classes") == settings["classes"]
            for record in records:
                self._clear(record, same_classes)
            records = [
                replace(r, rows=[], slices=[], thickness=[], problem="")
                for r in records
                if self.files(r).corrections()
            ]
        elif (
            self.marker.get("format") == 1 and self.marker.get("model") == "faz"
        ):  # it had other weights then
            for row in (row for record in records for row in record.rows):
                row["flag"] = flags.joined(row.get("flag", ""), flags.EARLIER_MODEL)
        self.journal.rewrite(filter(self._matters, records))
        if self.marker.get("format") != FORMAT or differences(self.marker, settings):
            with self.keeper.writing(MARKER) as draft:
                write_json(draft, {"format": FORMAT, "octlib": version("octlib"), **settings})

    def _clear(self, record: Record, same_classes: bool) -> None:
        """Remove a case's files, but for a correction that still holds."""
        files = self.files(record)
        staying = files.corrections() if same_classes and record.pixels else []
        for name in (*files.masks(), files.overlay, files.map, files.scan_copy):
            if name not in staying:
                self.keeper.remove(name)

    def _matters(self, record: Record) -> bool:
        """Whether a case has rows, a correction, or a scan to measure. If not, its name is free."""
        files = self.files(record)
        return bool(record.rows or files.source.exists() or files.corrections())

    def with_corrected(self, scans: Sequence[Input]) -> list[Input]:
        """These scans, and those of other cases whose mask has been corrected since it was measured."""
        given = {scan.name for scan in scans}
        more = []
        for record in self.journal.records.values():
            if record.name in given or not record.rows:
                continue
            files = self.files(record)
            within_reach = files.source.exists() or (record.pixels and not record.problem)
            if within_reach and files.correction_hash() != record.correction:
                more.append(Input(record.name, files.source, record.given))
        return [*scans, *more]

    def save_tables(self, other_problems: Sequence[str]) -> pd.DataFrame:
        """Write the measurements, which are returned, and every other table that has rows."""
        records = list(self.journal.records.values())
        problems = [*other_problems, *(record.problem for record in records if record.problem)]
        written = {
            TABLE: tables.measurements(records),
            SLICES: tables.slices(records),
            THICKNESS: tables.thickness(records),
            PROBLEMS: pd.DataFrame({"problem": problems}),
        }
        for name, table in written.items():
            if name == TABLE or len(table):
                with self.keeper.writing(name) as draft:
                    write_table(table, draft)
            elif name == PROBLEMS or self.keeper.ledger.owns(name):
                self.keeper.remove(name)
        return written[TABLE]
