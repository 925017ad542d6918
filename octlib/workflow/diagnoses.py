"""What the VLFAT notebook asks of a data set, and its rows of `cases.csv`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from octlib.data.splits import Split
from octlib.data.types import Dataset
from octlib.errors import OctlibError
from octlib.prepare.layout import as_volume
from octlib.prepare.slices import draw_slices
from octlib.prepare.stored import scaled
from octlib.training.grid import Trained
from octlib.training.stacks import DiagnosisTask

LEAST_GROUPS = 3


def diagnosis_data(data: Dataset) -> Dataset:
    """The cases that have a diagnosis, of which there must be two or more."""
    known = data.subset(case for case in data if case.diagnosis)
    groups = Counter(diagnosis for diagnosis, _ in sorted({(case.diagnosis, case.group) for case in known}))
    if len(groups) < 2 or min(groups.values()) < LEAST_GROUPS:
        found = ", ".join(f"{name} ({count})" for name, count in groups.items()) or "none"
        raise OctlibError(
            f"This notebook needs two or more diagnoses, each in {LEAST_GROUPS} groups, but '{data.name}' "
            f"has {found}. Give a manifest a diagnosis column, or use volumes/<diagnosis>/<patient>/."
        )
    return known


def slice_counts(data: Dataset) -> pd.Series:
    return pd.Series({case.name: len(as_volume(case.read().pixels)) for case in data})


def _table(keys: list[dict[str, Any]], probabilities: np.ndarray, classes: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(keys).join(pd.DataFrame(probabilities, columns=[f"p_{name}" for name in classes]))


def sweep(
    runs: Iterable[Trained], lengths: Sequence[int] = (), draws: int = 1, least: int = 0
) -> pd.DataFrame:
    """Classify each run's test volumes of `least` slices or more from `draws` draws of each length.

    0 is all slices, and no `lengths` is the model's own. Every model gets the same draws, and encodes each
    slice once. `slices` is the number used, and `wanted` the number asked for.
    """
    tables = []
    for run in runs:
        task = run.job.task
        model = run.classifier()
        keys = []
        found = []
        assert isinstance(task, DiagnosisTask)
        asked = [(n, draw) for n in lengths or [task.tested] for draw in range(draws if n else 1)]
        shared = {name: value for name, value in run.job.keys().items() if name != "setting"}
        for number, (case, stored) in enumerate(zip(task.split.test, task.part("test").volumes, strict=True)):
            if len(stack := stored.open()) < least:
                continue
            drawn = [
                draw_slices(len(stack), n, np.random.default_rng([number, n, draw])) for n, draw in asked
            ]
            needed = np.unique(np.concatenate(drawn))
            found.append(
                model.encoded(scaled(stack[needed])).probabilities([needed.searchsorted(d) for d in drawn])
            )
            about = {**shared, "case": case.name, "group": case.group, "label": case.diagnosis}
            keys += [
                {**about, "slices": len(indices), "wanted": n, "draw": draw, "truth": case.diagnosis}
                for indices, (n, draw) in zip(drawn, asked, strict=True)
            ]
        tables += [_table(keys, np.concatenate(found), task.classes)] if keys else []
    return pd.concat(tables, ignore_index=True)


def count_only(split: Split, counts: pd.Series, classes: Sequence[str]) -> pd.DataFrame:
    """A baseline that sees no pixel: a shallow, class-balanced decision tree on the number of slices."""
    from sklearn.tree import DecisionTreeClassifier

    train, test = (
        counts[[case.name for case in part]].to_numpy()[:, None] for part in (split.train, split.test)
    )
    tree = DecisionTreeClassifier(max_depth=3, min_samples_leaf=3, class_weight="balanced", random_state=0)
    tree.fit(train, [case.diagnosis for case in split.train])
    found = pd.DataFrame(tree.predict_proba(test), columns=tree.classes_).reindex(
        columns=classes, fill_value=0
    )
    about = {"experiment": "leak", "data": split.test.name, "model": "slice count only", "fold": split.fold}
    keys = [
        {**about, "case": c.name, "group": c.group, "label": c.diagnosis}
        | {"slices": counts[c.name], "wanted": 0, "draw": 0, "truth": c.diagnosis}
        for c in split.test
    ]
    return _table(keys, found.to_numpy(), classes)
