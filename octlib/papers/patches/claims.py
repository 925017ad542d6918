"""What the paper claims, and how each claim is tested."""

import pandas as pd

from octlib.analysis.claims import Above, Claim, DiceAtLeast, Rows, Within, converged
from octlib.analysis.measures import (
    DICE_CONTRAST,
    DICE_DIFFERENCE,
)
from octlib.papers.patches.names import PUBLISHED


def is_srf(label: pd.Series) -> pd.Series:
    return label.str.upper() == "SRF"


_BY_INPUT = PUBLISHED.groupby("input").mean().mean(axis=1)
_UNET_BY_MODE = PUBLISHED.loc["U-Net"].groupby("mode").mean().mean(axis=1)
_BY_SRF = PUBLISHED.mean().groupby(PUBLISHED.columns.str.endswith("SRF")).mean()
LEARNED = DiceAtLeast(0.3), converged

CLAIMS = (
    Claim(
        "Patches beat full images, all pairs pooled (Dice difference)",
        measure=DICE_CONTRAST,
        first=Rows(input="patch"),
        second=Rows(input="full"),
        rule=Above(0),
        paper=_BY_INPUT["patch"] - _BY_INPUT["full"],
        figure="patch-minus-full",
        gates=LEARNED,
    ),
    Claim(
        "Patches beat full images at equal pixels and updates, in 2D (Dice difference)",
        measure=DICE_CONTRAST,
        first=Rows("equal_cases", input="patch"),
        second=Rows("equal_cases", input="full"),
        rule=Above(0),
        figure="equal-budget",
        gates=LEARNED,
    ),
    *(
        Claim(
            f"U-Net is better in {mode} than in 3D (Dice difference)",
            measure=DICE_CONTRAST,
            first=Rows(network="U-Net", mode=mode),
            second=Rows(network="U-Net", mode="3D"),
            rule=Above(0),
            paper=_UNET_BY_MODE[mode] - _UNET_BY_MODE["3D"],
            figure="dice-by-model",
            needs="volumes",
            gates=LEARNED,
        )
        for mode in ("2D", "2.5D")
    ),
    Claim(
        "SRF is easier than the other lesions (Dice difference)",
        measure=DICE_CONTRAST,
        first=Rows(label=is_srf),
        second=Rows(label=lambda label: ~is_srf(label)),
        rule=Above(0),
        paper=_BY_SRF[True] - _BY_SRF[False],
        figure="dice-by-model",
        needs="SRF and another class",
        gates=(DiceAtLeast(0.3, among=Rows()), converged),
    ),
    Claim(
        "Training only on slices with fluid helps on Cirrus and Spectralis "
        "(Dice difference)",
        measure=DICE_DIFFERENCE,
        first=Rows("slice_cases", slices="fluid", vendor=("Cirrus", "Spectralis")),
        second=Rows("slice_cases", slices="all", vendor=("Cirrus", "Spectralis")),
        rule=Above(0),
        figure="fluid-only",
        needs="scans from Cirrus or Spectralis",
        gates=LEARNED,
    ),
    Claim(
        "It makes no difference on Topcon (Dice difference)",
        measure=DICE_DIFFERENCE,
        first=Rows("slice_cases", slices="fluid", vendor="Topcon"),
        second=Rows("slice_cases", slices="all", vendor="Topcon"),
        rule=Within(0.02),
        figure="fluid-only",
        needs="scans from Topcon",
        gates=LEARNED,
    ),
)
