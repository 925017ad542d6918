"""What the paper claims, and how each claim is tested."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from octlib.analysis.claims import (
    Above,
    Below,
    Claim,
    DiceAtLeast,
    Rows,
    Tables,
    Within,
    converged,
)
from octlib.analysis.measures import (
    DICE_DIFFERENCE,
    paired_difference,
)
from octlib.papers.lwbna.measures import (
    AREA_BIAS,
    AREA_CORRELATION,
    AREA_ERROR_DIFFERENCE,
    AUC,
    AUC_DIFFERENCE,
    POOR_SHARE_DIFFERENCE,
    SPREAD_RATIO,
)
from octlib.papers.lwbna.names import DEEPLAB, LWBNA, MSE, NO_MIDBLOCK

LEAST_DEEPLAB_PIXELS = 128


def largest_over_fifty(setting: pd.Series) -> pd.Series:
    sizes = setting.astype(int)
    return (sizes == sizes.max()) & (sizes > 50)


def on_glaucoma(diagnosis: pd.Series) -> pd.Series:
    """Another disease says nothing about glaucoma. "enlarged" is the phantom's."""
    return pd.Series(diagnosis.isin(["glaucoma", "enlarged"]).any(), diagnosis.index)


def deeplab_sees_enough(tables: Tables, sides: Sequence[pd.DataFrame]) -> str:
    """A `Gate`. DeepLabv3+ predicts at a quarter of its input's side."""
    trainings = Rows("histories", experiment=tuple(sides[0].experiment)).of(tables)
    if trainings.reindex(columns=["pixels"]).pixels.min() >= LEAST_DEEPLAB_PIXELS:
        return ""
    return f"DeepLabv3+ is handicapped under {LEAST_DEEPLAB_PIXELS} pixels."


last_epoch = partial(Rows, "side_cases", stopping="fixed epochs")
early_stopped = partial(Rows, "side_cases", stopping="early stopping")
perimeters = partial(Rows, "roc_scores", measure="perimeter", diagnosis=on_glaucoma)

FAZ_LEARNED = DiceAtLeast(0.8), converged
THIN_LEARNED = DiceAtLeast(0.5), converged
LWBNA_LEARNED = DiceAtLeast(0.8, among=Rows(model=LWBNA)), converged
DEEPLAB_LEARNED = *FAZ_LEARNED, deeplab_sees_enough

