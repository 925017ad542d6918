"""Whole steps of the notebooks, against what MONAI, deepinv or a plain loop would do."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np
import torch

from octlib.analysis.overlap import mask_agreement
from octlib.bench.harness import Contest
from octlib.bench.networks import largest_gap
from octlib.data.phantoms.eye import draw_eye
from octlib.data.phantoms.macula import volume_phantom
from octlib.data.phantoms.octa import octa_phantom
from octlib.data.phantoms.scanner import SPECTRALIS, b_scan
from octlib.data.splits import holdout
from octlib.inference.device import pick_device
from octlib.models.blocks import expect_background
from octlib.models.unet import UNet
from octlib.papers.lwbna.network import LWBNAUNet
from octlib.papers.patches.examples import VolumeTask
from octlib.papers.patches.layout import Layout
from octlib.papers.patches.sliding import SlidingSegmenter
from octlib.papers.vlfat.classifier import Classifier
from octlib.papers.vlfat.fusion import late_fusion
from octlib.papers.vlfat.phantom import diagnosis_phantom
from octlib.papers.vlfat.slices import SliceStack, draw_slices
from octlib.prepare.augment import Augmentation
from octlib.prepare.view import Resize, resize
from octlib.training import losses
from octlib.training.examples import segmentation_examples
from octlib.training.fit import fit
from octlib.training.grid import Job, train_grid
from octlib.training.recipe import Recipe


def windows() -> Iterator[Contest]:
    """Four 572 x 572 slices in 128-pixel windows, through the standard profile's U-Net, briefly trained."""
    from monai.inferers import SlidingWindowInferer

    split = holdout(volume_phantom(4, (8, 256, 256)), 0.1, 0.2)
    task = VolumeTask(split, Layout(572, "median", patch=128, overlap=0.75), fluid_only=True)
    recipe = Recipe(1, 6, 1e-2, partial(losses.cross_entropy, weights=(1, 4, 4, 4)), 250, schedule="cosine")
    build = partial(UNet, encoder=(8, 16, 32), bottleneck=64, outputs=4)
    job = Job("bench", "U-Net", build, task, recipe, initialise=expect_background)
    model = train_grid([job], lambda _: None).one().segmenter("fixed epochs")
    device = pick_device()
    assert isinstance(model, SlidingSegmenter)
    scan = max((case.read() for case in split.test), key=lambda scan: np.count_nonzero(scan.labels()))
    scan = replace(scan, pixels=scan.pixels[2:6], mask=None, boundaries=None)
    slices = torch.from_numpy(task.preprocessing(scan).image)[:, None]
    plain = model.network.to(device)

    @torch.no_grad()
    def monai(batch: int, images: torch.Tensor = slices) -> np.ndarray:
        inferer = SlidingWindowInferer((128, 128), batch, overlap=0.75)
        averaged = inferer(images.to(device), lambda some: plain(some).softmax(dim=1))
        return torch.as_tensor(averaged).transpose(0, 1).cpu().numpy()

    def seconds(batch: int) -> float:
        began = time.perf_counter()
        monai(batch, slices[:1])
        return time.perf_counter() - began

    def dice(first: np.ndarray, second: np.ndarray) -> float:
        return mask_agreement(first.argmax(axis=0), second.argmax(axis=0))

    best = min([1, 4, 8, 16, 64] * 2, key=seconds)
    yield Contest(
        "windows", partial(monai, best), partial(model.coarse, scan), dice, "Dice between the two", (0.99, 1)
    )


