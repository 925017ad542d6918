"""A run's headline tables and claims, as text for people."""

import pandas as pd

from octlib.analysis.claims import DIGITS
from octlib.analysis.text import with_interval
from octlib.declaration import Plot, paper
from octlib.workflow.stored_runs import StoredRun


def claims(run: StoredRun) -> pd.DataFrame:
    rows = run["claims"]
    added = rows.reindex(columns=["seeds", "noise", "reason"])  # 0.2.0 stored none of these
    columns = {
        "claim": rows.claim,
        "data": rows.data,
        "profile": rows.profile,
        "rule": rows.rule + rows.margin.map(" {:g}".format),
        "paper": rows.paper.map("{:.3g}".format, na_action="ignore").fillna(""),
        "ours": with_interval(rows, DIGITS),
        "n": rows.n.astype(str).replace("0", ""),
        "seeds": added.seeds.fillna(0).astype(int).astype(str).replace("0", ""),
        "noise": added.noise.map("{:.2g}".format, na_action="ignore").fillna(""),
        "verdict": rows.verdict,
        "reason": added.reason.fillna(""),
    }
    return pd.DataFrame(columns)


def headlines(run: StoredRun) -> list[pd.DataFrame]:
    return [table.reset_index() for table in paper(run.notebook).headlines(run)]


def plots(run: StoredRun) -> list[tuple[Plot, list[str]]]:
    """A run's pictures, each with those of its tables that the run has."""
    found = (paper(run.notebook).plot(file.removesuffix(".png")) for file in run.files(".png"))
    return [(plot, [name for name in plot.tables() if name in run.files()]) for plot in found]
