"""A run's headline tables and claims, as text for people."""

from collections.abc import Callable

import pandas as pd

from octlib.analysis.intervals import interval_table
from octlib.analysis.overlap import dice
from octlib.workflow.stored_runs import StoredRun


def with_interval(rows: pd.DataFrame, digits: int = 3, estimate: str = "estimate") -> pd.Series:
    """As in "0.739 (0.675 to 0.792)". What is missing is left out."""

    def text(value: float, low: float, high: float) -> str:
        ends = f" ({low:.{digits}f} to {high:.{digits}f})" if low < high else ""
        return f"{value:.{digits}f}{ends}" if pd.notna(value) else ""

    return pd.Series(map(text, rows[estimate], rows.low, rows.high), rows.index, str)


def _wide(rows: pd.DataFrame, index: str, columns: str, shown: pd.Series) -> pd.DataFrame:
    table = rows.assign(shown=shown).pivot_table("shown", index, columns, "first", sort=False)
    return table.rename_axis(columns=None).fillna("")


def claims(run: StoredRun) -> pd.DataFrame:
    rows = run["claims"]
    columns = {
        "claim": rows.claim,
        "data": rows.data,
        "profile": rows.profile,
        "rule": rows.rule + rows.margin.map(" {:g}".format),
        "paper": rows.paper.map("{:.3g}".format, na_action="ignore").fillna(""),
        "ours": with_interval(rows, 4),
        "n": rows.n.astype(str).replace("0", ""),
        "verdict": rows.verdict,
    }
    return pd.DataFrame(columns)


def _lwbna(run: StoredRun) -> list[pd.DataFrame]:
    overlap = interval_table(run["cases"].assign(dice=dice).drop(columns="seed"), ["model"], "dice")
    overlap = overlap.set_index("model")
    agreed = run["agreement"].query("images == 'all' and comparison.str.endswith(' vs manual')")
    agreed = agreed.assign(model=agreed.comparison.str.removesuffix(" vs manual"))
    table = _wide(agreed, "model", "statistic", with_interval(agreed, 4))[["bias", "r"]]
    table.insert(0, f"Dice, {overlap['count'].max()} images", with_interval(overlap))
    areas = run["auc"].query("model in ('manual', 'threshold', 'LWBNA_Unet')")
    by_measure = _wide(areas, "model", "measure", with_interval(areas, 2))
    return [
        table.rename(columns={"bias": "area bias"}),
        by_measure.add_prefix(f"AUC on {areas.data.iloc[0]}, "),
    ]


def _swin_unetr(run: StoredRun) -> list[pd.DataFrame]:
    rows = run["summary"]
    rows["column"] = rows.label + " Dice, " + rows["count"].astype(str) + " masks"
    table = _wide(rows, "model", "column", with_interval(rows, estimate="dice"))
    total = rows[rows.label == "weighted"].set_index("model")
    dry = run["false_alarms"].query("label == 'any lesion'")
    table["weighted, by the paper's rule (misses dropped)"] = total.apply(
        "{0.papers_rule:.3f} ({0.dropped})".format, axis=1
    )
    if len(dry):
        table[f"false alarms, {dry['count'].max()} dry scans"] = dry.set_index("model").estimate.map(
            "{:.0%}".format
        )
    return [table]


def _patches(run: StoredRun) -> list[pd.DataFrame]:
    cases = run["cases"].assign(dice=dice)
    gaps = run["differences"].query("label == 'all classes'")
    cases["model"] = cases.network + ", " + cases["mode"]
    means = interval_table(cases, ["model", "input"], "dice")
    table = _wide(means, "model", "input", with_interval(means)).add_prefix("Dice, ")
    return [table.join(with_interval(gaps.set_index("model")).rename("patch minus full"))]


def _vlfat(run: StoredRun) -> list[pd.DataFrame]:
    rows = run["table1"]
    curve = run["robustness"].query("model in ('ViT/FAT', 'ViT/VLFAT')")
    table = _wide(rows, "model", "score", with_interval(rows, 2))
    by_length = _wide(curve, "wanted", "model", with_interval(curve, 2))
    by_length["VLFAT minus FAT"] = with_interval(run["equal_lengths"].set_index("wanted"), 2)
    heading = f"slices tested, {curve['count'].max()} long volumes"
    return [
        table.add_suffix(f", {rows['count'].max()} volumes"),
        by_length.rename({0: "all"}).rename_axis(heading),
    ]


_HEADLINES: dict[str, Callable[[StoredRun], list[pd.DataFrame]]] = {
    "lwbna": _lwbna,
    "swin_unetr": _swin_unetr,
    "patches": _patches,
    "vlfat": _vlfat,
}


def headlines(run: StoredRun) -> list[pd.DataFrame]:
    return (
        [table.reset_index() for table in _HEADLINES[run.notebook](run)] if run.notebook in _HEADLINES else []
    )
