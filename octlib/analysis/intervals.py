"""95% intervals by a bootstrap that resamples whole groups, and seeds where there are several.

A resample is a row of weights, one for each case, so all resamples are computed in one matrix product.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

RESAMPLES = 2000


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
    cases = cases.dropna(subset=column)
    return bootstrap(cases, lambda weights: weighted_mean(weights, cases[column]))


def paired(first: pd.DataFrame, second: pd.DataFrame, column: str) -> pd.DataFrame:
    """The cases that both tables score, with `first`, `second` and their `difference`."""
    keys = [key for key in ("case", "group", "label", "seed") if key in first and key in second]
    sides = first[keys].assign(first=first[column]), second[keys].assign(second=second[column])
    pairs = sides[0].merge(sides[1], on=keys, validate="one_to_one").dropna()
    return pairs.assign(difference=pairs["first"] - pairs["second"])


def difference_interval(first: pd.DataFrame, second: pd.DataFrame, column: str) -> Interval:
    """The mean of first minus second, case by case."""
    return mean_interval(paired(first, second, column), "difference")


def spread_ratio(pairs: pd.DataFrame) -> Interval:
    """The SD over seeds of the mean score, first over second, from a `paired` table.

    Each resample of the groups also redraws each model's seeds. Under 4 seeds there is no interval, as so
    few runs say next to nothing about a spread.
    """
    seeds = np.unique(pairs["seed"])
    if len(seeds) < 2:
        return NO_ESTIMATE
    weights = resampling_weights(pairs[["group"]])
    random = np.random.default_rng(1)
    spreads = []
    for side in ("first", "second"):
        means = np.column_stack(
            [weighted_mean(weights, pairs[side].where(pairs["seed"] == s)) for s in seeds]
        )
        means[1:] = np.take_along_axis(means[1:], random.integers(len(seeds), size=means[1:].shape), axis=1)
        spreads.append(means.std(axis=1))
    with np.errstate(divide="ignore", invalid="ignore"):
        draws = np.minimum(spreads[0] / spreads[1], 1e6)
    return percentiles(draws if len(seeds) >= 4 else draws[:1], pairs["group"].nunique())


def contrast_interval(cases: pd.DataFrame, column: str, first: pd.Series, second: pd.Series) -> Interval:
    """The mean over the rows that `first` selects minus that over `second`'s, which need not pair up."""
    one = cases[column].where(first)
    other = cases[column].where(second)
    if one.isna().all() or other.isna().all():
        return NO_ESTIMATE
    scored = one.notna() | other.notna()
    return bootstrap(cases[scored], lambda w: weighted_mean(w, one[scored]) - weighted_mean(w, other[scored]))


def interval_table(cases: pd.DataFrame, by: list[str], column: str) -> pd.DataFrame:
    """The mean of a column with its interval, for each combination of `by`. `count` is the rows averaged."""
    rows = [
        {
            **dict(zip(by, key, strict=True)),
            **vars(mean_interval(part, column)),
            "count": part[column].count(),
        }
        for key, part in cases.groupby(by, sort=False, observed=True)
    ]
    return pd.DataFrame(rows, columns=[*by, "estimate", "low", "high", "n", "count"])
