"""Means, scores and their differences, each with its jackknife interval."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from octlib.analysis.columns import require
from octlib.analysis.jackknife import NO_ESTIMATE, Interval, Jackknife
from octlib.errors import OctlibError

Score = Callable[[pd.DataFrame, np.ndarray], np.ndarray]
"""Rows, and (sample, row) weights, to a value for each sample."""
_CASE = ["case", "group", "label"]
COLUMNS = ["estimate", "low", "high", "n", "seeds"]
"""What an interval adds to a table."""


def weighted_mean(weights: np.ndarray, values: np.ndarray | pd.Series) -> np.ndarray:
    """The mean in each sample, leaving out NaN."""
    values = np.asarray(values, float)
    with np.errstate(invalid="ignore"):
        return weights @ np.nan_to_num(values) / (weights @ np.isfinite(values).astype(float))


def mean_of(column: str, cases: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    return weighted_mean(weights, cases[column])


def score_interval(cases: pd.DataFrame, score: Score) -> Interval:
    if cases.empty:
        return NO_ESTIMATE
    samples = Jackknife(cases)
    return samples.interval(score(cases, samples.weights))


def score_difference(first: pd.DataFrame, second: pd.DataFrame, score: Score) -> Interval:
    """First minus second. A group or a training that both have is left out of both at once."""
    if first.empty or second.empty:
        return NO_ESTIMATE
    samples = Jackknife(pd.concat([first, second]))
    ones, others = np.hsplit(samples.weights, [len(first)])
    return samples.interval(score(first, ones) - score(second, others))


def _known(cases: pd.DataFrame, column: str) -> pd.DataFrame:
    require(cases, "group", column)
    return cases.dropna(subset=column)


def mean_interval(cases: pd.DataFrame, column: str) -> Interval:
    """The mean of a column. `cases` also needs `group`."""
    return score_interval(_known(cases, column), partial(mean_of, column))


def contrast_interval(first: pd.DataFrame, second: pd.DataFrame, column: str = "dice") -> Interval:
    """The mean of a column in one table minus that in another, whose rows need not pair up."""
    return score_difference(_known(first, column), _known(second, column), partial(mean_of, column))


def _one_model(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    require(rows, "case")
    if rows.duplicated(rows.columns.intersection([*_CASE, "seed"])).any():
        raise OctlibError("A table has a case twice. Choose the rows of one model in one experiment.")
    return _known(rows, column)


def difference_interval(first: pd.DataFrame, second: pd.DataFrame, column: str = "dice") -> Interval:
    """One model's mean minus another's, on the cases that both score. Both need `case` and `group`."""
    first = _one_model(first, column)
    second = _one_model(second, column)
    shared = first.filter(_CASE).drop_duplicates().merge(second.filter(_CASE).drop_duplicates())
    return contrast_interval(first.merge(shared), second.merge(shared), column)


def paired(first: pd.DataFrame, second: pd.DataFrame, column: str = "dice") -> pd.DataFrame:
    """The cases that two models both score, with `first`, `second` and their `difference`.

    Classes and seeds pair up too. A lone seed, or a method that has none, pairs with every seed.
    """
    first = _one_model(first, column)
    second = _one_model(second, column)
    seeds = [rows.seed.nunique() if "seed" in rows else 0 for rows in (first, second)]
    if seeds[1] <= min(1, seeds[0]):
        second = second.drop(columns="seed", errors="ignore")
    elif seeds[0] <= 1:
        first = first.drop(columns="seed", errors="ignore")
    one = first.filter([*_CASE, "seed"]).assign(first=first[column])
    other = second.filter([*_CASE, "seed"]).assign(second=second[column])
    pairs = one.merge(other)
    return pairs.assign(difference=pairs["first"] - pairs["second"])


def count(rows: pd.DataFrame) -> int:
    """The cases, or each case's classes, that these rows are of. A case's seeds and draws count once."""
    return len(rows.filter(["case", "label", "lesion"]).drop_duplicates()) if "case" in rows else len(rows)


def interval_table(cases: pd.DataFrame, by: list[str], score: str | Score = "dice") -> pd.DataFrame:
    """A column's mean, or a score, with its interval and `count`, for each combination of `by`.

    `cases` also needs `group`. The values must lie from 0 to 1.
    """
    require(cases, *by, "group", score if isinstance(score, str) else "case")
    rows = []
    for key, part in cases.groupby(by, sort=False, observed=True):
        scored = _known(part, score) if isinstance(score, str) else part
        found = score_interval(scored, partial(mean_of, score) if isinstance(score, str) else score)
        rows.append({**dict(zip(by, key, strict=True)), **vars(found.bounded()), "count": count(scored)})
    return pd.DataFrame(rows, columns=[*by, *COLUMNS, "count"])


def contrast_table(first: pd.DataFrame, second: pd.DataFrame, everything: str) -> pd.DataFrame:
    """First minus second in Dice, for each `label`, then for all of them under the name `everything`."""
    first = _known(first, "dice")
    parts = {
        label: (rows, second[second.label == label]) for label, rows in first.groupby("label", sort=False)
    }
    rows = [
        {"label": label, **vars(contrast_interval(one, other)), "count": count(one)}
        for label, (one, other) in (parts | {everything: (first, second)}).items()
    ]
    return pd.DataFrame(rows)
