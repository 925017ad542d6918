"""Estimates as text for people."""

import pandas as pd


def with_interval(rows: pd.DataFrame, digits: int = 3, estimate: str = "estimate") -> pd.Series:
    """As in "0.739 (0.675 to 0.792)", from that column, `low` and `high`. What is missing is left out."""

    def text(value: float, low: float, high: float) -> str:
        ends = f" ({low:.{digits}f} to {high:.{digits}f})" if low < high else ""
        return f"{value:.{digits}f}{ends}" if pd.notna(value) else ""

    return pd.Series(map(text, rows[estimate], rows.low, rows.high), rows.index, str)


def wide(rows: pd.DataFrame, index: str, columns: str, shown: pd.Series) -> pd.DataFrame:
    """The texts `shown`, with a row for each level of `index` and a column for each level of `columns`."""
    table = rows.assign(shown=shown).pivot_table("shown", index, columns, "first", sort=False)
    return table.rename_axis(columns=None).fillna("")


def counted(rows: pd.DataFrame) -> str:
    """As in "n=181", or "n=181 x 3 seeds" where each case has a row for each seed."""
    seeds = max(1, rows.seed.nunique()) if "seed" in rows else 1
    return f"n={round(len(rows) / seeds)}" + (f" x {seeds} seeds" if seeds > 1 else "")
