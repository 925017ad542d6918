"""Result tables as CSV: names stay text, to pandas and to a spreadsheet."""

import csv
import re
from functools import partial
from pathlib import Path

import pandas as pd

from octlib.files import atomic

TEXT = ("case", "group", "data", "model", "label", "setting", "vendor", "diagnosis", "file", "flag", "reason")
_FORMULA = r"^(?=[=+\-@\t\r'])"


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_table` drops."""
    safe = table.replace(dict.fromkeys(_text_columns(table), _FORMULA), "'", regex=True)
    safe = safe.rename(columns=lambda name: re.sub(_FORMULA, "'", str(name)))
    if "seed" in safe:  # empty where nothing was trained, which must not make the others floats
        safe = safe.astype({"seed": "Int64"})
    as_csv = partial(safe.to_csv, index=False, float_format="%.6g", lineterminator="\n")
    text = as_csv()
    if "\r" in text:  # the csv module would leave it unquoted, and so end the row there
        text = as_csv(quoting=csv.QUOTE_ALL)
    with atomic(Path(path)) as draft:
        draft.write_bytes(text.encode(errors="backslashreplace"))


def read_table(path: str | Path) -> pd.DataFrame:
    table = pd.read_csv(path, dtype=dict.fromkeys(TEXT, str), keep_default_na=False, na_values=[""])
    table = table.rename(columns=lambda name: name.removeprefix("'"))
    return table.assign(
        **{name: table[name].fillna("").str.removeprefix("'") for name in _text_columns(table)}
    )


def _text_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in table if pd.api.types.infer_dtype(table[name]) == "string"]
