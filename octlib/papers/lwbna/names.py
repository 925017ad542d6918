"""The models' names in tables, and their colours."""

from octlib.viz import palette

LWBNA = "LWBNA_Unet"
LONG = "LWBNA_Unet, long"
MSE = "LWBNA_Unet, MSE"
DEEPLAB = "DeepLabv3+"
NO_MIDBLOCK = "Unet_AB_128_Upsampling_Add"

COLOURS = {
    "Unet": palette.BLUE,
    "Unet_AB": palette.SKY,
    "Unet_AB_Upsampling": palette.INDIGO,
    "Unet_AB_Upsampling_Add": palette.PINK,
    NO_MIDBLOCK: palette.ORANGE,
    "Unet_AB_64_Upsampling_Add": palette.OLIVE,
    LWBNA: palette.RED,
    DEEPLAB: palette.GREEN,
    "threshold": palette.GREY,
    "manual": palette.BLACK,
    "second grader": palette.BLACK,
}
MINOR = (
    "Unet",
    "Unet_AB_Upsampling",
    "Unet_AB_Upsampling_Add",
    NO_MIDBLOCK,
    "Unet_AB_64_Upsampling_Add",
    DEEPLAB,
    MSE,
)
"""The models that the analyses of area leave out."""
