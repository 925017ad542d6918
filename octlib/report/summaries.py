"""A run's headline tables, claims and caveats, as text for people."""

from contextlib import suppress

import pandas as pd

from octlib.analysis.claims import DIGITS
from octlib.analysis.text import with_interval
from octlib.data.load import PHANTOM
from octlib.data.named import SOURCES
from octlib.declaration import FOLDER, Plot, paper
from octlib.errors import MissingTableError
from octlib.workflow.stored_runs import StoredRun


def claims(run: StoredRun) -> pd.DataFrame:
    rows = run["claims"]
    added = rows.reindex(columns=["seeds", "noise", "reason"])  # 0.2.0 stored none of these
    columns = {
        "claim": rows.claim,
        "data": rows.data,
        "profile": rows.profile,
        "rule": rows.rule + rows.margin.map(" {:g}".format),
        "paper": rows.paper.map("{:.3g}".format).replace("nan", ""),
        "ours": with_interval(rows, DIGITS),
        "n": rows.n.astype(str).replace("0", ""),
        "seeds": added.seeds.fillna(0).astype(int).astype(str).replace("0", ""),
        "noise": added.noise.map("{:.2g}".format).replace("nan", ""),
        "verdict": rows.verdict,
        "reason": added.reason.astype(object).fillna(""),
    }
    return pd.DataFrame(columns)


def headlines(run: StoredRun) -> list[pd.DataFrame]:
    with suppress(MissingTableError):
        return [table.reset_index() for table in paper(run.notebook).headlines(run)]
    return []


def scores(run: StoredRun) -> pd.DataFrame:
    """Each main model's chief score; empty if the paper declares none, or its table is missing."""
    with suppress(MissingTableError):
        if chief := paper(run.notebook).scores:
            return chief(run)
    return pd.DataFrame()


def about_data(name: str) -> str:
    """In Markdown. Nothing is known of a user's own."""
    if name == PHANTOM:
        return "The scans are synthetic, so no verdict is drawn from them."
    return f"`{name}`: {SOURCES[name].about} Credit: {SOURCES[name].credit}." if name in SOURCES else ""


def caveats(run: StoredRun) -> str:
    """In Markdown: what its data sets are, then the `caveats.md` that someone has put in its folder."""
    used = [run.data, *(each["name"] for each in run.record.get("data", ()) if each["name"] in SOURCES)]
    path = run.folder / "caveats.md"
    written = path.read_text(encoding="utf-8").strip() if path.exists() else ""
    return "\n\n".join(filter(None, [*map(about_data, dict.fromkeys(used)), written]))


def departures(notebook: str) -> str:
    path = FOLDER / notebook / "page.md"
    return path.read_text(encoding="utf-8").strip() if path.exists() else ""


def plots(run: StoredRun) -> list[tuple[Plot, list[str]]]:
    """A run's pictures, each with those of its tables that the run has."""
    found = (paper(run.notebook).plot(file.removesuffix(".png")) for file in run.files(".png"))
    return [(plot, [name for name in plot.tables() if name in run.files()]) for plot in found]
