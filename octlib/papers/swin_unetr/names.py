"""The models' names in tables, and their colours."""

from octlib.viz import palette

UNET = "U-Net"
UNET3 = "U-Net3+"
SWIN24 = "Swin-UNETR-24"
SWIN48 = "Swin-UNETR-48"
IMAGENET = "U-Net, ImageNet"

COLOURS = {
    UNET: palette.BLUE,
    UNET3: palette.GREEN,
    SWIN24: palette.ORANGE,
    SWIN48: palette.PINK,
    IMAGENET: palette.GREY,
}
