import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score, jaccard_score
from statsmodels.formula.api import ols

from octlib.analysis.agreement import agreement
from octlib.analysis.claims import Above, Below, Within, verdict_on
from octlib.analysis.intervals import contrast_interval, difference_interval, interval_table, mean_interval
from octlib.analysis.jackknife import Interval
from octlib.analysis.overlap import counts, dice, jaccard
from octlib.errors import OctlibError
from octlib.papers.lwbna.measures import spread_ratio
from octlib.papers.swin_unetr.tables import papers_dice


@given(st.integers(0, 1000))
def test_overlap_scores_are_scikit_learns(seed):
    truth, predicted = np.random.default_rng(seed).random((2, 200)) < 0.3
    row = pd.DataFrame([counts(truth, predicted)])
    assert row.sum(axis=1)[0] == 200
    assert dice(row)[0] == pytest.approx(f1_score(truth, predicted))
    assert jaccard(row)[0] == pytest.approx(jaccard_score(truth, predicted))


@pytest.mark.parametrize(
    ("tp", "fp", "fn", "counting_misses", "papers_rule"),
    [
        (0, 0, 0, np.nan, np.nan),
        (0, 5, 0, np.nan, np.nan),
        (0, 0, 5, 0, np.nan),
        (0, 5, 5, 0, 0),
        (5, 5, 5, 0.5, 0.5),
    ],
    ids=["both empty", "false alarm", "miss", "wrong place", "overlap"],
)
def test_each_dice_rule_on_every_empty_case(tp, fp, fn, counting_misses, papers_rule):
    row = pd.DataFrame([{"tp": tp, "fp": fp, "fn": fn}])
    np.testing.assert_equal([dice(row)[0], papers_dice(row)[0]], [counting_misses, papers_rule])


def test_the_interval_of_a_mean_is_students_and_copies_do_not_narrow_it():
    cases = pd.DataFrame({"group": range(200), "x": np.random.default_rng(0).normal(5, 2, 200)})
    found = mean_interval(cases, "x")
    assert (found.low, found.high) == pytest.approx(
        tuple(stats.ttest_1samp(cases.x, 0).confidence_interval())
    )
    assert vars(mean_interval(pd.concat([cases] * 5), "x")) == pytest.approx(vars(found))


def test_seeds_that_disagree_widen_the_interval():
    cases = pd.DataFrame([{"group": g, "seed": s, "x": s} for g in range(50) for s in range(4)])
    found = mean_interval(cases, "x")
    students = stats.ttest_1samp(range(4), 0).confidence_interval()
    assert (found.low, found.high, found.seeds) == pytest.approx((*students, 4))


def test_two_models_seeds_give_welchs_interval_and_one_models_seeds_pair_up():
    means = {"a": [1.0, 2, 4], "b": [0.0, 0.5, 0.6, 3]}
    rows = [(model, seed, g, x) for model in means for seed, x in enumerate(means[model]) for g in range(12)]
    cases = pd.DataFrame(rows, columns=["model", "seed", "group", "x"])
    first, second = (cases[cases.model == model] for model in means)
    found = contrast_interval(first, second, "x")
    welchs = stats.ttest_ind(*means.values(), equal_var=False).confidence_interval()
    assert (found.low, found.high, found.seeds) == pytest.approx((*welchs, 3))
    within = contrast_interval(first.assign(x=first.x + 1), first, "x")
    assert (within.low, within.high) == pytest.approx((1, 1))
    untrained = contrast_interval(first, second[second.seed == 0].assign(seed=np.nan), "x")
    assert untrained.seeds == 3


@given(st.integers(0, 1000))
def test_an_interval_depends_on_no_order_and_counts_a_case_once(seed):
    random = np.random.default_rng(seed)
    cases = pd.DataFrame([{"case": c, "group": c // 2, "seed": s} for c in range(20) for s in range(3)])
    cases = cases.assign(model="m", dice=random.random(60))
    table = interval_table(cases, ["model"])
    pd.testing.assert_frame_equal(table, interval_table(cases.sample(frac=1, random_state=seed), ["model"]))
    assert table[["n", "seeds", "count"]].to_numpy().tolist() == [[10, 3, 20]]


def test_differences_pair_by_case_not_by_position():
    first = pd.DataFrame({"case": list("abcd"), "group": list("abcd"), "x": [1.0, 5, 9, np.nan]})
    assert difference_interval(first.assign(x=first.x + 1), first[::-1], "x") == Interval(1, 1, 1, 3)


def test_spread_ratio():
    rows = pd.DataFrame([{"case": g, "group": g, "seed": s} for g in range(9) for s in range(10)])
    steady = rows.assign(dice=rows.group + rows.seed)
    shaky = rows.assign(dice=rows.group + 4 * rows.seed)
    found = spread_ratio(steady, shaky)
    assert found.estimate == pytest.approx(0.25) and found.low < 0.25 < found.high < 1
    assert found.high == pytest.approx(0.25 * np.sqrt(stats.f.ppf(0.975, 9, 9)))
    assert np.isnan(spread_ratio(steady[rows.seed < 1], shaky).low)


def test_agreement_against_independent_fits():
    random = np.random.default_rng(0)
    second = random.normal(0.35, 0.1, 300)
    first = 0.9 * second + random.normal(0.05, 0.02, 300)
    found = agreement(pd.DataFrame({"first": first, "second": second, "group": range(300)}))
    difference, sd = first - second, np.std(first - second, ddof=1)
    long = pd.DataFrame({"y": [*first, *second], "case": [*range(300)] * 2, "method": [0] * 300 + [1] * 300})
    cases, methods, error = sm.stats.anova_lm(ols("y ~ C(case) + C(method)", long).fit()).mean_sq
    expected = {
        "bias": difference.mean(),
        "lower_limit": difference.mean() - 1.96 * sd,
        "upper_limit": difference.mean() + 1.96 * sd,
        "proportional_bias": stats.linregress((first + second) / 2, difference).slope,
        "r": stats.pearsonr(first, second).statistic,
        "icc": (cases - error) / (cases + error + 2 * (methods - error) / 300),
    }
    assert {name: value.estimate for name, value in found.items()} == pytest.approx(expected)
    limit = found["upper_limit"]  # Bland and Altman: its standard error is about sd sqrt(3 / n)
    assert limit.high - limit.low == pytest.approx(2 * 1.96 * sd * np.sqrt(3 / 300), rel=0.2)


@pytest.mark.parametrize(
    ("rule", "low", "high", "verdict"),
    [
        (Within, -0.5, 0.5, "agrees"),
        (Within, 0.5, 1.5, "inconclusive"),
        (Within, -3, -2, "disagrees"),
        (Above, 2, 3, "agrees"),
        (Above, 0, 3, "inconclusive"),
        (Above, -1, 0.5, "disagrees"),
        (Below, -1, 0.5, "agrees"),
        (Below, 2, 3, "disagrees"),
        (Below, np.nan, np.nan, "inconclusive"),
    ],
)
def test_verdicts(rule, low, high, verdict):
    assert verdict_on(Interval((low + high) / 2, low, high, 10), rule(1))[0] == verdict


@pytest.mark.parametrize(
    ("call", "missing"),
    [(dice, "tp"), (agreement, "first"), (lambda rows: mean_interval(rows, "x"), "group")],
)
def test_a_missing_column_is_named(call, missing):
    with pytest.raises(OctlibError, match=f"no column '{missing}'"):
        call(pd.DataFrame({"x": [1.0]}))
