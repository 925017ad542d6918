"""What the paper claims, and how each claim is tested."""

from functools import partial

import pandas as pd

from octlib.analysis.claims import Above, Claim, DiceAtLeast, Rows, Within, converged
from octlib.analysis.intervals import (
    mean_interval,
)
from octlib.analysis.jackknife import Interval
from octlib.analysis.measures import (
    DICE_CONTRAST,
    DICE_DIFFERENCE,
    Measure,
)
from octlib.papers.swin_unetr.names import SWIN24, SWIN48, UNET, UNET3


def is_ped(label: pd.Series) -> pd.Series:
    return label.str.upper() == "PED"


def missed_minus_overmarked(cases: pd.DataFrame) -> Interval:
    present = cases.dropna(subset="dice")
    gaps = (present.fn - present.fp) / (present.tp + present.fp + present.fn)
    return mean_interval(present.assign(gap=gaps), "gap")


MISSED_MINUS_OVERMARKED = Measure(
    "The mean of (`fn` - `fp`) / (`tp` + `fp` + `fn`), over rows that have a `dice`.",
    missed_minus_overmarked,
)
of_the_papers = partial(Rows, model=(UNET, UNET3, SWIN24, SWIN48))
BOTH_LEARNED = DiceAtLeast(0.4), converged
ALL_LEARNED = DiceAtLeast(0.4, among=of_the_papers()), converged

CLAIMS = (
    *(
        Claim(
            f"U-Net3+ beats {rival} (Dice difference)",
            measure=DICE_DIFFERENCE,
            first=Rows(model=UNET3),
            second=Rows(model=rival),
            rule=Above(0),
            paper=0.05,
            figure="differences",
            gates=BOTH_LEARNED,
        )
        for rival in (SWIN24, SWIN48, UNET)
    ),
    Claim(
        "Swin-UNETR-48 matches Swin-UNETR-24 (Dice difference)",
        measure=DICE_DIFFERENCE,
        first=Rows(model=SWIN48),
        second=Rows(model=SWIN24),
        rule=Within(0.01),
        figure="differences",
        gates=BOTH_LEARNED,
    ),
    Claim(
        "Swin-UNETR-24 beats U-Net (Dice difference)",
        measure=DICE_DIFFERENCE,
        first=Rows(model=SWIN24),
        second=Rows(model=UNET),
        rule=Above(0),
        figure="differences",
        gates=BOTH_LEARNED,
    ),
    Claim(
        "PED is easier than the other lesions (Dice difference)",
        measure=DICE_CONTRAST,
        first=of_the_papers(label=is_ped),
        second=of_the_papers(label=lambda label: ~is_ped(label)),
        rule=Above(0),
        figure="dice-by-class",
        needs="PED and another class",
        gates=ALL_LEARNED,
    ),
    Claim(
        "The largest quarter of lesions is easier than the smallest (Dice difference)",
        measure=DICE_CONTRAST,
        first=of_the_papers(quartile=4),
        second=of_the_papers(quartile=1),
        rule=Above(0),
        figure="dice-by-size",
        gates=ALL_LEARNED,
    ),
    Claim(
        "Models miss more than they over-mark (share of the pixels in either mask)",
        measure=MISSED_MINUS_OVERMARKED,
        first=of_the_papers(),
        rule=Above(0),
        figure="dice-by-class",
        gates=ALL_LEARNED,
    ),
    Claim(
        "A cyclic learning rate beats a constant one (Dice difference)",
        measure=DICE_DIFFERENCE,
        first=Rows("schedules", schedule="cyclic"),
        second=Rows("schedules", schedule="constant"),
        rule=Above(0),
        figure="search",
        gates=(DiceAtLeast(0.4),),
    ),
)
