"""The models' names in tables, their colours, and the paper's own results."""

from pathlib import Path

import pandas as pd

from octlib.viz import palette

FULL = "U-Net, 2D, full"
PATCH = "U-Net, 2D, patch"

COLOURS = {
    "U-Net": palette.BLUE,
    "SegNet": palette.WINE,
    "DeepLabv3+": palette.GREEN,
    "trained on Cirrus": palette.INDIGO,
    "trained on Spectralis": palette.ORANGE,
    "trained on Topcon": palette.GREEN,
    "all pairs": palette.BLACK,
    "fused": palette.BLACK,
    "patches": palette.BLUE,
    "larger patches": palette.ORANGE,
}

ROW = ["network", "mode", "input"]
"""The three parts of a model's name."""
PUBLISHED = pd.read_csv(Path(__file__).with_name("table2.csv"), index_col=ROW)
"""The paper's Table II: Dice on RETOUCH."""
