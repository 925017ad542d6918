"""How a rerun differs from a reference run."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from octlib.analysis.text import with_interval
from octlib.report import summaries
from octlib.workflow.stored_runs import StoredRun

HEADLINE = "headline scores"
_NUMBERED_KEYS = ("seed", "wanted", "up_to")
_NOT_KEYS = ("profile", "verdict", "reason", "rule")
_ROUNDING = 1e-5


@dataclass(frozen=True)
class Comparison:
    """Of two runs of one notebook, data, profile and parameters.

    Attributes:
        verdicts: the claims whose verdict has changed.
        one_sided: the tables and estimates that only one run has.
        estimates: those that both have, and whether each has `moved` out of the reference's interval.
    """

    verdicts: pd.DataFrame
    one_sided: pd.DataFrame
    estimates: pd.DataFrame

    def summary(self) -> str:
        return (
            f"Changed verdicts: {len(self.verdicts)}. On one side only: {len(self.one_sided)}. "
            f"Moved: {self.estimates.moved.sum()} of {len(self.estimates)} estimates."
        )


def against(run: StoredRun, references: list[StoredRun]) -> Comparison | str:
    """The comparison with the reference that is like this run, or why there is none."""
    same_data = [other for other in references if (other.notebook, other.data) == (run.notebook, run.data)]
    if not same_data:
        return f"Not compared: the reference has no run of {run.notebook} on {run.data}."
    other = next((other for other in same_data if other.profile == run.profile), None)
    if not other:
        theirs = " and ".join(other.profile for other in same_data)
        return f"Not compared: this run is {run.profile}, and the reference has only {theirs}."
    ours, stored = (side.record["parameters"] for side in (run, other))
    unlike = [name for name in ours | stored if name != "executor" and ours.get(name) != stored.get(name)]
    return f"Not compared: they differ in {', '.join(unlike)}." if unlike else compare(run, other)


def compare(run: StoredRun, reference: StoredRun) -> Comparison:
    verdicts = pd.concat({"reference": _verdicts(reference), "rerun": _verdicts(run)}, axis=1, join="inner")
    changed = verdicts[verdicts.reference != verdicts.rerun].rename_axis("claim").reset_index()

    ours = _estimates(run)
    theirs = _estimates(reference)
    one_sided = []
    for side, (own, own_estimates), (other, other_estimates) in [
        ("the reference", (reference, theirs), (run, ours)),
        ("the rerun", (run, ours), (reference, theirs)),
    ]:
        tables = [name for name in own.files(".csv") if name not in other.files()]
        one_sided += [(name, "the whole table", side) for name in tables]
        lone = own_estimates.index.difference(other_estimates.index, sort=False)
        one_sided += [(table, of, side) for table, of in lone if table not in tables]

    ours, theirs = ours.align(theirs.dropna(subset=["low", "high"]), "inner", axis=0)
    slack = _ROUNDING * (1 + theirs.estimate.abs())
    columns = {
        "reference": with_interval(theirs, 4),
        "rerun": with_interval(ours, 4),
        "moved": ~ours.estimate.between(theirs.low - slack, theirs.high + slack),
    }
    only = pd.DataFrame(one_sided, columns=["table", "of", "only in"])
    return Comparison(changed, only, pd.DataFrame(columns).reset_index())


def _verdicts(run: StoredRun) -> pd.Series:
    return run["claims"].set_index("claim").verdict if "claims.csv" in run.files() else pd.Series(dtype=str)


def _estimates(run: StoredRun) -> pd.DataFrame:
    """The headline scores, then every estimate that has an interval, by `table` and what it is `of`."""
    tables = {HEADLINE: summaries.scores(run)}
    tables |= {name: run[name.removesuffix(".csv")] for name in run.files(".csv")}
    found = [pd.DataFrame({"table": [], "of": []} | dict.fromkeys(["estimate", "low", "high"], np.empty(0)))]
    for name, table in tables.items():
        if {"low", "high"} <= set(table) and len(table):
            value = table.columns[list(table).index("low") - 1]
            named = table.select_dtypes(exclude=["number", "bool"]).columns.difference(_NOT_KEYS)
            keys = [key for key in table if key in named or key in _NUMBERED_KEYS]
            of = table[keys].astype(str).fillna("").agg(", ".join, axis=1)
            found.append(table[["low", "high"]].assign(table=name, of=of, estimate=table[value]))
    return (
        pd.concat(found).dropna(subset="estimate").drop_duplicates(["table", "of"]).set_index(["table", "of"])
    )
