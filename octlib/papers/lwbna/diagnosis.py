"""How well the FAZ's shape tells patients from controls."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from octlib.analysis.intervals import score_difference, score_interval
from octlib.analysis.jackknife import NO_ESTIMATE
from octlib.analysis.morphometry import RegionMeasures
from octlib.analysis.overlap import counts, dice
from octlib.analysis.roc import auc
from octlib.data.spelling import CONTROLS
from octlib.data.survey import unit
from octlib.data.types import Dataset

DIRECTIONS = {"area": 1, "perimeter": 1, "circularity": -1}
"""Fixed beforehand: disease makes the FAZ larger, longer round, and less circular."""


def shapes(cohort: Dataset, masks: Iterable[np.ndarray], **keys: Any) -> pd.DataFrame:
    """The shape and Dice of each of one method's masks, with the diagnoses."""
    measures = RegionMeasures(unit(cohort))
    rows = []
    for case, mask in zip(cohort, masks, strict=True):
        scan = case.read()
        row = {
            "data": cohort.name,
            "case": case.name,
            "group": case.group,
            "diagnosis": case.diagnosis,
            "truth": case.diagnosis not in CONTROLS,
            "unit": measures.unit,
        }
        overlap = counts(scan.labels() > 0, mask > 0)
        rows.append(keys | row | measures.shape(mask, scan) | overlap)
    table = pd.DataFrame(rows).assign(dice=dice)
    return table.drop(columns=["tp", "fp", "fn", "tn"])


def roc_scores(shapes: pd.DataFrame) -> pd.DataFrame:
    """A row for each case and `measure`, whose `score` is higher the iller it looks.

    An empty mask shows no sign of disease: it has no area, and counts as a disc.
    """
    rows = shapes.assign(blank=shapes.area == 0)
    others = list(rows.columns.drop(list(DIRECTIONS)))
    rows = rows.melt(others, list(DIRECTIONS), var_name="measure")
    known = rows.value.fillna(1.0 * (rows.measure == "circularity"))
    return rows.assign(score=known * rows.measure.map(DIRECTIONS))


def odds_ratio(rows: pd.DataFrame) -> float:
    """By the paper's logistic regression: the odds of disease for one SD of `score`."""
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.tools.sm_exceptions import ModelWarning

    standard = (rows.score - rows.score.mean()) / (rows.score.std() or 1)
    design = np.column_stack([np.ones(len(rows)), standard])
    with warnings.catch_warnings(), np.errstate(over="ignore"):
        warnings.simplefilter("ignore", ModelWarning)  # the groups may not overlap
        fit = GLM(rows.truth.to_numpy(float), design, Binomial()).fit()
        return float(np.exp(fit.params[1]))


def auc_table(scores: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """Each model's AUC and its gain over `baseline`, beside how good its masks are."""
    table = []
    for (measure, model), rows in scores.groupby(["measure", "model"], sort=False):
        theirs = scores[(scores.measure == measure) & (scores.model == baseline)]
        gain = NO_ESTIMATE if model == baseline else score_difference(rows, theirs, auc)
        table.append(
            {
                "data": rows.data.iloc[0],
                "measure": measure,
                "model": model,
                **vars(score_interval(rows, auc).bounded()),
                "gain": gain.estimate,
                "gain_low": gain.low,
                "gain_high": gain.high,
                "odds_ratio": odds_ratio(rows),
                "dice": rows.dice.mean(),
                "empty_share": rows.blank.mean(),
            }
        )
    return pd.DataFrame(table)
