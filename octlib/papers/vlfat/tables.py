"""The paper's tables and ours, from classified cases and trained models."""

import math
from functools import partial

import numpy as np
import pandas as pd
from torch.nn import functional

from octlib.analysis.intervals import interval_table, score_difference
from octlib.data.types import Dataset
from octlib.models.cost import cost
from octlib.papers.vlfat.datasets import slice_counts
from octlib.papers.vlfat.names import FAT, VLFAT, published
from octlib.papers.vlfat.scores import (
    auroc,
    balanced_accuracy,
    called,
    class_auroc,
    classes_of,
)
from octlib.training.grid import Grid


def classes(data: Dataset) -> pd.DataFrame:
    """Each class's volumes, and their slice counts."""
    counts = slice_counts(data).groupby([case.diagnosis for case in data])
    table = counts.agg(volumes="size", fewest="min", mean="mean", most="max")
    return table.rename_axis("label").reset_index()


def accuracies(cases: pd.DataFrame, *by: str) -> pd.DataFrame:
    """Balanced accuracy with its interval, for each combination of these columns."""
    return interval_table(cases, list(by), balanced_accuracy)


def table1(cases: pd.DataFrame) -> pd.DataFrame:
    """Each model's two scores over all its seeds, beside the paper's and chance."""
    data = cases.data.iloc[0]
    accuracy = accuracies(cases, "model")
    accuracy["paper"] = accuracy.model.map(published("bacc", data))
    areas = interval_table(cases, ["model"], auroc)
    areas["paper"] = areas.model.map(published("auroc", data))
    chance = 1 / len(classes_of(cases))
    accuracy = accuracy.assign(score="balanced accuracy", chance=chance)
    return pd.concat([accuracy, areas.assign(score="AUROC", chance=0.5)])


def table2(cases: pd.DataFrame) -> pd.DataFrame:
    """Each model's AUROC on each class."""
    return pd.concat(
        interval_table(cases, ["model"], partial(class_auroc, name)).assign(label=name)
        for name in classes_of(cases)
    )


def by_length(swept: pd.DataFrame, trained_on: int) -> pd.DataFrame:
    """The share of draws that are called `right`, for each model, case and length.

    `unseen` marks the lengths other than FAT's training length, and all slices.
    """
    keys = ["data", "ordered", "model", "seed", "case", "group", "label", "wanted"]
    rows = swept.assign(right=called(swept) == swept.label)
    table = rows.groupby(keys, sort=False)[["slices", "right"]].mean().reset_index()
    return table.assign(unseen=~table.wanted.isin([trained_on, 0]))


def robustness(cases: pd.DataFrame, trained_on: int) -> pd.DataFrame:
    """Balanced accuracy against the slices `wanted`."""
    curve = accuracies(cases, "model", "wanted")
    curve["slices"] = curve.wanted.map(cases.groupby("wanted").slices.mean())
    return curve.assign(trained_on=trained_on)


def equal_lengths(cases: pd.DataFrame) -> pd.DataFrame:
    """VLFAT minus FAT, on the same volumes and slices."""
    rows = []
    for wanted, part in cases.groupby("wanted", sort=False):
        sides = part[part.model == VLFAT], part[part.model == FAT]
        gap = score_difference(*sides, balanced_accuracy)
        rows.append({"wanted": wanted, **vars(gap)})
    return pd.DataFrame(rows)


def similarity(grid: Grid, length: int) -> pd.DataFrame:
    """The cosine between each two PEs, after removing what all positions share."""
    rows = []
    for trained in grid:
        fat = trained.predictor().network.aggregator
        vectors = fat.embeddings(length).detach()
        vectors = functional.normalize(vectors - vectors.mean(dim=0))
        for (first, second), cosine in np.ndenumerate((vectors @ vectors.T).numpy()):
            rows.append((trained.job.model, first + 1, second + 1, cosine))
    return pd.DataFrame(rows, columns=["model", "first", "second", "similarity"])


def compute(cases: pd.DataFrame, grid: Grid) -> pd.DataFrame:
    """Balanced accuracy beside the operations for one volume."""
    by = ["model", "wanted"]
    table = accuracies(cases, *by).join(cases.groupby(by).slices.mean(), on=by)
    jobs = {trained.job.model: trained.job for trained in grid}

    def gmac(model: str, slices: float) -> float:
        stack = jobs[model].data.preprocessing
        trained = cost(jobs[model].build, (math.ceil(slices), *stack.shape)).gmac
        return float(trained + slices * stack.gmac())

    return table.assign(gmac=list(map(gmac, table.model, table.slices)))
