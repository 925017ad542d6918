"""Checking that a table has what a function needs."""

import pandas as pd

from octlib.errors import MissingColumnError


def require(table: pd.DataFrame, *columns: str) -> None:
    for name in columns:
        if name not in table:
            raise MissingColumnError(f"This table has no column '{name}'. It needs: {', '.join(columns)}.")
