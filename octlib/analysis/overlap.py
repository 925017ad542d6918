"""Overlap scores, from pixel counts."""

from typing import Any

import numpy as np
import pandas as pd

from octlib.analysis.columns import require


def counts(truth: np.ndarray, predicted: np.ndarray) -> dict[str, int]:
    """True and false positives and negatives of two boolean masks."""
    both, real, called = (int(np.count_nonzero(mask)) for mask in (truth & predicted, truth, predicted))
    return {"tp": both, "fp": called - both, "fn": real - both, "tn": truth.size - real - called + both}


def dice_of(tp: Any, fp: Any, fn: Any) -> Any:
    """Dice, from numbers, columns or tensors of counts."""
    return 2 * tp / (2 * tp + fp + fn)


def dice(cases: pd.DataFrame) -> pd.Series:
    """Of each row, from its `tp`, `fp` and `fn`. A miss scores 0.

    An empty reference gives NaN: what is marked there is a false alarm, to be reported as one.
    """
    require(cases, "tp", "fp", "fn")
    return dice_of(cases.tp, cases.fp, cases.fn).where(cases.tp + cases.fn > 0)


def jaccard(cases: pd.DataFrame) -> pd.Series:
    """TP / (TP + FP + FN), which is D / (2 - D)."""
    return dice(cases) / (2 - dice(cases))


def sensitivity(cases: pd.DataFrame) -> pd.Series:
    """TP / (TP + FN). NaN for an empty reference."""
    require(cases, "tp", "fn")
    return cases.tp / (cases.tp + cases.fn)


def specificity(cases: pd.DataFrame) -> pd.Series:
    """TN / (TN + FP)."""
    require(cases, "tn", "fp")
    return cases.tn / (cases.tn + cases.fp)


def mask_agreement(first: np.ndarray, second: np.ndarray) -> float:
    """Dice between two label masks, pooled over their classes. Two empty masks agree."""
    both = np.count_nonzero((first == second) & (first > 0))
    only_first = np.count_nonzero(first) - both
    only_second = np.count_nonzero(second) - both
    return float(dice_of(both, only_first, only_second)) if both + only_first + only_second else 1.0
