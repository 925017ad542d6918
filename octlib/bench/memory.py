"""`python -m octlib.bench.memory`: the peak memory of training and scoring on volumes of RETOUCH's sizes.

It needs Linux, and 10 GB of temporary disk space.
"""

import os
import resource
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import SimpleITK
import typer

from octlib.bench.harness import empty_home
from octlib.data.load import load
from octlib.data.splits import holdout
from octlib.inference.device import pick_device
from octlib.models.unet import UNet
from octlib.papers.patches.examples import PatchData, of_vendor
from octlib.papers.patches.layout import Layout
from octlib.training.fit import fit
from octlib.training.losses import cross_entropy
from octlib.training.recipe import Recipe
from octlib.training.scoring import score_masks

VENDORS = {
    "Cirrus": (24, (128, 1024, 512), np.uint8),
    "Spectralis": (24, (49, 496, 512), np.uint16),
    "Topcon": (22, (128, 885, 512), np.uint8),
}
"""The number of volumes, their shape, and their pixels' type."""


def _write_metaimage(array: np.ndarray, path: Path) -> None:
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(array), path)


def _generate(root: Path, most: int) -> None:
    """Noise with a block of fluid: memory does not depend on what the pixels show."""
    number = 0
    for vendor, (count, shape, kind) in VENDORS.items():
        for _ in range(min(count, most)):
            number += 1
            folder = root / f"RETOUCH-TrainingSet-{vendor}" / f"TRAIN{number:03}"
            folder.mkdir(parents=True)
            noise = np.random.default_rng(number).integers(0, 255, shape[1:]).astype(kind)
            _write_metaimage(np.broadcast_to(noise, shape).copy(), folder / "oct.mhd")
            mask = np.zeros(shape, np.uint8)
            mask[20:30, 200:260, 200:300] = 1 + number % 3
            _write_metaimage(mask, folder / "reference.mhd")


def _print_peak(step: str) -> None:
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"peak after {step}: {kilobytes * 1024 / 1e9:.1f} GB", flush=True)


def _train_and_score(batch_size: int) -> None:
    retouch = load("retouch")
    split = holdout(retouch, 0.02, 0.02)
    train, held = PatchData(split, Layout(572, "none", patch=128, overlap=0.75)).examples
    _print_peak(f"preparing {len(train):,} patches")

    network = UNet([64, 128, 256, 512, 512], 1024, outputs=4)
    recipe = Recipe(epochs=1, steps=1, batch_size=batch_size, rate=1e-3, loss=cross_entropy)
    fit(network, train, replace(held, slices=held.slices[:1]), recipe, pick_device())
    _print_peak(f"a step of the full-size U-Net on {batch_size} patches")

    cirrus = retouch.subset(of_vendor(retouch, "Cirrus").cases[:1])
    model = PatchData(split, Layout(572, "none", patch=128)).predictor(UNet([4], 4, outputs=4))
    score_masks(cirrus, model.masks(case.read() for case in cirrus))
    _print_peak("scoring a Cirrus volume with a small network")


def main(
    volumes: Annotated[int, typer.Option(min=1, help="At most this many from each vendor.")] = 24,
    batch_size: Annotated[int, typer.Option(min=1, help="Patches in the training step.")] = 80,
) -> None:
    """Print the peak resident memory after preparing, after a training step, and after scoring."""
    os.environ["OCTLIB_WORKERS"] = "1"  # so that this process holds all that is counted
    with empty_home("OCTLIB_DATA") as data, empty_home("OCTLIB_CACHE"):
        _generate(data / "retouch", volumes)
        _train_and_score(batch_size)


if __name__ == "__main__":
    typer.run(main)
