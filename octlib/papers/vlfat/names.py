"""The models' names in tables, their colours, and the paper's own results."""

from pathlib import Path

import pandas as pd

from octlib.viz import palette

FAT = "ViT/FAT"
VLFAT = "ViT/VLFAT"
NO_PE = "ViT/FAT (noPE)"
SIN_PE = "ViT/FAT (sinPE)"
FE = "FE ViViT"
FSA = "FSA ViViT"

COLOURS = {
    FE: palette.GREEN,
    FSA: palette.PINK,
    "ViT/1DConv": palette.WINE,
    "ResNet18/AP": palette.GREY,
    "ResNet18/MP": palette.BLACK,
    "ViT/AP": palette.OLIVE,
    "ViT/MP": palette.ORANGE,
    NO_PE: palette.SKY,
    SIN_PE: palette.INDIGO,
    FAT: palette.BLUE,
    VLFAT: palette.RED,
    f"{VLFAT}, length per epoch": palette.GREEN,
    f"{VLFAT}, PEs re-randomised": palette.INDIGO,
    f"{VLFAT}, pre-trained": palette.OLIVE,
    f"{VLFAT}, from scratch": palette.OLIVE,
    "slice count only": palette.GREY,
    "mean brightness only": palette.GREY,
}

PUBLISHED = pd.read_csv(Path(__file__).with_name("table1.csv"), index_col="model")
"""The paper's Table 1."""


def published(score: str, data: str) -> pd.Series:
    """A score's column for OLIVES if that is the data, else for the nine-class set."""
    return PUBLISHED[f"olives_{score}" if data == "olives" else score]
