"""The paper's tables and ours, from scored cases."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from octlib.analysis.intervals import contrast_table, interval_table
from octlib.analysis.overlap import dice, sensitivity, specificity
from octlib.data.survey import coverage
from octlib.data.types import Dataset
from octlib.papers.swin_unetr.names import UNET3


def papers_dice(cases: pd.DataFrame) -> pd.Series:
    """Dice by the paper's rule, which also leaves out an empty prediction."""
    return dice(cases).where(cases.tp + cases.fp > 0)


def size_quartile(cases: pd.DataFrame) -> pd.Series:
    """1 to 4: a lesion's rank among those of its class, by its share of the scan."""
    share = (cases.tp + cases.fn) / (cases.tp + cases.fn + cases.fp + cases.tn)
    alike = share.where(share > 0).groupby([cases.model, cases.seed, cases.label])
    return np.ceil(4 * alike.rank(pct=True))


def in_class_order(rows: pd.DataFrame, classes: pd.DataFrame) -> pd.DataFrame:
    return classes[["label"]].merge(rows)


def classes(data: Dataset) -> pd.DataFrame:
    """For each class: the scans that label it, those that have it, and how much."""
    covered = coverage(data)
    columns = {
        "labelled": covered.count(),
        "present": (covered > 0).sum(),
        "mean_percent": 100 * covered[covered > 0].mean(),
    }
    return pd.DataFrame(columns).rename_axis("label").reset_index()


def summary(present: pd.DataFrame) -> pd.DataFrame:
    """Each model's scores on each class, over its seeds and the scans that have it."""
    rows = present.assign(
        papers_rule=papers_dice, sensitivity=sensitivity, specificity=specificity
    )
    pooled = rows.assign(label="weighted", case=rows.case + " " + rows.label)
    rows = pd.concat([rows, pooled], ignore_index=True)
    others = rows.groupby(["label", "model"]).agg(
        papers_rule=("papers_rule", "mean"),
        dropped=("papers_rule", lambda scores: scores.isna().sum()),
        sensitivity=("sensitivity", "mean"),
        specificity=("specificity", "mean"),
        median_assd=("assd", "median"),
        median_hd95=("hd95", "median"),
    )
    table = interval_table(rows, ["label", "model"], "dice")
    table = table.rename(columns={"estimate": "dice"}).join(others, ["label", "model"])
    return table.assign(dropped=table.dropped / table.seeds.clip(1))


def differences(present: pd.DataFrame) -> pd.DataFrame:
    """Every pair of models, scan by scan."""
    of_model = dict(list(present.groupby("model", sort=False)))
    return pd.concat(
        contrast_table(of_model[one], of_model[other], "weighted").assign(
            pair=f"{one} minus {other}", model=other
        )
        for one, other in combinations(sorted(of_model, key=UNET3.__ne__), 2)
    )


def separate_lesions(scored: pd.DataFrame) -> pd.DataFrame:
    """A row for each lesion of the reference: its `area`, and whether it is `found`."""
    rows = scored[["model", "seed", "case", "group", "label", "unit", "lesions"]]
    rows = rows.explode("lesions").dropna(subset="lesions").reset_index(drop=True)
    found = pd.DataFrame(rows.pop("lesions").tolist(), columns=["area", "found"])
    found["lesion"] = 1 + rows.groupby(["model", "seed", "case", "label"]).cumcount()
    return rows.join(found)


def detection(lesions: pd.DataFrame, classes: pd.DataFrame) -> pd.DataFrame:
    """The share of lesions that are found, in fifths by area."""
    alike = lesions.groupby(["model", "seed", "label"])
    fifth = np.ceil(5 * alike.area.rank(pct=True))
    upper = lesions.groupby(["label", fifth]).area.transform("max")
    rounded = "{:.2g}" if (lesions.unit == "mm").all() else "{:.0f}"
    binned = lesions.assign(up_to=upper.map(rounded.format), upper=upper)
    binned = in_class_order(binned.sort_values("upper", kind="stable"), classes)
    return interval_table(binned, ["label", "model", "up_to", "unit"], "found")


def false_alarms(cases: pd.DataFrame, lesions: Mapping[str, str]) -> pd.DataFrame:
    """The share of scans without a class in which a model marks some of it."""
    absent = cases[cases.dice.isna()]
    dry = absent[absent.case.map(lesions) == ""]
    by = ["model", "seed", "case", "group"]
    dry = dry.groupby(by, sort=False).area.sum().reset_index()
    rows = pd.concat([absent, dry.assign(label="any lesion")])
    rows["alarm"] = rows.area > 0
    marked = rows[rows.alarm].groupby(["label", "model"]).area.median()
    table = interval_table(rows, ["label", "model"], "alarm")
    return table.join(marked.rename("median_area_marked"), on=["label", "model"])


def efficiency(
    summary: pd.DataFrame, costs: pd.DataFrame, histories: pd.DataFrame
) -> pd.DataFrame:
    """Dice beside costs. `minutes` is one training at its fastest epoch's pace."""
    epochs = histories.groupby(["model", "seed", "fold"]).seconds
    minutes = (epochs.min() * epochs.count()).groupby("model").mean() / 60
    table = summary[summary.label == "weighted"]
    table = table[["model", "dice", "low", "high", "count"]].join(costs, on="model")
    return table.join(minutes.rename("minutes"), on="model")