CLAIMS = (
    Claim(
        "LWBNA matches Unet_AB (Dice difference)",
        measure=DICE_DIFFERENCE,
        first=Rows(model=LWBNA),
        second=Rows(model="Unet_AB"),
        rule=Within(0.01),
        paper=-0.0006,
        figure="dice-by-model",
        gates=FAZ_LEARNED,
    ),
    Claim(
        "LWBNA matches Unet (Dice difference)",
        measure=DICE_DIFFERENCE,
        first=Rows(model=LWBNA),
        second=Rows(model="Unet"),
        rule=Within(0.01),
        paper=-0.0003,
        figure="dice-by-model",
        gates=FAZ_LEARNED,
    ),
    Claim(
        "The mid-block removes false regions (extra contours an image)",
        measure=paired_difference("extra_contours"),
        first=Rows(model=LWBNA),
        second=Rows(model=NO_MIDBLOCK),
        rule=Below(0),
        paper=-0.110,
        figure="sample-hardest",
        gates=FAZ_LEARNED,
    ),
    Claim(
        "LWBNA marks fewer false regions than Unet (extra contours an image)",
        measure=paired_difference("extra_contours"),
        first=Rows(model=LWBNA),
        second=Rows(model="Unet"),
        rule=Below(0),
        paper=-0.152,
        figure="sample-hardest",
        gates=FAZ_LEARNED,
    ),
    Claim(
        "Dice loss beats mean squared error (Dice difference)",
        measure=DICE_DIFFERENCE,
        first=Rows(model=LWBNA),
        second=Rows(model=MSE),
        rule=Above(0),
        figure="dice-by-model",
        gates=FAZ_LEARNED,
    ),
    Claim(
        "LWBNA's area has no bias on clear images (mm2)",
        measure=AREA_BIAS,
        first=Rows(model=LWBNA, clear=True, unit="mm"),
        rule=Within(0.01),
        paper=-0.00185,
        figure="agreement",
        needs="a pixel spacing",
        gates=LWBNA_LEARNED,
    ),
    Claim(
        "LWBNA's area tracks the manual one on clear images (r)",
        measure=AREA_CORRELATION,
        first=Rows(model=LWBNA, clear=True),
        rule=Above(0.99),
        paper=0.9969,
        figure="agreement",
        gates=LWBNA_LEARNED,
    ),
    Claim(
        "LWBNA's area is nearer the manual one than a threshold's (mm2)",
        measure=AREA_ERROR_DIFFERENCE,
        first=Rows(model=LWBNA, unit="mm"),
        second=Rows(model="threshold"),
        rule=Below(0),
        figure="agreement",
        needs="a pixel spacing",
        gates=LWBNA_LEARNED,
    ),
    Claim(
        "LWBNA and Unet_AB measure the same area (mm2)",
        measure=paired_difference("area"),
        first=Rows(model=LWBNA, unit="mm"),
        second=Rows(model="Unet_AB"),
        rule=Within(0.01),
        paper=0.00083,
        figure="agreement",
        needs="a pixel spacing",
        gates=FAZ_LEARNED,
    ),
    Claim(
        "Fifty images train as well as the most (Dice difference)",
        measure=DICE_DIFFERENCE,
        first=last_epoch(experiment="size", model=LWBNA, setting="50"),
        second=last_epoch(experiment="size", model=LWBNA, setting=largest_over_fifty),
        rule=Within(0.01),
        figure="training-size",
        gates=FAZ_LEARNED,
    ),
    Claim(
        "LWBNA varies less between runs than Unet (ratio of SDs)",
        measure=SPREAD_RATIO,
        first=early_stopped(experiment="repeats", model=LWBNA),
        second=early_stopped(experiment="repeats", model="Unet"),
        rule=Below(1),
        figure="repeats",
        gates=FAZ_LEARNED,
    ),
    Claim(
        "LWBNA varies less between runs than DeepLabv3+ (ratio of SDs)",
        measure=SPREAD_RATIO,
        first=early_stopped(experiment="repeats", model=LWBNA),
        second=early_stopped(experiment="repeats", model=DEEPLAB),
        rule=Below(1),
        figure="repeats",
        gates=DEEPLAB_LEARNED,
    ),
    Claim(
        "LWBNA beats DeepLabv3+ over repeated runs (Dice difference)",
        measure=DICE_DIFFERENCE,
        first=last_epoch(experiment="repeats", model=LWBNA),
        second=last_epoch(experiment="repeats", model=DEEPLAB),
        rule=Above(0),
        figure="repeats",
        gates=DEEPLAB_LEARNED,
    ),
    Claim(
        "ImageNet weights help DeepLabv3+ (Dice difference)",
        measure=DICE_DIFFERENCE,
        first=last_epoch(model=f"{DEEPLAB}, ImageNet"),
        second=last_epoch(model=f"{DEEPLAB}, scratch"),
        rule=Above(0),
        figure="learning-curves",
        gates=DEEPLAB_LEARNED,
    ),
    Claim(
        "Four narrowing steps leave fewer poor outlines than no mid-block "
        "(share at Dice 0.94 or less)",
        measure=POOR_SHARE_DIFFERENCE,
        first=last_epoch(experiment="ablation", setting="4"),
        second=last_epoch(experiment="ablation", setting="0"),
        rule=Below(0),
        figure="ablation",
        gates=FAZ_LEARNED,
    ),
    Claim(
        "Four narrowing steps leave fewer poor outlines than five "
        "(share at Dice 0.94 or less)",
        measure=POOR_SHARE_DIFFERENCE,
        first=last_epoch(experiment="ablation", setting="4"),
        second=last_epoch(experiment="ablation", setting="5"),
        rule=Below(0),
        figure="ablation",
        gates=FAZ_LEARNED,
    ),
    Claim(
        "LWBNA beats Unet on vessels (Dice difference)",
        measure=DICE_DIFFERENCE,
        first=Rows("other_cases", experiment="vessels", model=LWBNA),
        second=Rows("other_cases", experiment="vessels", model="Unet"),
        rule=Above(0),
        paper=0.0263,
        figure="other-images",
        needs="fundus photographs",
        gates=THIN_LEARNED,
    ),
    Claim(
        "LWBNA matches Unet_AB on vessels (Dice difference)",
        measure=DICE_DIFFERENCE,
        first=Rows("other_cases", experiment="vessels", model=LWBNA),
        second=Rows("other_cases", experiment="vessels", model="Unet_AB"),
        rule=Within(0.02),
        paper=0.0029,
        figure="other-images",
        needs="fundus photographs",
        gates=THIN_LEARNED,
    ),
    Claim(
        "LWBNA beats a second grader on vessels (Dice difference)",
        measure=DICE_DIFFERENCE,
        first=Rows("other_cases", experiment="vessels", model=LWBNA),
        second=Rows("other_cases", experiment="vessels", model="second grader"),
        rule=Above(0),
        paper=0.0275,
        figure="other-images",
        needs="fundus photographs",
        gates=THIN_LEARNED,
    ),
    Claim(
        "LWBNA matches Unet_AB on the RNFL (Dice difference)",
        measure=DICE_DIFFERENCE,
        first=Rows("other_cases", experiment="rnfl", model=LWBNA),
        second=Rows("other_cases", experiment="rnfl", model="Unet_AB"),
        rule=Within(0.02),
        paper=0.01,
        figure="other-images",
        gates=THIN_LEARNED,
    ),
    Claim(
        "FAZ perimeter detects glaucoma (AUC)",
        measure=AUC,
        first=perimeters(model=LWBNA),
        rule=Above(0.5),
        paper=0.8132,
        figure="roc",
        needs="scans of glaucoma",
        gates=LWBNA_LEARNED,
    ),
    Claim(
        "LWBNA's perimeter detects glaucoma better than a threshold's (AUC)",
        measure=AUC_DIFFERENCE,
        first=perimeters(model=LWBNA),
        second=perimeters(model="threshold"),
        rule=Above(0),
        paper=0.0364,
        figure="roc",
        needs="scans of glaucoma",
        gates=LWBNA_LEARNED,
    ),
)
