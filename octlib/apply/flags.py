"""Reasons to look at a prediction before trusting it."""

from typing import Any

import numpy as np
import pandas as pd

from octlib.analysis.quality import Kind, is_upside_down, middle_slice, resembles_b_scan, resembles_octa
from octlib.data.types import as_volume

EDITED = "edited"
EARLIER_MODEL = "earlier model"
CHECK_THE_FIELD = "check the field"
FAZ_MM2 = (0.05, 1.0)
WIDTH_MM = (1.5, 30.0)
"""A FAZ or a B-scan outside these is rare, and more often comes of a wrong spacing."""
MEDIAN_FAZ_MM2 = (0.15, 0.75)
LEAST_BATCH = 5


def joined(*flags: str) -> str:
    return "; ".join(filter(None, flags))


def raised(flags: dict[str, Any]) -> str:
    return joined(*(name for name, on in flags.items() if on))


def of_scan(pixels: np.ndarray, expected: Kind) -> str:
    """How a scan differs from the kind that the model was trained on."""
    image = middle_slice(pixels)
    if expected == "angiogram":
        return raised({"unlike OCTA": not resembles_octa(image)})
    if expected == "other":
        return ""
    if not resembles_b_scan(image):
        return "unlike a B-scan"
    volume = as_volume(pixels)
    votes = [is_upside_down(one) for one in volume[:: 1 + len(volume) // 5]]
    return raised({"upside down": np.mean(votes) > 0.5})


def of_batch(table: pd.DataFrame) -> pd.Series:
    """For each row. Halving a field quarters every area, which leaves each plausible but not their median."""
    areas = table.reindex(columns=["area_mm2", "circularity"]).dropna().area_mm2
    is_odd = len(areas) >= LEAST_BATCH and not MEDIAN_FAZ_MM2[0] <= areas.median() <= MEDIAN_FAZ_MM2[1]
    return pd.Series(np.where(is_odd & table.index.isin(areas.index), CHECK_THE_FIELD, ""), table.index)


def counted(table: pd.DataFrame) -> dict[str, int]:
    """The number of cases that have each flag."""
    each = table.assign(flag=table.flag.map(lambda text: text.split("; "))).explode("flag")
    return {str(flag): rows.case.nunique() for flag, rows in each[each.flag != ""].groupby("flag")}
