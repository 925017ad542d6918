import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from octlib.analysis.roc import auc, auc_difference, logistic_scores
from octlib.data.load import load
from octlib.papers.lwbna.datasets import two_groups
from octlib.papers.lwbna.tables import shapes


def cohort(seed, n=60):
    random = np.random.default_rng(seed)
    truth = np.arange(n) % 3 == 0
    return (
        truth,
        (truth + random.normal(0, 1, n)).round(1),
        truth + random.normal(0, 2, n),
        pd.Series(range(n)),
    )


@given(st.integers(0, 1000))
def test_auc_is_scikit_learns_and_is_never_flipped(seed):
    truth, score, _, groups = cohort(seed)
    assert auc(truth, score, groups).estimate == pytest.approx(roc_auc_score(truth, score))
    assert auc(truth, -score, groups).estimate == pytest.approx(1 - roc_auc_score(truth, score))


def test_the_paired_test_is_delongs_written_out():
    truth, first, second, groups = cohort(0)
    kernels = np.array([np.sign(s[truth][:, None] - s[~truth]) / 2 + 0.5 for s in (first, second)])
    covariance = np.cov(kernels.mean(axis=2)) / truth.sum() + np.cov(kernels.mean(axis=1)) / (~truth).sum()
    single, (gain, p) = auc(truth, first, groups), auc_difference(truth, first, second, groups)
    assert single.estimate - single.low == pytest.approx(1.96 * np.sqrt(covariance[0, 0]))
    assert gain.high - gain.estimate == pytest.approx(1.96 * np.sqrt([1, -1] @ covariance @ [1, -1]))
    assert (p < 0.05) == (gain.low > 0)


def test_a_second_copy_of_each_eye_does_not_narrow_the_interval():
    truth, score, _, groups = cohort(0)
    doubled = auc(np.tile(truth, 2), np.tile(score, 2), pd.concat([groups] * 2))
    assert vars(doubled) == pytest.approx(vars(auc(truth, score, groups)))


def test_logistic_regression_learns_the_direction_and_survives_gaps():
    truth, score, _, groups = cohort(0, 300)
    expected = roc_auc_score(truth, score)
    score[5] = np.nan
    assert roc_auc_score(truth, logistic_scores(truth, -score, groups)) == pytest.approx(expected, abs=0.02)


def test_fazids_manual_masks_give_the_known_aucs(real):
    real("fazid")
    data = two_groups(load("fazid"))
    table = shapes(data, {"manual": (case.read().mask for case in data)})
    assert table.diagnosis.value_counts().to_dict() == {"diabetic": 107, "normal": 88}
    found = [
        auc(table.truth, s, table.group).estimate for s in (table.area, table.perimeter, -table.circularity)
    ]
    assert found == pytest.approx([0.655, 0.731, 0.749], abs=0.015)
