"""Classifiers of one number a volume, which show what a model could get by cheating."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from octlib.data.splits import Split
from octlib.data.types import Dataset, Scan
from octlib.papers.vlfat.datasets import slice_counts
from octlib.papers.vlfat.sweep import case_row
from octlib.prepare.stored import prepared


def _mean_pixel(scan: Scan) -> np.ndarray:
    return np.array([scan.pixels.mean()])


def brightness(data: Dataset) -> np.ndarray:
    return np.concatenate([stored.open() for stored in prepared(data, _mean_pixel)])


def baselines(split: Split, classes: Sequence[str]) -> pd.DataFrame:
    """Rows of `cases.csv` for a shallow decision tree on the slice count, and a
    logistic regression on the mean brightness.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.tree import DecisionTreeClassifier

    tree = DecisionTreeClassifier(
        max_depth=3, min_samples_leaf=3, class_weight="balanced", random_state=0
    )
    line = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    found = [
        _rows(split, classes, tree, slice_counts).assign(model="slice count only"),
        _rows(split, classes, line, brightness).assign(model="mean brightness only"),
    ]
    return pd.concat(found)


def _rows(
    split: Split, classes: Sequence[str], model: Any, number: Callable[[Dataset], Any]
) -> pd.DataFrame:
    train, test = (
        np.array(number(part))[:, None] for part in (split.train, split.test)
    )
    model.fit(train, [case.diagnosis for case in split.train])
    odds = pd.DataFrame(model.predict_proba(test), columns=model.classes_)
    odds = odds.reindex(columns=classes, fill_value=0).add_prefix("p_")
    rows = pd.DataFrame(map(case_row, split.test, slice_counts(split.test)))
    return rows.join(odds).assign(
        experiment="leak",
        data=split.test.name,
        fold=split.fold,
        ordered=split.test.ordered,
    )
