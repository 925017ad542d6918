"""How often intervals hold the truth, in trials built from the variation in our published tables.

A score is a group's effect, plus its effect for that model, plus a seed's, plus what is left. Each but the
seed's is drawn from the table's own values, which are far from normal.
"""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from octlib.analysis.claims import Rows
from octlib.analysis.intervals import weighted_mean
from octlib.analysis.jackknife import Jackknife
from octlib.papers.vlfat.scores import called
from octlib.workflow.runner import FIGURES
from octlib.workflow.stored_runs import stored_runs

TRIALS = 2000
SEEDS = 3


@cache
def scores(source):
    """(model, seed, group), of two models."""
    (run,) = stored_runs(FIGURES / source / "standard")
    if run.notebook == "lwbna":
        models = ("LWBNA_Unet", "Unet")
        rows = Rows("side_cases", experiment="repeats", stopping="fixed epochs", model=models).of(run)
    else:
        rows = Rows(model=("ViT/FAT", "ViT/VLFAT")).of(run)
        rows = rows.assign(dice=called(rows) == rows.label)
    table = rows.pivot_table("dice", ["model", "seed"], "group")
    return table.to_numpy(float).reshape(2, -1, table.shape[1])


def trials(source, groups, seed_scale):
    """(trial, model, seed, group), for two equal models whose true mean is 0."""
    random = np.random.default_rng(0)
    found = scores(source)
    found = found - found.mean(axis=(1, 2), keepdims=True)
    by_group = found.mean(axis=1)
    by_seed = found.mean(axis=2)
    left = found - by_group[:, None] - by_seed[:, :, None]
    drawn = random.integers(found.shape[2], size=(TRIALS, 1, 1, groups))
    swapped = random.integers(2, size=drawn.shape)
    model = (np.arange(2)[:, None, None] + swapped) % 2
    any_seed = random.integers(found.shape[1], size=(TRIALS, 2, SEEDS, groups))
    luck = random.normal(0, seed_scale * by_seed.std(axis=1, ddof=1).mean(), (TRIALS, 2, SEEDS, 1))
    return by_group[model, drawn] + left[model, any_seed, drawn] + luck


def rates(source, groups, seed_scale):
    """How often one model's interval covers its mean, and how often the two are called different."""
    rows = pd.MultiIndex.from_product([["a", "b"], range(SEEDS), range(groups)])
    rows = rows.to_frame(index=False, name=["model", "seed", "group"])
    one, both = Jackknife(rows[rows.model == "a"]), Jackknife(rows)
    first, second = np.hsplit(both.weights, 2)
    level = scores(source).mean()
    covered, different = [], []
    for a, b in trials(source, groups, seed_scale).reshape(TRIALS, 2, -1):
        mean = one.interval(level + weighted_mean(one.weights, a)).bounded()
        gap = both.interval(weighted_mean(first, a) - weighted_mean(second, b))
        covered.append(mean.low <= level <= mean.high)
        different.append(not gap.low <= 0 <= gap.high)
    return np.mean(covered), np.mean(different)


@pytest.mark.parametrize("seed_scale", [1, 10], ids=["as published", "seeds dominate"])
@pytest.mark.parametrize("groups", [10, 60])
@pytest.mark.parametrize("source", ["lwbna/socta", "vlfat/nyu_onh", "vlfat/unal"])
def test_intervals_cover_and_equal_models_are_seldom_called_different(source, groups, seed_scale):
    covered, different = rates(source, groups, seed_scale)
    assert covered >= 0.93 and different <= 0.07
