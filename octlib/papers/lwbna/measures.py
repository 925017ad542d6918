"""What the paper's claims estimate, besides differences of means."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import fdtri

from octlib.analysis.agreement import against_reference, agreement
from octlib.analysis.intervals import (
    difference_interval,
    score_difference,
    score_interval,
    weighted_mean,
)
from octlib.analysis.jackknife import NO_ESTIMATE, Interval, Jackknife
from octlib.analysis.measures import Measure
from octlib.analysis.roc import auc

POOR_DICE = 0.94


def area_agreement(statistic: str, cases: pd.DataFrame) -> Interval:
    return agreement(against_reference(cases, "area"))[statistic]


def area_error_difference(first: pd.DataFrame, second: pd.DataFrame) -> Interval:
    def with_error(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(error=(rows.area - rows.manual_area).abs())

    return difference_interval(with_error(first), with_error(second), "error")


def poor_share_difference(first: pd.DataFrame, second: pd.DataFrame) -> Interval:
    def with_poor(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(poor=rows.dice <= POOR_DICE).dropna(subset="dice")

    return difference_interval(with_poor(first), with_poor(second), "poor")


def spread_ratio(first: pd.DataFrame, second: pd.DataFrame) -> Interval:
    """The SD over seeds of the mean Dice, first over second.

    On a log scale, the reach of the F interval for so few seeds is added in squares
    to that of the jackknife over groups.
    """
    both = pd.concat([first, second])
    samples = Jackknife(both[["group"]])
    seeds = min(first.seed.nunique(), second.seed.nunique())
    if seeds < 2:
        return replace(NO_ESTIMATE, n=samples.groups, seeds=seeds)
    spreads = []
    for rows, weights in zip(
        (first, second), np.hsplit(samples.weights, [len(first)]), strict=True
    ):
        of_seed = (rows.dice.where(rows.seed == seed) for seed in rows.seed.unique())
        means = [weighted_mean(weights, dice) for dice in of_seed]
        spreads.append(np.std(means, axis=0, ddof=1))
    with np.errstate(divide="ignore", invalid="ignore"):
        log = samples.interval(np.log(spreads[0] / spreads[1]))
    by_seeds = np.log(fdtri(seeds - 1, seeds - 1, 0.975)) / 2
    reach = np.hypot(log.high - log.estimate, by_seeds)
    estimate, low, high = np.exp(log.estimate + np.array([0, -reach, reach]))
    return Interval(estimate, low, high, samples.groups, seeds)


AREA_BIAS = Measure(
    "The mean of `area` minus `manual_area`.", partial(area_agreement, "bias")
)
AREA_CORRELATION = Measure(
    "Pearson's correlation of `area` with `manual_area`.", partial(area_agreement, "r")
)
AREA_ERROR_DIFFERENCE = Measure(
    "The mean distance of `area` from `manual_area` in the first rows, minus that in "
    "the second.",
    area_error_difference,
)
POOR_SHARE_DIFFERENCE = Measure(
    f"The share of the first rows whose `dice` is {POOR_DICE} or less, minus that of "
    "the second.",
    poor_share_difference,
)
SPREAD_RATIO = Measure(
    "The SD between seeds of each seed's mean `dice` in the first rows, over that in "
    "the second.",
    spread_ratio,
)
AUC = Measure(
    "The area under the ROC curve of `score` for `truth`, as a mean over seeds.",
    lambda scores: score_interval(scores, auc).bounded(),
)
AUC_DIFFERENCE = Measure(
    "The area under the ROC curve of `score` for `truth`, as a mean over seeds, in the "
    "first rows minus that in the second.",
    partial(score_difference, score=auc),
)
