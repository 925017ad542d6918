"""Whole steps of prediction, against what MONAI or a plain loop would do."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from monai.inferers import SlidingWindowInferer

from octlib.analysis.overlap import mask_agreement
from octlib.bench.harness import Contest, timed
from octlib.bench.networks import largest_gap
from octlib.data.phantoms.macula import volume_phantom
from octlib.data.splits import holdout
from octlib.inference.device import pick_device
from octlib.models.blocks import expect_background
from octlib.models.unet import UNet
from octlib.papers.patches.examples import PatchData
from octlib.papers.patches.layout import Layout
from octlib.papers.vlfat.classifier import Classifier
from octlib.papers.vlfat.fusion import late_fusion
from octlib.papers.vlfat.phantom import diagnosis_phantom
from octlib.papers.vlfat.slices import SliceStack, draw_slices
from octlib.training.grid import train_grid
from octlib.training.job import Job
from octlib.training.losses import cross_entropy
from octlib.training.recipe import Recipe

NARROW_UNET = partial(UNet, encoder=(8, 16, 32), bottleneck=64, outputs=4)
"""The standard profile's, in the notebook on patches."""
TINY_VLFAT = partial(
    late_fusion, classes=9, size=64, patch=(64, 4), width=48, encoder_depth=2, depth=2, head_width=16
)
"""The standard profile's."""


def windows() -> Iterator[Contest]:
    """Four 572 x 572 slices in 128-pixel windows, through a U-Net that is briefly trained."""
    split = holdout(volume_phantom(4, (8, 256, 256)), 0.1, 0.2)
    layout = Layout(572, "median", patch=128, overlap=0.75)
    loss = partial(cross_entropy, weights=(1, 4, 4, 4))
    job = Job(
        model="U-Net",
        build=NARROW_UNET,
        data=PatchData(split, layout, fluid_only=True),
        recipe=Recipe(epochs=1, steps=250, batch_size=6, rate=1e-2, loss=loss, schedule="cosine"),
        initialise=expect_background,
    )
    model = train_grid([job], report=lambda _: None).one().predictor("fixed epochs")
    wettest = max((case.read() for case in split.test), key=lambda scan: np.count_nonzero(scan.labels()))
    scan = replace(wettest, pixels=wettest.pixels[2:6], mask=None, boundaries=None)
    slices = torch.from_numpy(layout(scan).image)[:, None]
    device = pick_device()
    plain = model.network.to(device)

    @torch.no_grad()
    def monai(batch: int, images: torch.Tensor = slices) -> np.ndarray:
        inferer = SlidingWindowInferer((128, 128), batch, overlap=0.75)
        averaged = inferer(images.to(device), lambda some: plain(some).softmax(dim=1))
        return torch.as_tensor(averaged).transpose(0, 1).cpu().numpy()

    def seconds(batch: int) -> float:
        return timed(partial(monai, batch, slices[:1]))[0]

    best = min([1, 4, 8, 16, 64] * 2, key=seconds)
    yield Contest(
        name="windows",
        baseline=partial(monai, best),
        ours=partial(model.coarse, scan),
        agreement=lambda theirs, ours: mask_agreement(theirs.argmax(axis=0), ours.argmax(axis=0)),
        meaning="Dice between the two",
        limits=(0.99, 1),
    )


def sweep() -> Iterator[Contest]:
    """Ten draws at each of 12 lengths from one 128-slice volume."""
    torch.manual_seed(0)
    model = Classifier(TINY_VLFAT(), SliceStack(64, 0.5), ())
    scans = (case.read() for case in diagnosis_phantom(40, 64))
    stack = model.preprocessing(next(scan for scan in scans if len(scan.pixels) == 128))
    random = np.random.default_rng(0)
    draws = [[draw_slices(len(stack), length, random) for _ in range(10)] for length in range(5, 116, 10)]
    device = pick_device()
    plain = model.network.to(device).eval()
    slices = torch.from_numpy(stack).to(device)

    @torch.no_grad()
    def again() -> np.ndarray:
        return torch.cat([plain(slices[np.stack(alike)]) for alike in draws]).softmax(dim=1).cpu().numpy()

    def once() -> np.ndarray:
        return model.encoded(stack).probabilities([drawn for alike in draws for drawn in alike])

    yield Contest(
        name="sweep",
        baseline=again,
        ours=once,
        agreement=largest_gap,
        meaning="largest difference in a probability",
        limits=(0, 1e-4),
        turns=5,
    )
