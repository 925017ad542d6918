"""Scores of a classifier, from rows of the true `label` and `p_<class>`.

Each takes (sample, row) weights, and gives a value for each sample.
"""

import numpy as np
import pandas as pd

from octlib.analysis.columns import require
from octlib.analysis.intervals import weighted_mean
from octlib.analysis.roc import auc


def classes_of(cases: pd.DataFrame) -> list[str]:
    return [column.removeprefix("p_") for column in cases if column.startswith("p_")]


def called(cases: pd.DataFrame) -> pd.Series:
    """The most probable class."""
    best = cases.filter(regex="^p_").to_numpy().argmax(axis=1)
    return pd.Series(np.array(classes_of(cases))[best], cases.index)


def _mean_over_classes(values: list[np.ndarray]) -> np.ndarray:
    """A class that a sample lacks is left out of it."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)


def balanced_accuracy(cases: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """The mean over classes of the share of a class's cases that are called right.

    A column `right`, the share of a case's draws, may stand in for the probabilities.
    """
    require(cases, "label")
    right = cases["right"] if "right" in cases else called(cases) == cases.label
    recalls = [
        weighted_mean(weights[:, rows], right.to_numpy()[rows])
        for rows in cases.groupby("label").indices.values()
    ]
    return _mean_over_classes(recalls)


def against_the_rest(name: str, cases: pd.DataFrame) -> pd.DataFrame:
    """With the `truth` and `score` of one class against all the others."""
    require(cases, "label", f"p_{name}")
    return cases.assign(truth=cases.label == name, score=cases[f"p_{name}"])


def class_auroc(name: str, cases: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    return auc(against_the_rest(name, cases), weights)


def auroc(cases: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """The mean over classes of `class_auroc`."""
    areas = [class_auroc(name, cases, weights) for name in classes_of(cases)]
    return _mean_over_classes(areas)


def confusion(cases: pd.DataFrame) -> pd.DataFrame:
    """Counts, with a row for each true class and a column for each called one."""
    names = classes_of(cases)
    counts = pd.crosstab(cases.label.to_numpy(), called(cases).to_numpy())
    return counts.reindex(index=names, columns=names, fill_value=0)
