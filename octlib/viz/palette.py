"""Colour-blind-safe colours, the same for a model or a class everywhere."""

import zlib

# Okabe and Ito's palette, with three of Paul Tol's.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
SKY = "#56B4E9"
PINK = "#CC79A7"
YELLOW = "#F0E442"
INDIGO = "#332288"
OLIVE = "#999933"
WINE = "#882255"
GREY = "#777777"
BLACK = "#222222"
_COLOURS = {
    "Unet": BLUE,
    "Unet_AB": SKY,
    "Unet_AB_Upsampling": INDIGO,
    "Unet_AB_Upsampling_Add": PINK,
    "Unet_AB_128_Upsampling_Add": ORANGE,
    "Unet_AB_64_Upsampling_Add": OLIVE,
    "LWBNA_Unet": RED,
    "DeepLabv3+": GREEN,
    "U-Net": BLUE,
    "trained on Cirrus": INDIGO,
    "trained on Spectralis": ORANGE,
    "trained on Topcon": GREEN,
    "all pairs": BLACK,
    "fused": BLACK,
    "patches": BLUE,
    "larger patches": ORANGE,
    "SegNet": WINE,
    "U-Net3+": GREEN,
    "Swin-UNETR-24": ORANGE,
    "Swin-UNETR-48": PINK,
    "FE ViViT": GREEN,
    "FSA ViViT": PINK,
    "ViT/1DConv": WINE,
    "ResNet18/AP": GREY,
    "ResNet18/MP": BLACK,
    "ViT/AP": OLIVE,
    "ViT/MP": ORANGE,
    "ViT/FAT (noPE)": SKY,
    "ViT/FAT (sinPE)": INDIGO,
    "ViT/FAT": BLUE,
    "ViT/VLFAT": RED,
    "ViT/VLFAT, length per epoch": GREEN,
    "ViT/VLFAT, PEs re-randomised": INDIGO,
    "ViT/VLFAT, pre-trained": OLIVE,
    "ViT/VLFAT, from scratch": OLIVE,
    "slice count only": GREY,
    "IRF": SKY,
    "cyst": SKY,
    "SRF": RED,
    "other_fluid": RED,
    "PED": YELLOW,
    "SHRM": PINK,
    "IS/OS": GREEN,
    **dict(zip((f"label_{n}" for n in range(1, 6)), (SKY, RED, YELLOW, PINK, GREEN), strict=True)),
    "threshold": GREY,
    "manual": BLACK,
    "second grader": BLACK,
    "FAZ": ORANGE,
    "RNFL": ORANGE,
    "vessel": ORANGE,
}
_SPARE = (WINE, GREEN, PINK, ORANGE, SKY, OLIVE)


def colour(name: str) -> str:
    """A variant, such as "Unet, MSE", has its model's colour unless it has one of its own."""
    base = name.partition(",")[0]
    return _COLOURS.get(name) or _COLOURS.get(base) or _SPARE[zlib.crc32(base.encode()) % len(_SPARE)]


def line(name: str) -> str:
    """The format of a model's line: dashed for one that is trained on patches, and for a variant of VLFAT."""
    return "--" if name.endswith(", patch") or name.startswith("ViT/VLFAT, ") else "-"
