"""The tables of a folder of predictions, from its records."""

from collections.abc import Sequence

import pandas as pd

from octlib.analysis.thickness import anatomical
from octlib.apply import flags
from octlib.apply.inputs import as_text
from octlib.apply.journal import Record

_LAST = ("circularity", "flag", "uncertainty", "group", "given_diagnosis", "eye", "file")


def measurements(records: Sequence[Record]) -> pd.DataFrame:
    """The rows of `measurements.csv`. Those of a case that has failed since are flagged."""
    rows = (
        {
            "case": record.name,
            **row,
            **({"flag": "outdated"} if record.problem else {}),
            "group": record.given.get("group"),
            "given_diagnosis": record.given.get("diagnosis"),
            "eye": record.given.get("eye"),
            "file": as_text(record.file),
        }
        for record in records
        for row in record.rows
    )
    table = pd.DataFrame(rows)
    if table.empty:
        return pd.DataFrame(columns=["case", "flag", "file"])
    table = table.drop(columns=[name for name in _LAST[3:] if table[name].isna().all()])
    own = table.get("flag", pd.Series("", table.index)).fillna("")
    table["flag"] = list(map(flags.joined, own, flags.of_batch(table)))
    last = [column for column in _LAST if column in table]
    table = table[[*table.columns.drop(last), *last]]
    # A classifier's `diagnosis` is the one that it predicts.
    return table if "diagnosis" in table else table.rename(columns={"given_diagnosis": "diagnosis"})


def slices(records: Sequence[Record]) -> pd.DataFrame:
    return pd.DataFrame({"case": record.name, **row} for record in records for row in record.slices)


def thickness(records: Sequence[Record]) -> pd.DataFrame:
    rows = []
    for record in records:
        for row in record.thickness:
            sector = anatomical(
                row["sector"], record.given.get("eye", ""), record.given.get("first_slice", "")
            )
            rows.append({"case": record.name, **row, "sector": sector})
    return pd.DataFrame(rows)
