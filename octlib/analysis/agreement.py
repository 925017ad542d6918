"""Agreement between two ways of measuring the same cases (Bland and Altman 1986)."""

import numpy as np
import pandas as pd

from octlib.analysis.columns import require
from octlib.analysis.intervals import COLUMNS, weighted_mean
from octlib.analysis.jackknife import NO_ESTIMATE, Interval, Jackknife

STATISTICS = ("bias", "lower_limit", "upper_limit", "proportional_bias", "r", "icc")


def agreement(pairs: pd.DataFrame) -> dict[str, Interval]:
    """Statistics of the columns `first` and `second`, each with its interval. It also needs `group`.

    bias: the mean of first - second. The limits of agreement, bias -+ 1.96 sample SDs, hold 95% of single
    differences; they are not the bias's interval. proportional_bias: the slope of the difference on the
    mean. r: Pearson's. icc: ICC(2,1) of Shrout and Fleiss, which unlike r falls with any bias.
    """
    require(pairs, "first", "second", "group")
    n = len(pairs)
    if n < 3:
        return dict.fromkeys(STATISTICS, NO_ESTIMATE)
    samples = Jackknife(pairs)
    weights = samples.weights
    first = pairs["first"].to_numpy(float)
    second = pairs["second"].to_numpy(float)
    difference = first - second
    mean = (first + second) / 2

    def covariance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        a = a - a.mean()
        b = b - b.mean()
        return (
            (weighted_mean(weights, a * b) - weighted_mean(weights, a) * weighted_mean(weights, b))
            * n
            / (n - 1)
        )

    bias = weighted_mean(weights, difference)
    variance = covariance(difference, difference).clip(0)
    between_cases = 2 * covariance(mean, mean)
    between_methods = n * bias**2 / 2
    error = variance / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        values = (
            bias,
            bias - 1.96 * np.sqrt(variance),
            bias + 1.96 * np.sqrt(variance),
            covariance(difference, mean) / covariance(mean, mean),
            covariance(first, second) / np.sqrt(covariance(first, first) * covariance(second, second)),
            (between_cases - error) / (between_cases + error + 2 * (between_methods - error) / n),
        )
    found = dict(zip(STATISTICS, map(samples.interval, values), strict=True))
    return found | {name: found[name].bounded(-1, 1) for name in ("r", "icc")}


def agreement_table(pairs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """A row for each statistic of each combination of `by`. The columns are as for `agreement`."""
    require(pairs, *by)
    rows = [
        {**dict(zip(by, key, strict=True)), "statistic": name, **vars(interval)}
        for key, part in pairs.groupby(by, sort=False)
        for name, interval in agreement(part).items()
    ]
    return pd.DataFrame(rows, columns=[*by, "statistic", *COLUMNS])


def against_reference(cases: pd.DataFrame, column: str) -> pd.DataFrame:
    """Each row's `column` as `first`, its `manual_<column>` as `second`, and their `difference`."""
    require(cases, "case", "group", column, f"manual_{column}")
    pairs = cases.filter(["model", "seed", "case", "group", "label", "unit"])
    pairs = pairs.assign(first=cases[column], second=cases[f"manual_{column}"])
    return pairs.assign(difference=pairs["first"] - pairs["second"])
