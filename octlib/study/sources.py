"""A study's scans: the model's outlines of them, and people's tracings and diagnoses."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from octlib.apply.destination import Destination
from octlib.apply.inputs import Source
from octlib.apply.journal import Record, pixel_hash
from octlib.apply.marker import read_marker
from octlib.apply.predict import predict, update
from octlib.apply.reader import open_reader
from octlib.data.check import is_loose
from octlib.data.folder import subfolders
from octlib.data.load import PHANTOM, data_name, is_public, load
from octlib.data.types import Case, Dataset
from octlib.errors import OctlibError
from octlib.study import phantoms

_LISTED = 5


@dataclass(frozen=True)
class Grader:
    """One person's tracings, by the names of the predictions' cases."""

    classes: tuple[str, ...]
    cases: Mapping[str, Case]

    def names_for(self, classes: Sequence[str]) -> dict[str, str]:
        """The grader's name for each of these classes that they traced. Two lone classes are the same."""
        if len(classes) == len(self.classes) == 1:
            return {classes[0]: self.classes[0]}
        theirs = {name.lower(): name for name in self.classes}
        return {name: theirs[name.lower()] for name in classes if name.lower() in theirs}


@dataclass(frozen=True)
class Study:
    """Predictions, with what people said of the same scans.

    Attributes:
        data: stands for the scans in figures: their name, and whether they are synthetic.
        records: of the cases that belong to it, each with its group and diagnosis if they are known.
        notes: what the user should know.
    """

    data: Dataset
    predictions: Destination
    records: list[Record]
    graders: dict[str, Grader]
    notes: list[str]

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.predictions.marker["classes"])


def open_study(data: str, home: Path, cfg: Any) -> Study:
    """Measure the scans into a folder under `home`, or bring the user's own predictions up to date."""
    only_predictions = not is_public(data) and (data == cfg.predictions or bool(read_marker(Path(data))))
    described = [] if only_predictions else _data_sets(data, cfg)
    if cfg.predictions or only_predictions:
        folder = Path(cfg.predictions or data)
        update(folder, cfg.model, described[:1] if is_public(data) else [])
        predictions = Destination(folder)
        records = list(predictions.journal.records.values())
    else:
        predictions, records = _measured(described[0] if is_public(data) else data, home, cfg)
    notes = [record.problem for record in records if record.problem][:_LISTED]
    if not any(record.rows for record in records):
        raise OctlibError("\n".join(["No scan could be measured.", *notes]))

    graders: dict[str, Grader] = {}
    for each in [*described, *map(load, cfg.graders)]:
        grader = Grader(each.classes, _matched(records, each))
        notes += _mismatches(each, grader, predictions)
        if described and each is described[0]:
            records = [_described(record, grader.cases.get(record.name)) for record in records]
        if grader.names_for(predictions.marker["classes"]):
            graders[f"grader {len(graders) + 1}"] = grader
    synthetic = any(record.place.startswith(f"{PHANTOM}:") for record in records)
    return Study(Dataset(data_name(data), (), (), synthetic), predictions, records, graders, notes)


def _measured(source: Source, home: Path, cfg: Any) -> tuple[Destination, list[Record]]:
    """Each model has its own folder. Other options replace its outlines, but not the corrected ones."""
    folder = home / f"predictions-{re.sub(r'[^A-Za-z0-9]+', '-', Path(cfg.model).resolve().name)}"
    by_diagnosis = isinstance(source, str) and Path(source).is_dir() and "volumes" in subfolders(Path(source))
    sizes = cfg.field_mm or None, cfg.spacing_mm or None
    found = predict(cfg.model, source, folder, *sizes, slices=cfg.slices or by_diagnosis, overwrite=True)
    predictions = Destination(folder)
    return predictions, [predictions.journal.records[name] for name in found.cases]


def _mismatches(data: Dataset, grader: Grader, predictions: Destination) -> list[str]:
    if not grader.cases:
        raise OctlibError(
            f"No scan of {data.name} is among those in {predictions.folder}. Give the same scans."
        )
    notes = []
    if (lacking := len(data) - len(grader.cases)) > 0:
        notes.append(f"{lacking} of the {len(data)} scans of {data.name} have no prediction.")
    classes = predictions.marker["classes"]
    if unused := [name for name in data.classes if name not in grader.names_for(classes).values()]:
        notes.append(
            f"The tracings of {', '.join(unused)} are not compared, as the model has {', '.join(classes)}. "
            "A manifest can rename them."
        )
    return notes


def _data_sets(data: str, cfg: Any) -> list[Dataset]:
    """The data, unless it is only a folder of scans. Phantoms come with a second grader."""
    if data == PHANTOM:
        return phantoms.with_two_graders(cfg.scans, open_reader(cfg.model).one_region)
    if is_public(data):
        return [load(data, diagnoses=open_reader(cfg.model).needs_volumes)]
    return [] if is_loose(Path(data)) else [load(data)]


def _matched(records: list[Record], data: Dataset) -> dict[str, Case]:
    """A prediction's case is the one with its pixels, or among copies the one with its name too."""
    by_pixels: dict[str, dict[str, Case]] = {}
    for case in data:
        with suppress(OctlibError):  # its prediction has failed too, and says why
            by_pixels.setdefault(pixel_hash(case.read().pixels), {})[case.name] = case
    by_name = {case.name: case for case in data}
    found = {}
    for record in records:
        if alike := by_pixels.get(record.pixels):
            found[record.name] = alike.get(record.name) or next(iter(alike.values()))
        elif not record.pixels and record.name in by_name:
            found[record.name] = by_name[record.name]
    return found


def _described(record: Record, case: Case | None) -> Record:
    if not case:
        return record
    said = {"group": case.group} | ({"diagnosis": case.diagnosis} if case.diagnosis else {})
    return replace(record, given=record.given | said)
