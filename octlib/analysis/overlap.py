"""Overlap scores, from pixel counts."""

from typing import Literal

import numpy as np
import pandas as pd

EmptyRule = Literal["count misses", "drop either empty"]


def counts(truth: np.ndarray, predicted: np.ndarray) -> dict[str, int]:
    """True and false positives and negatives of two boolean masks."""
    both, real, called = (int(np.count_nonzero(mask)) for mask in (truth & predicted, truth, predicted))
    return {"tp": both, "fp": called - both, "fn": real - both, "tn": truth.size - real - called + both}


def dice(cases: pd.DataFrame, rule: EmptyRule = "count misses") -> pd.Series:
    """2 TP / (2 TP + FP + FN) for each row, or NaN where the rule leaves the row out.

    Both rules leave out an empty reference: what is marked there is a false alarm, to be reported as one.
    "count misses" scores an empty prediction 0. "drop either empty" (Philippi et al. 2023) leaves it out.
    """
    scored = cases.tp + cases.fn > 0
    if rule == "drop either empty":
        scored &= cases.tp + cases.fp > 0
    return (2 * cases.tp / (2 * cases.tp + cases.fp + cases.fn)).where(scored)


def jaccard(cases: pd.DataFrame) -> pd.Series:
    """TP / (TP + FP + FN), which is D / (2 - D)."""
    return dice(cases) / (2 - dice(cases))


def sensitivity(cases: pd.DataFrame) -> pd.Series:
    """TP / (TP + FN). NaN for an empty reference."""
    return cases.tp / (cases.tp + cases.fn)


def specificity(cases: pd.DataFrame) -> pd.Series:
    """TN / (TN + FP)."""
    return cases.tn / (cases.tn + cases.fp)


def size_quartile(cases: pd.DataFrame) -> pd.Series:
    """1 to 4: the rank of a non-empty reference among those of its class, by its share of the scan."""
    share = (cases.tp + cases.fn) / (cases.tp + cases.fn + cases.fp + cases.tn)
    return np.ceil(4 * share.where(share > 0).groupby([cases.model, cases.label]).rank(pct=True))


def mask_agreement(first: np.ndarray, second: np.ndarray) -> float:
    """Dice between two label masks, pooled over their classes. Two empty masks agree."""
    marked = np.count_nonzero(first) + np.count_nonzero(second)
    return 2 * np.count_nonzero((first == second) & (first > 0)) / marked if marked else 1.0
