"""Tiny data and networks that train in a blink."""

import shutil
from dataclasses import dataclass, replace
from functools import partial

import nbformat
import numpy as np
import torch
from PIL import Image

from octlib.data.splits import holdout
from octlib.data.types import Case, Dataset, Scan
from octlib.models.unet import UNet
from octlib.papers.vlfat.corrupt import OneCorruption
from octlib.papers.vlfat.examples import VolumeData
from octlib.papers.vlfat.fusion import late_fusion
from octlib.papers.vlfat.slices import SliceStack
from octlib.prepare.augment import Augmentation
from octlib.prepare.view import Resize
from octlib.training import losses
from octlib.training.data import TrainingData
from octlib.training.examples import Batch, Images, OnDisk
from octlib.training.job import Job
from octlib.training.recipe import Recipe
from octlib.workflow.runner import FIGURES, NOTEBOOK_FOLDER
from octlib.workflow.tables import read_table, write_table

NETWORK = partial(UNet, encoder=[4, 4], bottleneck=4, dropout=0.1)
RECIPE = Recipe(
    epochs=4,
    batch_size=4,
    rate=1e-2,
    schedule="cosine",
    augmentation=Augmentation(flip_x=True, rotate=20, contrast=0.1),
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
    return Images.of(discs(12), Resize(32)), Images.of(discs(4, 12), Resize(32))


@dataclass(frozen=True)
class Arrays:
    """Examples in memory."""

    images: np.ndarray
    targets: np.ndarray
    stored = ()

    def __len__(self):
        return len(self.images)

    def batches(self, arrays, order, random):
        for indices in order:
            yield Batch(torch.from_numpy(self.images[indices]), torch.from_numpy(self.targets[indices]))


def epoch_of(examples, order, seed=0):
    """A batch for each list of indices."""
    batches = examples.batches(OnDisk(examples.stored), map(np.array, order), np.random.default_rng(seed))
    return [batch.to(torch.device("cpu")) for batch in batches]


def batch_of(examples, indices):
    return epoch_of(examples, [list(indices)])[0]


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


TINY_FUSION = partial(
    late_fusion, slices=4, size=16, patch=(8, 8), width=16, encoder_depth=1, depth=1, head_width=8, dropout=0
)


def striped_volume(index):
    """Odd volumes have a bright row, and even ones a bright column."""
    pixels = np.random.default_rng(index).integers(0, 60, (3 + index % 5, 16, 16), np.uint8)
    pixels[np.s_[:, 4] if index % 2 else np.s_[:, :, 4]] += 150
    return Scan(pixels)


def diagnosis_job():
    cases = (Case(f"v{i}", f"v{i}", partial(striped_volume, i), diagnosis="ab"[i % 2]) for i in range(20))
    split = holdout(Dataset("stripes", tuple(cases), ()), 0.25, 0.25)
    data = VolumeData(split, SliceStack(16), lengths=(2, 4))
    recipe = Recipe(
        epochs=2, batch_size=4, rate=5e-3, loss=losses.cross_entropy, steps=12, augmentation=OneCorruption()
    )
    return Job(model="VLFAT", build=partial(TINY_FUSION, classes=2), data=data, recipe=recipe)


def disc_job(seed=0, build=NETWORK, **changes):
    data = TrainingData(holdout(discs(12), 0.2, 0.2), Resize(32))
    return Job(model="toy", build=build, data=data, recipe=replace(RECIPE, seed=seed, **changes))


def hostile_run(root):
    """A copy of a published run, with a notebook, and with cases whose names are markup and a formula."""
    folder = shutil.copytree(FIGURES / "swin_unetr/unal/standard", root / "swin_unetr/unal/standard")
    cases = read_table(folder / "cases.csv")
    cases.loc[:1, "case"] = ["<script>alert(1)</script>", "=1+1"]
    write_table(cases, folder / "cases.csv")
    shown = {"text/html": cases.head()._repr_html_()}, {"text/plain": cases.case[0]}
    notebook = nbformat.read(NOTEBOOK_FOLDER / "swin_unetr.ipynb", 4)
    notebook.cells.append(
        nbformat.v4.new_code_cell(outputs=[nbformat.v4.new_output("display_data", d) for d in shown])
    )
    nbformat.write(notebook, folder / "notebook.ipynb")
    return root
