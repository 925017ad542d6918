"""Scores of a classifier, from rows of the true `label` and `p_<class>`, under the bootstrap's weights."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from octlib.analysis.intervals import NO_ESTIMATE, Interval, bootstrap, weighted_mean

Score = Callable[[pd.DataFrame, np.ndarray], np.ndarray]
"""Rows, and (resample, row) weights, to a value for each resample."""


def classes_of(cases: pd.DataFrame) -> list[str]:
    return [column.removeprefix("p_") for column in cases if column.startswith("p_")]


def called(cases: pd.DataFrame) -> pd.Series:
    """The most probable class."""
    return cases.filter(regex="^p_").idxmax(axis=1).str.removeprefix("p_")


def _mean_over_classes(values: list[np.ndarray]) -> np.ndarray:
    """A class that a resample lacks is left out of it."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)


def balanced_accuracy(cases: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """The mean over classes of the share of a class's cases that are called right."""
    right = (called(cases) == cases.label).to_numpy()
    own = ((cases.label == name).to_numpy() for name in cases.label.unique())
    return _mean_over_classes([weighted_mean(weights[:, rows], right[rows]) for rows in own])


def class_auroc(name: str, cases: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """The chance that a case of the class outranks a case of another, with ties counting half."""
    scores = cases[f"p_{name}"].to_numpy()
    own = (cases.label == name).to_numpy()
    others = np.flatnonzero(~own)[scores[~own].argsort()]
    below = np.pad(weights[:, others].cumsum(axis=1), ((0, 0), (1, 0)))
    beaten = sum(below[:, scores[others].searchsorted(scores[own], side)] for side in ("left", "right")) / 2
    with np.errstate(invalid="ignore"):
        return (weights[:, own] * beaten).sum(axis=1) / (weights[:, own].sum(axis=1) * below[:, -1])


def auroc(cases: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """The mean over classes of the one-against-all AUROC."""
    return _mean_over_classes([class_auroc(name, cases, weights) for name in classes_of(cases)])


def score_interval(cases: pd.DataFrame, score: Score = balanced_accuracy) -> Interval:
    return bootstrap(cases, partial(score, cases))


def score_difference(first: pd.DataFrame, second: pd.DataFrame, score: Score = balanced_accuracy) -> Interval:
    """First minus second, each resample drawing the same groups and seeds for both."""
    if first.empty or second.empty:
        return NO_ESTIMATE
    both = pd.concat([first, second])
    cut = len(first)
    return bootstrap(both, lambda weights: score(first, weights[:, :cut]) - score(second, weights[:, cut:]))


def score_table(cases: pd.DataFrame, by: list[str], score: Score = balanced_accuracy) -> pd.DataFrame:
    """A score with its interval for each combination of `by`. `count` is the distinct cases."""
    rows = [
        {**dict(zip(by, key, strict=True)), **vars(score_interval(part, score)), "count": part.case.nunique()}
        for key, part in cases.groupby(by, sort=False)
    ]
    return pd.DataFrame(rows, columns=[*by, "estimate", "low", "high", "n", "count"])


def confusion(cases: pd.DataFrame) -> pd.DataFrame:
    """Counts, with a row for each true class and a column for each called one."""
    names = classes_of(cases)
    return pd.crosstab(cases.label.to_numpy(), called(cases).to_numpy()).reindex(
        index=names, columns=names, fill_value=0
    )
