"""Areas under ROC curves. A higher score always means positive: an AUC under 0.5 is never flipped."""

import numpy as np
import pandas as pd

from octlib.analysis.columns import require


def _weighted_auc(truth: np.ndarray, score: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The chance that a positive case outranks a negative one, in each sample. Ties count half."""
    negatives = score[~truth]
    order = negatives.argsort()
    below = np.pad(weights[:, ~truth][:, order].cumsum(axis=1), ((0, 0), (1, 0)))
    lower, not_higher = (
        below[:, negatives[order].searchsorted(score[truth], end)] for end in ("left", "right")
    )
    beaten = (weights[:, truth] * (lower + not_higher) / 2).sum(axis=1)
    with np.errstate(invalid="ignore"):
        return beaten / (weights[:, truth].sum(axis=1) * below[:, -1])


def auc(cases: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """A `Score`: how well the column `score` tells `truth`. With several seeds, the mean of their AUCs."""
    require(cases, "truth", "score")
    truth = cases.truth.to_numpy(bool)
    score = cases.score.to_numpy(float)
    seeds = cases.seed.fillna(-1).to_numpy(float) if "seed" in cases else np.zeros(len(cases))
    areas = np.column_stack(
        [_weighted_auc(truth[own], score[own], weights[:, own]) for own in seeds == np.unique(seeds)[:, None]]
    )
    return pd.DataFrame(areas).mean(axis=1).to_numpy()  # a seed that a sample leaves out has none


def as_detections(pairs: pd.DataFrame) -> pd.DataFrame:
    """A model's amount, `first`, as the `score` for the `truth` that the reference's, `second`, is not 0."""
    return pairs.assign(truth=pairs["second"] > 0, score=pairs["first"])
