import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from octlib.analysis.intervals import score_difference, score_interval
from octlib.analysis.roc import auc
from octlib.data.load import load
from octlib.data.phantoms.octa import octa_phantom
from octlib.papers.lwbna.datasets import two_groups
from octlib.papers.lwbna.diagnosis import auc_table, roc_scores, shapes


def cohort(seed, n=60, noise=1):
    truth = np.arange(n) % 3 == 0
    score = (truth + np.random.default_rng(seed).normal(0, noise, n)).round(1)
    return pd.DataFrame({"truth": truth, "score": score, "group": range(n)})


@given(st.integers(0, 1000))
def test_auc_is_scikit_learns_and_is_never_flipped(seed):
    cases = cohort(seed)
    theirs = roc_auc_score(cases.truth, cases.score)
    assert score_interval(cases, auc).estimate == pytest.approx(theirs)
    assert score_interval(cases.assign(score=-cases.score), auc).estimate == pytest.approx(1 - theirs)


def test_the_interval_is_close_to_delongs_written_out():
    first, second = cohort(0, 600), cohort(1, 600, noise=2)
    truth = first.truth.to_numpy()
    scores = first.score.to_numpy(), second.score.to_numpy()
    kernels = np.array([np.sign(s[truth][:, None] - s[~truth]) / 2 + 0.5 for s in scores])
    covariance = np.cov(kernels.mean(axis=2)) / truth.sum() + np.cov(kernels.mean(axis=1)) / (~truth).sum()
    single, gain = score_interval(first, auc), score_difference(first, second, auc)
    assert single.estimate - single.low == pytest.approx(1.96 * np.sqrt(covariance[0, 0]), rel=0.01)
    assert gain.high - gain.estimate == pytest.approx(
        1.96 * np.sqrt([1, -1] @ covariance @ [1, -1]), rel=0.01
    )


def test_a_second_copy_of_each_eye_does_not_narrow_the_interval():
    cases = cohort(0)
    assert vars(score_interval(pd.concat([cases] * 2), auc)) == pytest.approx(
        vars(score_interval(cases, auc))
    )


def test_seeds_are_ranked_apart():
    cases = cohort(0)
    shifted = pd.concat([cases.assign(seed=seed, score=cases.score + 9 * seed) for seed in range(3)])
    assert score_interval(shifted, auc).estimate == pytest.approx(score_interval(cases, auc).estimate)


def test_a_model_that_fails_on_diseased_eyes_scores_under_a_half():
    data = two_groups(octa_phantom(24))
    failing = (case.read().mask * (case.diagnosis == "normal") for case in data)
    both = [
        shapes(data, (case.read().mask for case in data), model="manual"),
        shapes(data, failing, model="m"),
    ]
    table = auc_table(roc_scores(pd.concat(both)), baseline="manual").query("model == 'm'")
    ill = np.mean([case.diagnosis != "normal" for case in data])
    assert (table.estimate == 0).all() and (table.odds_ratio < 1).all() and (table.gain < -0.4).all()
    assert table.empty_share.tolist() == pytest.approx([ill] * 3)
    assert table.dice.tolist() == pytest.approx([1 - ill] * 3)


def test_fazids_manual_masks_give_the_known_aucs(real):
    real("fazid")
    data = two_groups(load("fazid"))
    table = shapes(data, (case.read().mask for case in data), model="manual")
    assert table.diagnosis.value_counts().to_dict() == {"diabetic": 107, "normal": 88}
    found = auc_table(roc_scores(table), baseline="manual").estimate
    assert found.tolist() == pytest.approx([0.655, 0.731, 0.749], abs=0.015)
