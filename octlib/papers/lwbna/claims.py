"""What the paper claims, and how each claim is tested."""

from functools import partial

import numpy as np
import pandas as pd

from octlib.analysis.agreement import against_reference, agreement
from octlib.analysis.claims import Above, Below, Claim, DiceAtLeast, Rows, Within
from octlib.analysis.intervals import (
    NO_ESTIMATE,
    Interval,
    difference_interval,
    paired,
    percentiles,
    resampling_weights,
    weighted_mean,
)
from octlib.analysis.roc import auc, auc_difference
from octlib.papers.lwbna.names import DEEPLAB, LONG, LWBNA, MSE, NO_MIDBLOCK


def best_trained(model: pd.Series) -> pd.Series:
    """The long training of LWBNA, if the run has one."""
    return model == (LONG if (model == LONG).any() else LWBNA)


def largest_over_fifty(setting: pd.Series) -> pd.Series:
    sizes = setting.astype(int)
    return (sizes == sizes.max()) & (sizes > 50)


def on_glaucoma(diagnosis: pd.Series) -> pd.Series:
    """Another disease says nothing about glaucoma. "enlarged" is the phantom's."""
    return pd.Series(diagnosis.isin(["glaucoma", "enlarged"]).any(), diagnosis.index)


def area_agreement(statistic: str, cases: pd.DataFrame) -> Interval:
    return agreement(against_reference(cases, "area"))[statistic]


