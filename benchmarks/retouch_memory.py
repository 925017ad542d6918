"""Peak memory of training and predicting on a generated tree of RETOUCH's size. Linux only.

Usage: python benchmarks/retouch_memory.py   (needs 10 GB of temporary disk space)
"""

import os
import resource
import tempfile
from pathlib import Path

import numpy as np

from octlib.data.load import load
from octlib.data.splits import holdout
from octlib.inference.device import pick_device
from octlib.models.unet import UNet
from octlib.papers.patches.layout import Layout
from octlib.training.examples import Arrays
from octlib.training.fit import fit
from octlib.training.losses import cross_entropy
from octlib.training.recipe import Recipe
from octlib.papers.patches.data import VolumeTask
from octlib.training.scoring import score_masks

VENDORS = [
    ("Cirrus", 24, (128, 1024, 512), "u1"),
    ("Spectralis", 24, (49, 496, 512), "u2"),
    ("Topcon", 22, (128, 885, 512), "u1"),
]


def generate(root: Path) -> None:
    """Noise with a block of fluid: memory does not depend on what the pixels show."""
    volumes = [(vendor, shape, kind) for vendor, count, shape, kind in VENDORS for _ in range(count)]
    for number, (vendor, shape, kind) in enumerate(volumes, start=1):
        folder = root / f"RETOUCH-TrainingSet-{vendor}/TRAIN{number:03}"
        folder.mkdir(parents=True)
        mask = np.zeros(shape, "u1")
        mask[20:30, 200:260, 200:300] = 1 + number % 3
        pixels = np.broadcast_to(np.random.default_rng(number).integers(0, 255, shape[1:], kind), shape)
        for name, array in (("oct", pixels.copy()), ("reference", mask)):
            array.tofile(folder / f"{name}.raw")
            (folder / f"{name}.mhd").write_text(
                f"DimSize = {' '.join(map(str, shape[::-1]))}\nElementDataFile = {name}.raw\n"
                f"ElementType = MET_{'USHORT' if array.itemsize == 2 else 'UCHAR'}\n"
            )


def peak(step: str) -> None:
    print(
        f"peak after {step}: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.1f} GB",
        flush=True,
    )


def main(scratch: Path) -> None:
    os.environ.update(OCTLIB_DATA=str(scratch), OCTLIB_CACHE=str(scratch / "cache"))
    generate(scratch / "retouch")
    task = VolumeTask(holdout(load("retouch"), 0.02, 0.02), Layout(572, "none", "2D", 128, 0.75))
    train, _ = task.examples
    peak(f"preparing {len(train):,} patches")

    network = UNet([64, 128, 256, 512, 512], 1024, outputs=4)
    held = Arrays(np.zeros((1, 1, 128, 128), "f4"), np.zeros((1, 3, 128, 128), "f4"))
    fit(network, train, held, Recipe(1, 80, 1e-3, cross_entropy, steps=1), pick_device())
    peak("a step of the full-size U-Net on 80 patches")

    cirrus = task.split.train.subset(task.split.train.cases[:1])
    model = VolumeTask(task.split, Layout(572, "none", "2D", 128)).segmenter(UNet([4], 4, outputs=4))
    score_masks(cirrus, model.masks(case.read() for case in cirrus))
    peak("scoring a Cirrus volume with a small network")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
