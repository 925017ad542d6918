"""Which of a rerun's estimates lie outside a reference run's intervals."""

import pandas as pd

from octlib.analysis.text import with_interval
from octlib.workflow.stored_runs import StoredRun

_NUMBERED_KEYS = ("seed", "wanted", "up_to")
_NOT_KEYS = ("profile", "verdict", "reason", "rule")


def counterpart(run: StoredRun, references: list[StoredRun]) -> StoredRun | None:
    """The reference on the same notebook and data, of the same profile if there is one."""
    alike = [other for other in references if (other.notebook, other.data) == (run.notebook, run.data)]
    return min(alike, key=lambda other: other.profile != run.profile, default=None)


def compare(run: StoredRun, reference: StoredRun) -> pd.DataFrame:
    """A row for each estimate that both have, in any table with intervals, and whether it `moved`."""
    found = [
        pd.DataFrame({"table": [], "of": [], "reference": [], "rerun": [], "moved": pd.Series(dtype=bool)})
    ]
    for name in (file.removesuffix(".csv") for file in run.files(".csv") if file in reference.files()):
        ours, theirs = (side[name] for side in (run, reference))
        if not all({"low", "high"} <= set(table) and len(table) for table in (ours, theirs)):
            continue
        value = ours.columns[ours.columns.get_loc("low") - 1]
        named = ours.select_dtypes(exclude=["number", "bool"]).columns.difference(_NOT_KEYS, sort=False)
        keys = [key for key in ours if key in theirs and (key in named or key in _NUMBERED_KEYS)]
        ours, theirs = (
            table.set_index(table[keys].astype(str).agg(", ".join, axis=1)).dropna(subset=value)
            for table in (ours, theirs)
        )
        ours, theirs = ours.align(theirs.dropna(subset=["low", "high"]), "inner", axis=0)
        columns = {
            "table": name,
            "reference": with_interval(theirs, 4, value),
            "rerun": with_interval(ours, 4, value),
            "moved": ~ours[value].between(theirs.low, theirs.high),
        }
        found.append(pd.DataFrame(columns).rename_axis("of").reset_index())
    return pd.concat(found, ignore_index=True)