def area_error_difference(first: pd.DataFrame, second: pd.DataFrame) -> Interval:
    def with_error(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(error=(rows.area - rows.manual_area).abs())

    return difference_interval(with_error(first), with_error(second), "error")


def spread_ratio(first: pd.DataFrame, second: pd.DataFrame) -> Interval:
    """The SD over seeds of the mean Dice, first over second.

    Each resample of the groups also redraws each model's seeds. Under 4 seeds there
    is no interval, as so few runs say next to nothing about a spread.
    """
    pairs = paired(first, second)
    seeds = np.unique(pairs.seed)
    if len(seeds) < 2:
        return NO_ESTIMATE
    weights = resampling_weights(pairs[["group"]])
    random = np.random.default_rng(1)
    spreads = []
    for side in ("first", "second"):
        of_seed = (pairs[side].where(pairs.seed == seed) for seed in seeds)
        means = np.column_stack([weighted_mean(weights, dice) for dice in of_seed])
        redrawn = random.integers(len(seeds), size=means[1:].shape)
        means[1:] = np.take_along_axis(means[1:], redrawn, axis=1)
        spreads.append(means.std(axis=1))
    with np.errstate(divide="ignore", invalid="ignore"):
        draws = np.minimum(spreads[0] / spreads[1], 1e6)
    return percentiles(draws if len(seeds) >= 4 else draws[:1], pairs.group.nunique())


def area_under_roc(scores: pd.DataFrame) -> Interval:
    return auc(scores.truth, scores.score, scores.group)


def auc_gain(first: pd.DataFrame, second: pd.DataFrame) -> Interval:
    pairs = first.merge(second[["case", "score"]], on="case", suffixes=("", "_other"))
    return auc_difference(pairs.truth, pairs.score, pairs.score_other, pairs.group)[0]


last_epoch = partial(Rows, "side_cases", stopping="fixed epochs")
early_stopped = partial(Rows, "side_cases", stopping="early stopping")
perimeters = partial(Rows, "roc_scores", measure="perimeter", diagnosis=on_glaucoma)

FAZ_LEARNED = DiceAtLeast(0.8)
THIN_LEARNED = DiceAtLeast(0.5)
LWBNA_LEARNED = DiceAtLeast(0.8, among=Rows(model=LWBNA))

CLAIMS = (
    Claim(
        "LWBNA matches Unet_AB (Dice difference)",
        measure=difference_interval,
        first=Rows(model=LWBNA),
        second=Rows(model="Unet_AB"),
        rule=Within(0.01),
        paper=-0.0006,
        figure="dice-by-model",
        learned=FAZ_LEARNED,
    ),
    Claim(
        "LWBNA matches Unet (Dice difference)",
        measure=difference_interval,
        first=Rows(model=LWBNA),
        second=Rows(model="Unet"),
        rule=Within(0.01),
        paper=-0.0003,
        figure="dice-by-model",
        learned=FAZ_LEARNED,
    ),
    Claim(
        "The mid-block removes false regions (extra contours an image)",
        measure=partial(difference_interval, column="extra_contours"),
        first=Rows(model=LWBNA),
        second=Rows(model=NO_MIDBLOCK),
        rule=Below(0),
        paper=-0.110,
        figure="sample-hardest",
        learned=FAZ_LEARNED,
    ),
    Claim(
        "Dice loss beats mean squared error (Dice difference)",
        measure=difference_interval,
        first=Rows(model=LWBNA),
        second=Rows(model=MSE),
        rule=Above(0),
        figure="dice-by-model",
        learned=FAZ_LEARNED,
    ),
    Claim(
        "LWBNA's area has no bias on clear images (mm2)",
        measure=partial(area_agreement, "bias"),
        first=Rows(model=best_trained, clear=True, unit="mm"),
        rule=Within(0.01),
        paper=-0.00185,
        figure="agreement",
        learned=LWBNA_LEARNED,
    ),
    Claim(
        "LWBNA's area tracks the manual one on clear images (r)",
        measure=partial(area_agreement, "r"),
        first=Rows(model=best_trained, clear=True),
        rule=Above(0.99),
        paper=0.9969,
        figure="agreement",
        learned=LWBNA_LEARNED,
    ),
    Claim(
        "LWBNA's area is nearer the manual one than a threshold's (mm2)",
        measure=area_error_difference,
        first=Rows(model=best_trained, unit="mm"),
        second=Rows(model="threshold"),
        rule=Below(0),
        figure="agreement",
        learned=LWBNA_LEARNED,
    ),
    Claim(
        "LWBNA and Unet_AB measure the same area (mm2)",
        measure=partial(difference_interval, column="area"),
        first=Rows(model=LWBNA, unit="mm"),
        second=Rows(model="Unet_AB"),
        rule=Within(0.01),
        paper=0.00083,
        figure="agreement",
        learned=FAZ_LEARNED,
    ),
    Claim(
        "Fifty images train as well as the most (Dice difference)",
        measure=difference_interval,
        first=last_epoch(experiment="size", model=LWBNA, setting="50"),
        second=last_epoch(experiment="size", model=LWBNA, setting=largest_over_fifty),
        rule=Within(0.01),
        figure="training-size",
        learned=FAZ_LEARNED,
    ),
    Claim(
        "LWBNA varies less between runs than Unet (ratio of SDs)",
        measure=spread_ratio,
        first=early_stopped(experiment="repeats", model=LWBNA),
        second=early_stopped(experiment="repeats", model="Unet"),
        rule=Below(1),
        figure="repeats",
        learned=FAZ_LEARNED,
    ),
    Claim(
        "LWBNA varies less between runs than DeepLabv3+ (ratio of SDs)",
        measure=spread_ratio,
        first=early_stopped(experiment="repeats", model=LWBNA),
        second=early_stopped(experiment="repeats", model=DEEPLAB),
        rule=Below(1),
        figure="repeats",
        learned=FAZ_LEARNED,
    ),
    Claim(
        "LWBNA beats DeepLabv3+ over repeated runs (Dice difference)",
        measure=difference_interval,
        first=last_epoch(experiment="repeats", model=LWBNA),
        second=last_epoch(experiment="repeats", model=DEEPLAB),
        rule=Above(0),
        figure="repeats",
        learned=FAZ_LEARNED,
    ),
    Claim(
        "ImageNet weights help DeepLabv3+ (Dice difference)",
        measure=difference_interval,
        first=last_epoch(model=f"{DEEPLAB}, ImageNet"),
        second=last_epoch(model=f"{DEEPLAB}, scratch"),
        rule=Above(0),
        figure="learning-curves",
        learned=FAZ_LEARNED,
    ),
    Claim(
        "Four narrowing steps beat no mid-block (Dice difference)",
        measure=difference_interval,
        first=last_epoch(experiment="ablation", setting="4"),
        second=last_epoch(experiment="ablation", setting="0"),
        rule=Above(0),
        figure="ablation",
        learned=FAZ_LEARNED,
    ),
    Claim(
        "Four narrowing steps beat five (Dice difference)",
        measure=difference_interval,
        first=last_epoch(experiment="ablation", setting="4"),
        second=last_epoch(experiment="ablation", setting="5"),
        rule=Above(0),
        figure="ablation",
        learned=FAZ_LEARNED,
    ),
    Claim(
        "LWBNA beats Unet on vessels (Dice difference)",
        measure=difference_interval,
        first=Rows("other_cases", experiment="vessels", model=LWBNA),
        second=Rows("other_cases", experiment="vessels", model="Unet"),
        rule=Above(0),
        paper=0.0263,
        figure="other-images",
        learned=THIN_LEARNED,
    ),
    Claim(
        "LWBNA beats a second grader on vessels (Dice difference)",
        measure=difference_interval,
        first=Rows("other_cases", experiment="vessels", model=LWBNA),
        second=Rows("other_cases", experiment="vessels", model="second grader"),
        rule=Above(0),
        paper=0.0275,
        figure="other-images",
        learned=THIN_LEARNED,
    ),
    Claim(
        "LWBNA matches Unet_AB on the RNFL (Dice difference)",
        measure=difference_interval,
        first=Rows("other_cases", experiment="rnfl", model=LWBNA),
        second=Rows("other_cases", experiment="rnfl", model="Unet_AB"),
        rule=Within(0.02),
        paper=0.01,
        figure="other-images",
        learned=THIN_LEARNED,
    ),
    Claim(
        "FAZ perimeter detects glaucoma (AUC)",
        measure=area_under_roc,
        first=perimeters(model=LWBNA),
        rule=Above(0.5),
        paper=0.8132,
        figure="roc",
        learned=LWBNA_LEARNED,
    ),
    Claim(
        "LWBNA's perimeter detects glaucoma better than a threshold's (AUC)",
        measure=auc_gain,
        first=perimeters(model=LWBNA),
        second=perimeters(model="threshold"),
        rule=Above(0),
        paper=0.0364,
        figure="roc",
        learned=LWBNA_LEARNED,
    ),
)
