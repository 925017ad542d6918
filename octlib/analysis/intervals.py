"""95% intervals by a bootstrap that resamples whole groups, and seeds where there are several.

A resample is a row of weights, one for each case, so all resamples are computed in one matrix product.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from octlib.analysis.columns import require
from octlib.errors import OctlibError

RESAMPLES = 2000
Score = Callable[[pd.DataFrame, np.ndarray], np.ndarray]
"""Rows, and (resample, row) weights, to a value for each resample."""
_PAIRED_BY = ["case", "group", "label", "seed"]


@dataclass(frozen=True)
class Interval:
    """An estimate, its 95% interval, and the number of groups behind it."""

    estimate: float
    low: float
    high: float
    n: int


NO_ESTIMATE = Interval(np.nan, np.nan, np.nan, 0)


def resampling_weights(cases: pd.DataFrame) -> np.ndarray:
    """(1 + RESAMPLES, cases): the sample itself, then how often each resample draws each case."""
    require(cases, "group")
    random = np.random.default_rng(0)
    weights = np.ones((RESAMPLES + 1, len(cases)), np.float32)
    for column in ("group", "seed"):
        if column in cases:
            codes, levels = pd.factorize(cases[column], sort=True)
            weights[1:] *= random.multinomial(len(levels), [1 / len(levels)] * len(levels), RESAMPLES)[
                :, codes
            ]
    return weights


def weighted_mean(weights: np.ndarray, values: np.ndarray | pd.Series) -> np.ndarray:
    """The mean in each resample, leaving out NaN."""
    values = np.asarray(values, float)
    with np.errstate(invalid="ignore"):
        return weights @ np.nan_to_num(values) / (weights @ np.isfinite(values).astype(float))


def percentiles(draws: np.ndarray, groups: int) -> Interval:
    """The interval of a statistic computed under `resampling_weights`. One group gives no interval."""
    resampled = draws[1:][np.isfinite(draws[1:])]
    low, high = np.percentile(resampled, [2.5, 97.5]) if groups > 1 and len(resampled) else (np.nan, np.nan)
    return Interval(float(draws[0]), float(low), float(high), groups)


def bootstrap(cases: pd.DataFrame, statistic: Callable[[np.ndarray], np.ndarray]) -> Interval:
    """`statistic` maps the matrix of weights to a value for each of its rows."""
    if cases.empty:
        return NO_ESTIMATE
    return percentiles(statistic(resampling_weights(cases)), cases["group"].nunique())


def mean_interval(cases: pd.DataFrame, column: str) -> Interval:
    """The mean of a column. `cases` also needs `group`."""
    require(cases, "group", column)
    cases = cases.dropna(subset=column)
    return bootstrap(cases, lambda weights: weighted_mean(weights, cases[column]))


def paired(first: pd.DataFrame, second: pd.DataFrame, column: str = "dice") -> pd.DataFrame:
    """The cases that both tables score, with `first`, `second` and their `difference`.

    Both need `case`, `group` and that column. Classes and seeds pair up too; a lone seed, with every seed.
    """
    for rows in (first, second):
        require(rows, "case", "group", column)
    if "seed" in second and second.seed.nunique() == 1:
        second = second.drop(columns="seed")
    elif "seed" in first and first.seed.nunique() == 1:
        first = first.drop(columns="seed")
    one = first.filter(_PAIRED_BY).assign(first=first[column])
    other = second.filter(_PAIRED_BY).assign(second=second[column])
    if any(rows.duplicated(rows.columns.intersection(_PAIRED_BY)).any() for rows in (one, other)):
        raise OctlibError("A table has a case twice. Choose the rows of one model in one experiment.")
    pairs = one.merge(other).dropna()
    return pairs.assign(difference=pairs["first"] - pairs["second"])


def difference_interval(first: pd.DataFrame, second: pd.DataFrame, column: str = "dice") -> Interval:
    """The mean of first minus second, case by case. The tables are as for `paired`."""
    return mean_interval(paired(first, second, column), "difference")


def contrast_interval(first: pd.DataFrame, second: pd.DataFrame, column: str = "dice") -> Interval:
    """The mean of a column in one table minus that in another, whose rows need not pair up."""

    def mean(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
        return weighted_mean(weights, rows[column])

    for rows in (first, second):
        require(rows, "group", column)
    return score_difference(first.dropna(subset=column), second.dropna(subset=column), mean)


def score_difference(first: pd.DataFrame, second: pd.DataFrame, score: Score) -> Interval:
    """First minus second, each resample drawing the same groups and seeds for both."""
    if first.empty or second.empty:
        return NO_ESTIMATE
    both = pd.concat([first, second])
    cut = len(first)
    return bootstrap(both, lambda weights: score(first, weights[:, :cut]) - score(second, weights[:, cut:]))


def interval_table(cases: pd.DataFrame, by: list[str], score: str | Score = "dice") -> pd.DataFrame:
    """A column's mean, or a score, with its interval, for each combination of `by`.

    `cases` also needs `group`. `count` is the rows that were averaged or, for a score, the distinct cases.
    """
    require(cases, *by, "group", score if isinstance(score, str) else "case")
    rows = []
    for key, part in cases.groupby(by, sort=False, observed=True):
        if isinstance(score, str):
            found = mean_interval(part, score)
            count = part[score].count()
        else:
            found = bootstrap(part, partial(score, part))
            count = part.case.nunique()
        rows.append({**dict(zip(by, key, strict=True)), **vars(found), "count": count})
    return pd.DataFrame(rows, columns=[*by, "estimate", "low", "high", "n", "count"])
