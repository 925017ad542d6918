"""95% intervals that carry two kinds of chance: which groups were tested, and how the trainings went.

A statistic is computed again without each group, and again without each training. Each such sample is a row
of weights, one for each case, so all are computed in one matrix product. Nothing is drawn at random.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit, stdtrit

from octlib.analysis.columns import require

MOST_BLOCKS = 1000
"""Of more groups than this, several are left out at a time."""
_TRAINED_BY = ["experiment", "model", "setting"]


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95% interval.

    Attributes:
        n: the groups behind it.
        seeds: the fewest trainings of any model in it; 0 if nothing was trained.
    """

    estimate: float
    low: float
    high: float
    n: int
    seeds: int = 0

    def bounded(self, least: float = 0, most: float = 1) -> "Interval":
        """For a score with limits, whose errors lean away from the nearer one: symmetric on the logit scale.

        Between -1 and 1, that is Fisher's transform of a correlation.
        """
        span = most - least
        share = (self.estimate - least) / span
        if not 0 < share < 1:
            return self
        reach = (self.high - self.estimate) / span / (share * (1 - share))
        low, high = least + span * expit(logit(share) + np.array([-reach, reach]))
        return replace(self, low=float(low), high=float(high))


NO_ESTIMATE = Interval(np.nan, np.nan, np.nan, 0)


class Jackknife:
    """The samples of a table with a column `group`.

    Rows that share `experiment`, `model` and `setting` are of one model, whose trainings differ in `seed`. A
    row with no seed is of a method that was not trained.

    Attributes:
        weights: (sample, row). The whole table, then without each group, then without each training.
    """

    def __init__(self, cases: pd.DataFrame) -> None:
        require(cases, "group")
        codes, groups = pd.factorize(cases["group"], sort=True)
        self.groups = len(groups)
        self.blocks = min(self.groups, MOST_BLOCKS)
        samples = [np.ones((1, len(cases))), codes % self.blocks != np.arange(self.blocks)[:, None]]

        self.seeds = []
        for rows, seed in _models(cases):
            seeds = np.unique(seed)
            self.seeds.append(len(seeds))
            if len(seeds) > 1:  # the other seeds make up the weight, so that the model keeps its share
                samples.append(np.ones((len(seeds), len(cases))))
                samples[-1][:, rows] = (seed != seeds[:, None]) * len(seeds) / (len(seeds) - 1)
        self.weights = np.vstack(samples)

    def interval(self, values: np.ndarray) -> Interval:
        """Of a statistic that has these values under `weights`. One group gives no interval.

        Each kind of chance has a t interval of its own, and their squared widths add (Banerjee 1961).
        """
        values = np.where(np.isfinite(values), values, np.nan)
        sizes = [self.blocks, *(count for count in self.seeds if count > 1)]
        by_group, *by_seed = np.split(values[1:], np.cumsum(sizes)[:-1])
        reach = np.hypot(_reach([by_group]), _reach(by_seed)) if self.groups > 1 else np.nan
        estimate = float(values[0])
        return Interval(estimate, estimate - reach, estimate + reach, self.groups, min(self.seeds, default=0))


def _models(cases: pd.DataFrame) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each trained model's row numbers, and the seed of each of those rows."""
    if "seed" not in cases:
        return []
    trained = cases.filter([*_TRAINED_BY, "seed"]).reset_index(drop=True).dropna(subset="seed")
    names = trained.reindex(columns=_TRAINED_BY).astype(object).fillna("")
    return [
        (rows.index.to_numpy(), rows.seed.to_numpy(float))
        for _, rows in trained.groupby([names[column] for column in _TRAINED_BY])
    ]


def _reach(jackknives: list[np.ndarray]) -> float:
    """Half of the t interval of a sum of independent errors, with Satterthwaite's degrees of freedom."""
    freedoms = np.array([len(values) - 1 for values in jackknives])
    variances = freedoms * np.array([values.var() for values in jackknives])
    total = variances.sum()
    if total == 0:
        return 0
    freedom = 1 / np.sum((variances / total) ** 2 / freedoms)
    return float(stdtrit(freedom, 0.975) * np.sqrt(total))