def epoch() -> Iterator[Contest]:
    """LWBNA with the notebook's augmentation: the standard profile's on a CPU, the paper's on a GPU."""
    from monai import transforms
    from monai.data import CacheDataset, DataLoader
    from monai.losses import DiceLoss

    device = pick_device()
    width, side = (16, 128) if device.type == "cpu" else (128, 320)
    build = partial(LWBNAUNet, width, dropout=0)
    data = octa_phantom(121)
    train, held = (
        segmentation_examples(data.subset(part), Resize(side)) for part in (data.cases[1:], data.cases[:1])
    )
    keys = ["image", "mask"]
    varied = [
        transforms.RandFlipd(keys, 0.5, 0),
        transforms.RandFlipd(keys, 0.5, 1),
        transforms.RandAffined(keys, None, 0.7, math.pi, None, [0.05 * side] * 2, [0.1] * 2),
        transforms.RandScaleIntensityd("image", 0.2, 1),
        transforms.RandShiftIntensityd("image", 0.2, prob=1),
    ]
    pairs = [{"image": x, "mask": y} for x, y in zip(train.images, train.targets, strict=True)]
    steps = transforms.Compose([transforms.EnsureTyped(keys, dtype=torch.float32), *varied]).set_random_state(
        0
    )
    loader = DataLoader(CacheDataset(pairs, steps, progress=False), batch_size=5, shuffle=True)

    def plain() -> float:
        torch.manual_seed(0)
        network = build().to(device)
        criterion = DiceLoss(sigmoid=True, smooth_nr=1, smooth_dr=1)
        optimiser = torch.optim.Adam(network.parameters(), 3e-3)
        seen = []
        for batch in loader:
            optimiser.zero_grad()
            loss = criterion(
                network(batch["image"].as_tensor().to(device)), batch["mask"].as_tensor().to(device)
            )
            loss.backward()
            optimiser.step()
            seen.append(loss.item())
        return float(np.mean(seen))

    def ours() -> float:
        torch.manual_seed(0)
        recipe = Recipe(1, 5, 3e-3, augmentation=Augmentation(True, True, 180, 0.1, 0.05, 0.7, 0.2))
        return fit(build(), train, held, recipe, device).history[0]["train_loss"]

    yield Contest("epoch", plain, ours, lambda a, b: abs(a - b), "difference in the mean loss", (0, 0.08))


def bm3d() -> Iterator[Contest]:
    """One 572 x 572 phantom B-scan with Gaussian noise of SD 25 in 255. Both sides run on the CPU."""
    if not (find_spec("deepinv") and find_spec("ptwt")):
        print("bm3d is left out, as its baseline is missing. Run: pip install deepinv ptwt")
        return
    from deepinv.models import BM3D

    from octlib.prepare.bm3d import bm3d

    scan = b_scan(draw_eye(0), replace(SPECTRALIS, speckle=0), 24, 0)[0]
    sigma = 25 / 255
    clean = resize(scan.pixels, (572, 572)) / 255
    noisy = clean + sigma * np.random.default_rng(0).standard_normal(clean.shape, np.float32)
    bm3d(noisy[:64, :64], sigma)  # compiles

    @torch.no_grad()
    def theirs() -> np.ndarray:
        return BM3D(use_legacy=False)(torch.from_numpy(noisy)[None, None], sigma)[0, 0].numpy()

    def decibels_lost(first: np.ndarray, second: np.ndarray) -> float:
        return float(10 * np.log10(np.square(second - clean).mean() / np.square(first - clean).mean()))

    yield Contest(
        "bm3d", theirs, partial(bm3d, noisy, sigma), decibels_lost, "PSNR lost, in dB", (-math.inf, 0.3), 0
    )


def sweep() -> Iterator[Contest]:
    """Ten draws at each of 12 lengths from one 128-slice volume, through the standard profile's VLFAT."""
    torch.manual_seed(0)
    sizes = {"size": 64, "patch": (64, 4), "width": 48, "encoder_depth": 2, "depth": 2, "head_width": 16}
    model = Classifier(late_fusion(9, **sizes), SliceStack(64, 0.5), ())  # type: ignore[arg-type]
    stack = next(
        model.preprocessing(s) for c in diagnosis_phantom(40, 64) if len((s := c.read()).pixels) == 128
    )
    random = np.random.default_rng(0)
    device = pick_device()
    draws = [[draw_slices(len(stack), length, random) for _ in range(10)] for length in range(5, 116, 10)]
    plain = model.network.to(device).eval()
    slices = torch.from_numpy(stack).to(device)

    @torch.no_grad()
    def again() -> np.ndarray:
        return torch.cat([plain(slices[np.stack(alike)]) for alike in draws]).softmax(dim=1).cpu().numpy()

    def once() -> np.ndarray:
        return model.encoded(stack).probabilities([drawn for alike in draws for drawn in alike])

    yield Contest("sweep", again, once, largest_gap, "largest difference in a probability", (0, 1e-4), 5)
