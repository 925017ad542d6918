"""Areas under ROC curves, with DeLong's intervals and paired tests.

Variances use Obuchowski's (1997) form for clustered data, which is DeLong's (1988) when each group is
one case. A higher score always means positive: an AUC under 0.5 is reported, never flipped.
"""

import warnings

import numpy as np
import pandas as pd
from scipy.special import ndtr

from octlib.analysis.columns import require
from octlib.analysis.intervals import Interval


def _beaten(own: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(resample, own): the weighted share of the `others` that each score exceeds. Ties count half."""
    order = others.argsort()
    below = np.pad(weights[:, order].cumsum(axis=1, dtype=float), ((0, 0), (1, 0)))
    places = (others[order].searchsorted(own, side) for side in ("left", "right"))
    with np.errstate(invalid="ignore"):
        return sum(below[:, place] for place in places) / (2 * below[:, -1:])


def resampled_auc(truth: np.ndarray, score: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The chance that a positive case outranks a negative one, under each row of `weights`."""
    beaten = _beaten(score[truth], score[~truth], weights[:, ~truth])
    with np.errstate(invalid="ignore"):
        return (weights[:, truth] * beaten).sum(axis=1) / weights[:, truth].sum(axis=1)


def _placements(truth: np.ndarray, score: np.ndarray) -> np.ndarray:
    """For each case, the share of the other class that it is ranked correctly against."""
    placements = np.empty(len(truth))
    for side, ranked in ((truth, score), (~truth, -score)):
        placements[side] = _beaten(ranked[side], ranked[~side], np.ones((1, np.sum(~side))))[0]
    return placements


def _interval(truth: np.ndarray, placements: np.ndarray, groups: pd.Series) -> tuple[Interval, float]:
    estimate = placements[truth].mean()
    (codes, names) = pd.factorize(groups)
    residuals = [np.bincount(codes, (placements - estimate) * side) / side.sum() for side in (truth, ~truth)]
    sizes = np.array([len(set(codes[truth])), len(set(codes[~truth])), len(names)])
    sums = [residuals[0] @ residuals[0], residuals[1] @ residuals[1], 2 * residuals[0] @ residuals[1]]
    error = np.sqrt(max(0, sizes / (sizes - 1) @ sums)) if sizes.min() > 1 else np.nan
    return Interval(estimate, estimate - 1.96 * error, estimate + 1.96 * error, len(names)), error


def auc(truth: pd.Series, score: pd.Series, groups: pd.Series) -> Interval:
    positive = np.asarray(truth, bool)
    found = _interval(positive, _placements(positive, np.asarray(score, float)), groups)[0]
    return Interval(found.estimate, np.clip(found.low, 0, 1), np.clip(found.high, 0, 1), found.n)


def auc_difference(
    truth: pd.Series, first: pd.Series, second: pd.Series, groups: pd.Series
) -> tuple[Interval, float]:
    """The first score's AUC minus the second's on the same cases, and its two-sided p-value."""
    positive = np.asarray(truth, bool)
    one, other = (_placements(positive, np.asarray(score, float)) for score in (first, second))
    found, error = _interval(positive, one - other, groups)
    return found, float(2 * ndtr(-abs(found.estimate) / max(error, 1e-12)))


def logistic_scores(truth: pd.Series, measure: pd.Series, groups: pd.Series, folds: int = 5) -> np.ndarray:
    """Each case's probability from a logistic regression fitted on the other groups' folds.

    A missing measure, such as the circularity of an empty mask, takes the training folds' mean.
    """
    from sklearn.model_selection import StratifiedGroupKFold
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.tools.sm_exceptions import ModelWarning

    y = np.asarray(truth, float)
    x = np.asarray(measure, float)
    scores = np.full(len(truth), np.nan)
    splitter = StratifiedGroupKFold(min(folds, groups.nunique()), shuffle=True, random_state=0)
    for train, test in splitter.split(x, y, groups):
        known = pd.Series(x[train])
        design = np.column_stack([np.ones_like(x), np.nan_to_num((x - known.mean()) / (known.std() or 1))])
        with warnings.catch_warnings(), np.errstate(over="ignore"):
            warnings.simplefilter("ignore", ModelWarning)  # perfect separation still ranks the cases
            scores[test] = GLM(y[train], design[train], Binomial()).fit().predict(design[test])
    return scores


def roc_tables(cases: pd.DataFrame, measures: list[str], baseline: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Cross-validated scores, and AUCs with paired tests against `baseline`, for each model and measure.

    `cases` has `model, case, group, truth` and the measures. p-values are Holm-adjusted within a measure.
    """
    from statsmodels.stats.multitest import multipletests

    require(cases, "model", "case", "group", "truth", *measures)
    scores = []
    rows = []
    for measure in measures:
        models = {
            model: part.assign(
                measure=measure,
                value=part[measure],
                score=logistic_scores(part.truth, part[measure], part.group),
            )
            for model, part in cases.sort_values("case", kind="stable").groupby("model", sort=False)
        }
        for model, part in models.items():
            gain, p = auc_difference(part.truth, part.score, models[baseline].score, part.group)
            gains = {"gain": gain.estimate, "gain_low": gain.low, "gain_high": gain.high, "p": p}
            area = vars(auc(part.truth, part.score, part.group))
            rows.append({"measure": measure, "model": model, **area, **(gains if model != baseline else {})})
            scores.append(part.drop(columns=measures))
    table = pd.DataFrame(rows)
    table["p_holm"] = (
        table.dropna(subset="p")
        .groupby("measure")["p"]
        .transform(lambda p: multipletests(p, method="holm")[1])
    )
    return pd.concat(scores, ignore_index=True), table
