"""A stored table as a page shows it: a preview, and what its columns mean."""

import math
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path

import pandas as pd

MOST_ROWS = 500
_MEANINGS = tomllib.loads(Path(__file__).with_name("columns.toml").read_text(encoding="utf-8"))


def meaning(column: str) -> str:
    """Empty for a column of a reader's own."""
    alike = (text for pattern, text in _MEANINGS.items() if fnmatchcase(column, pattern))
    return str(_MEANINGS.get(column) or next(alike, ""))


def preview(table: pd.DataFrame) -> pd.DataFrame:
    """About `MOST_ROWS` rows, shared among the models."""
    if len(table) > MOST_ROWS and "model" in table:
        table = table.groupby("model", sort=False).head(math.ceil(MOST_ROWS / table.model.nunique()))
    elif len(table) > MOST_ROWS:
        table = table.head(MOST_ROWS)
    return table.convert_dtypes().astype(object).fillna("")
