"""A study's cases and measurements as tables."""

import re
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from octlib.analysis.overlap import mask_agreement
from octlib.apply.flags import EDITED
from octlib.apply.journal import Record
from octlib.apply.rows import Rows, lesion_rows, region_rows
from octlib.data.types import Scan
from octlib.study.decisions import ACCEPTED, REJECTED, decisions
from octlib.study.sources import Study

MODEL = "model"
_MEASURES = re.compile(r"(area|volume|perimeter)_(px|mm\d?)|circularity|p_.+|thickness_um")
_KEYS = ["case", "group", "diagnosis"]
_VALUES = [*_KEYS, "rater", "label", "measure", "value"]


def _keys(record: Record) -> dict[str, str]:
    """A case with no group is a patient of its own."""
    group = record.given.get("group", record.name)
    return {"case": record.name, "group": group, "diagnosis": record.given.get("diagnosis", "")}


def cases(study: Study) -> pd.DataFrame:
    """Every scan, with its `fate`: analysed, or why not."""
    decided = decisions(study.predictions)
    rows = []
    for record in study.records:
        flags = {flag for row in record.rows for flag in row.get("flag", "").split("; ") if flag}
        decision = decided.get(record.name, "")
        fates = {
            "failed": record.problem or not record.rows,
            REJECTED: decision == REJECTED,
            "no outline": "no FAZ" in flags,
        }
        fate = next((name for name, applies in fates.items() if applies), "analysed")
        rows.append(_keys(record) | {"fate": fate, "decision": decision, "flag": "; ".join(sorted(flags))})
    return pd.DataFrame(rows)


def counts(cases: pd.DataFrame) -> pd.DataFrame:
    """For each diagnosis, and for all: what became of its scans, and how the analysed ones were checked."""
    analysed = cases.fate == "analysed"
    tallies = pd.DataFrame(
        {
            "scans": 1,
            **{
                fate.replace(" ", "_"): cases.fate == fate
                for fate in ("failed", "no outline", REJECTED, "analysed")
            },
            ACCEPTED: analysed & (cases.decision == ACCEPTED),
            EDITED: analysed & cases.flag.str.contains(EDITED),
            "flagged": analysed & ~cases.flag.isin(["", EDITED]),
        }
    )
    parts = (
        dict(list(tallies.groupby(cases.diagnosis.replace("", "no diagnosis"))))
        if cases.diagnosis.any()
        else {}
    )
    rows = [
        {"diagnosis": name, **part.sum(), "analysed_groups": cases.group[part.index][analysed].nunique()}
        for name, part in [*parts.items(), ("all", tallies)]
    ]
    return pd.DataFrame(rows)


def _analysed(study: Study, cases: pd.DataFrame) -> list[Record]:
    kept = set(cases.case[cases.fate == "analysed"])
    return [record for record in study.records if record.name in kept]


def _long(record: Record, rater: str, rows: Rows, label: str) -> Iterator[dict]:
    for row in rows:
        for measure in filter(_MEASURES.fullmatch, row):
            about = {"rater": rater, "label": row.get("label", label), "measure": measure}
            yield _keys(record) | about | {"value": row[measure]}


def _tracings(study: Study, record: Record) -> dict[str, dict[str, np.ndarray]]:
    """Each grader's mask of each class that they looked for."""
    found = {}
    for name, grader in study.graders.items():
        if (case := grader.cases.get(record.name)) and case.labelled:
            mask = case.read().labels()
            shared = grader.names_for(study.classes).items()
            found[name] = {
                ours: mask == 1 + grader.classes.index(theirs)
                for ours, theirs in shared
                if theirs in case.labelled
            }
    return {name: masks for name, masks in found.items() if masks}


def values(study: Study, cases: pd.DataFrame) -> pd.DataFrame:
    """A row for each measure of each analysed case, by the model and by each grader, all measured alike."""
    rows: list[dict] = []
    for record in _analysed(study, cases):
        lone = study.classes[0] if "circularity" in record.rows[0] else ""
        rows += _long(record, MODEL, record.rows, lone)
        for row in record.thickness[:1]:
            rows += _long(record, MODEL, [row], row["sector"])
        for grader, masks in _tracings(study, record).items():
            for label, mask in masks.items():
                scan = Scan(mask, tuple(record.pixel_mm) or None, mask.view(np.uint8))
                rows += _long(
                    record, grader, region_rows(scan) if lone else lesion_rows((label,), scan), label
                )
    return pd.DataFrame(rows, columns=_VALUES).dropna(subset="value")


def overlaps(study: Study, cases: pd.DataFrame) -> pd.DataFrame:
    """Dice between each two raters, for each case and class that either of them marked."""
    rows = []
    for record in _analysed(study, cases):
        if tracings := _tracings(study, record):
            (shape,) = {mask.shape for masks in tracings.values() for mask in masks.values()}
            drawn = study.predictions.files(record).read_mask(shape, study.classes)
            raters = {
                MODEL: {name: drawn == number for number, name in enumerate(study.classes, start=1)}
            } | tracings
            for (first, ones), (second, others) in combinations(raters.items(), 2):
                for label in (
                    label for label in ones if label in others and (ones[label] | others[label]).any()
                ):
                    dice = mask_agreement(ones[label], others[label])
                    rows.append(
                        _keys(record) | {"comparison": f"{first} vs {second}", "label": label, "dice": dice}
                    )
    return pd.DataFrame(rows, columns=[*_KEYS, "comparison", "label", "dice"])


def pairs(values: pd.DataFrame) -> pd.DataFrame:
    """Each two raters' areas or volumes of one case, as `first` and `second`."""
    sizes = values[values.measure.str.match("area_|volume_")]
    keys = [*_KEYS, "label", "measure"]
    found = [
        ones[keys]
        .assign(first=ones.value)
        .merge(others[keys].assign(second=others.value))
        .assign(comparison=f"{first} vs {second}")
        for (first, ones), (second, others) in combinations(sizes.groupby("rater", sort=False), 2)
    ]
    table = pd.concat(found) if found else pd.DataFrame(columns=[*keys, "first", "second", "comparison"])
    return table.assign(difference=table["first"] - table["second"])


def in_brief(counts: pd.DataFrame, values: pd.DataFrame) -> str:
    """What someone who reads no table must still be told."""
    total = counts.iloc[-1]
    text = f"Scans analysed: {total.analysed} of {total.scans}. "
    text += f"Rejected: {total.rejected}. Flagged: {total.flagged}."
    if in_pixels := values.case[values.measure.str.endswith("_px")].nunique():
        text += f" Measured in pixels: {in_pixels}. Give field_mm or spacing_mm for mm."
    return text
