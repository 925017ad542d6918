"""Tiny data and networks that train in a blink."""

from functools import partial

import numpy as np
from PIL import Image

from octlib.data.types import Case, Dataset, Scan
from octlib.models.unet import UNet
from octlib.prepare.augment import Augmentation
from octlib.prepare.view import Resize
from octlib.training.examples import segmentation_examples
from octlib.training.recipe import Recipe

NETWORK = partial(UNet, encoder=[4, 4], bottleneck=4, dropout=0.1)
RECIPE = Recipe(
    4, 4, 1e-2, schedule="cosine", augmentation=Augmentation(flip_x=True, rotate=20, contrast=0.1)
)


def disc(side, radius, centre=None):
    rows, columns = np.indices((side, side))
    centre = centre or (side / 2, side / 2)
    return np.hypot(rows - centre[0], columns - centre[1]) <= radius


def disc_scan(index, side=32):
    random = np.random.default_rng(index)
    mask = disc(side, random.uniform(0.15, 0.3) * side, tuple(random.uniform(0.35, 0.65, 2) * side))
    pixels = (160 - 110 * mask + random.normal(0, 15, mask.shape)).clip(0, 255).astype(np.uint8)
    return Scan(pixels, (0.01, 0.01), mask.astype(np.uint8))


def discs(count, start=0):
    cases = (
        Case(f"c{i}", f"g{i // 2}", partial(disc_scan, i), ("disc",)) for i in range(start, start + count)
    )
    return Dataset("discs", tuple(cases), ("disc",))


def examples():
    return segmentation_examples(discs(12), Resize(32)), segmentation_examples(discs(4, 12), Resize(32))


def write(path, array, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (array if isinstance(array, Image.Image) else Image.fromarray(array)).save(path, **options)
    return path


def write_discs(root, count, side=32):
    for index in range(count):
        scan = disc_scan(index, side)
        write(root / "images" / f"{index}.png", scan.pixels)
        write(root / "masks" / f"{index}.png", scan.mask * 255)
    return root


def write_metaimage(path, array, spacing="0.011 0.00387 0.12"):
    path.parent.mkdir(parents=True, exist_ok=True)
    array.tofile(path.with_suffix(".raw"))
    path.write_text(
        f"ObjectType = Image\nNDims = 3\nDimSize = {' '.join(map(str, array.shape[::-1]))}\n"
        f"ElementSpacing = {spacing}\nElementType = MET_{'USHORT' if array.itemsize == 2 else 'UCHAR'}\n"
        f"ElementDataFile = {path.stem}.raw\n"
    )
