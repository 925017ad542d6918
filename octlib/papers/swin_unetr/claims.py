"""What the paper claims, and how each claim is tested."""

import pandas as pd

from octlib.analysis.claims import Above, Claim, DiceAtLeast, Rows, Within
from octlib.analysis.intervals import (
    Interval,
    contrast_interval,
    difference_interval,
    mean_interval,
)
from octlib.analysis.overlap import sensitivity, specificity
from octlib.papers.swin_unetr.names import SWIN24, SWIN48, UNET, UNET3


def is_ped(label: pd.Series) -> pd.Series:
    return label.str.upper() == "PED"


def specificity_minus_sensitivity(cases: pd.DataFrame) -> Interval:
    gaps = cases.assign(gap=specificity(cases) - sensitivity(cases))
    return mean_interval(gaps, "gap")


def operations_ratio(first: pd.DataFrame, second: pd.DataFrame) -> Interval:
    """A count, so it has no spread."""
    ratio = first.gmac.item() / second.gmac.item()
    return Interval(ratio, ratio, ratio, 1)


BOTH_LEARNED = DiceAtLeast(0.4)
ALL_LEARNED = DiceAtLeast(0.4, among=Rows())

CLAIMS = (
    *(
        Claim(
            f"U-Net3+ beats {rival} (Dice difference)",
            measure=difference_interval,
            first=Rows(model=UNET3),
            second=Rows(model=rival),
            rule=Above(0),
            paper=0.05,
            figure="differences",
            learned=BOTH_LEARNED,
        )
        for rival in (SWIN24, SWIN48, UNET)
    ),
    Claim(
        "Swin-UNETR-48 matches Swin-UNETR-24 (Dice difference)",
        measure=difference_interval,
        first=Rows(model=SWIN48),
        second=Rows(model=SWIN24),
        rule=Within(0.01),
        figure="differences",
        learned=BOTH_LEARNED,
    ),
    Claim(
        "Swin-UNETR-24 beats U-Net (Dice difference)",
        measure=difference_interval,
        first=Rows(model=SWIN24),
        second=Rows(model=UNET),
        rule=Above(0),
        figure="differences",
        learned=BOTH_LEARNED,
    ),
    Claim(
        "PED is easier than the other lesions (Dice difference)",
        measure=contrast_interval,
        first=Rows(label=is_ped),
        second=Rows(label=lambda label: ~is_ped(label)),
        rule=Above(0),
        figure="dice-by-class",
        learned=ALL_LEARNED,
    ),
    Claim(
        "The largest quarter of lesions is easier than the smallest (Dice difference)",
        measure=contrast_interval,
        first=Rows(quartile=4),
        second=Rows(quartile=1),
        rule=Above(0),
        figure="dice-by-size",
        learned=ALL_LEARNED,
    ),
    Claim(
        "Specificity exceeds sensitivity (difference)",
        measure=specificity_minus_sensitivity,
        first=Rows(),
        rule=Above(0),
        figure="dice-by-class",
        learned=ALL_LEARNED,
    ),
    Claim(
        "U-Net3+ needs over ten times Swin-UNETR-24's operations (ratio)",
        measure=operations_ratio,
        first=Rows("efficiency", model=UNET3),
        second=Rows("efficiency", model=SWIN24),
        rule=Above(10),
        paper=25,
        figure="efficiency",
    ),
    Claim(
        "A cyclic learning rate beats a constant one (Dice difference)",
        measure=difference_interval,
        first=Rows("schedules", schedule="cyclic"),
        second=Rows("schedules", schedule="constant"),
        rule=Above(0),
        figure="search",
        learned=BOTH_LEARNED,
    ),
)
