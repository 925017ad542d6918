from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import disc_scan, discs

from octlib.data.splits import Split, cross_validation, holdout, sample
from octlib.data.types import Scan
from octlib.errors import OctlibError


@given(st.integers(6, 30), st.floats(0.01, 0.49), st.floats(0.01, 0.49), st.integers(0, 99))
def test_a_holdout_uses_each_case_once_and_no_group_twice(count, validation, test, seed):
    table = holdout(discs(count), validation, test, seed).table()
    assert len(table) == table.case.nunique() == count
    assert table.role.nunique() == 3 and table.groupby("group").role.nunique().max() == 1


def test_the_order_of_rows_does_not_change_the_split():
    data = discs(20)
    tests = [
        {case.name for case in holdout(data.subset(data.cases[::step]), 0.2, 0.2).test} for step in (1, -1)
    ]
    assert tests[0] == tests[1]


def with_copy():
    data = discs(10)
    deep = Scan(disc_scan(0).pixels.astype(np.uint16) * 257)
    return data.subset([*data, replace(data.cases[0], name="copy", group="z", read=lambda: deep)])


@pytest.mark.parametrize("seed", range(5))
def test_a_copy_at_another_bit_depth_stays_with_its_original(seed):
    table = holdout(with_copy(), 0.3, 0.3, seed).table().set_index("case")
    assert table.loc["copy"].equals(table.loc["c0"])


@pytest.mark.parametrize(("index", "cause"), [(1, "same group"), (10, "same image")])
def test_a_leaking_split_cannot_be_made(index, cause):
    data = with_copy()
    with pytest.raises(OctlibError, match=cause):
        Split(*(data.subset([data.cases[i]]) for i in (0, 4, index)))


def test_too_few_groups():
    with pytest.raises(OctlibError, match="has 2 groups"):
        holdout(discs(4), 0.2, 0.2)


def test_samples_are_nested():
    data = discs(20)
    assert set(sample(data, 5)) < set(sample(data, 12)) < set(sample(data, 99)) == set(data)


@given(st.integers(20, 40), st.integers(2, 5), st.integers(1, 40))
def test_folds_test_each_case_once(count, folds, kinds):
    data = discs(count)
    strata = {case.name: str(index % kinds) for index, case in enumerate(data)}
    table = pd.concat(split.table() for split in cross_validation(data, folds, strata, 0.2))
    assert sorted(table[table.role == "test"].case) == sorted(strata)
    assert (table.groupby("fold").role.nunique() == 3).all() and len(table) == folds * count


def test_folds_share_out_a_rare_stratum():
    data = discs(60)
    strata = {case.name: "rare" if index < 10 else "common" for index, case in enumerate(data)}
    for split in cross_validation(data, 5, strata, 0.2):
        assert sum(strata[case.name] == "rare" for case in split.test) == 2
