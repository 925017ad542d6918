"""Full-size networks, as predicted with and as exported, against the same weights in plain eager PyTorch."""

import copy
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from octlib.analysis.overlap import mask_agreement
from octlib.bench.harness import Contest
from octlib.data.phantoms.macula import fluid_phantom
from octlib.data.phantoms.octa import octa_phantom
from octlib.data.splits import holdout
from octlib.data.types import Dataset
from octlib.inference.device import pick_device, place
from octlib.inference.export import quantise, write_onnx
from octlib.inference.fast import for_prediction
from octlib.inference.logits import with_background
from octlib.inference.runtime import OnnxNetwork
from octlib.models.blocks import expect_background
from octlib.papers.lwbna.network import LWBNAUNet
from octlib.papers.swin_unetr.datasets import lesion_folds
from octlib.papers.swin_unetr.fast_unet3plus import FastUNet3Plus
from octlib.papers.swin_unetr.flatten import Flatten
from octlib.papers.swin_unetr.swin import swin_unetr
from octlib.papers.swin_unetr.unet3plus import UNet3Plus
from octlib.prepare.view import Preprocessing, Resize
from octlib.training.data import TrainingData
from octlib.training.examples import Images
from octlib.training.grid import train_grid
from octlib.training.job import Job
from octlib.training.losses import half_and_half
from octlib.training.recipe import Recipe

GPU_BATCH = 8
"""A training step of the textbook U-Net3+ then holds 9 GB, which leaves room on a card of 16."""


def largest_gap(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.abs(first - second).max())


def _images(side: int) -> Tensor:
    """One on a CPU. On a GPU, a batch in full precision, since TF32 could hide a difference."""
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False
    device = pick_device()
    count = 1 if device.type == "cpu" else GPU_BATCH
    return torch.randn(count, 1, side, side).to(device)


@torch.no_grad()
def _logits(network: nn.Module, images: Tensor) -> np.ndarray:
    return network(images).cpu().numpy()


def _inference(name: str, plain: nn.Module, ours: nn.Module, images: Tensor, turns: int) -> Contest:
    return Contest(
        name=name,
        baseline=partial(_logits, plain.to(images.device).eval(), images),
        ours=partial(_logits, for_prediction(ours, images.device), images),
        agreement=largest_gap,
        meaning="largest difference in a logit",
        limits=(0, 1e-4),
        turns=turns,
    )


def _gradient(network: nn.Module, images: Tensor) -> np.ndarray:
    """Forward and backward. The optimiser's share is small, and the same for both sides."""
    network.train().zero_grad()
    network(images).square().mean().backward()
    parts = [weight.grad.flatten() for weight in network.parameters() if weight.grad is not None]
    return torch.cat(parts).cpu().numpy()


def unet3plus() -> Iterator[Contest]:
    images = _images(224)
    fast = FastUNet3Plus()
    textbook = UNet3Plus()
    textbook.load_state_dict(fast.state_dict())
    yield _inference("unet3plus", textbook, fast, images, turns=3)
    yield Contest(
        name="unet3plus_training",
        baseline=partial(_gradient, textbook, images),
        ours=partial(_gradient, place(fast, images.device), images),
        agreement=lambda theirs, ours: float(np.linalg.norm(theirs - ours) / np.linalg.norm(theirs)),
        meaning="relative difference in the gradient",
        limits=(0, 1e-2),
        turns=2,
    )


def lwbna() -> Iterator[Contest]:
    images = _images(320)
    network = LWBNAUNet()
    yield _inference("lwbna", copy.deepcopy(network), network, images, turns=5)
    if images.device.type == "cpu":
        yield _lwbna_int8(images)


def swin() -> Iterator[Contest]:
    images = _images(224)
    network = swin_unetr(24)
    yield _inference("swin", copy.deepcopy(network), network, images, turns=15)
    if images.device.type == "cpu":
        yield _swin_int8(images)


def _planes(data: Dataset, preprocessing: Preprocessing) -> np.ndarray:
    """(case, 1 + classes, rows, columns): each image, and each class's share of its pixels."""
    return np.stack([array.open() for array in Images.of(data, preprocessing).stored], dtype=np.float32)


def _mean_dice(predict: Callable[[np.ndarray], np.ndarray], test: np.ndarray) -> float:
    """Over the images that hold something to find."""
    scores = []
    for planes in test:
        shares = planes[1:]
        truth = np.argmax([1 - shares.sum(axis=0), *shares], axis=0)
        if truth.any():
            logits = with_background(torch.from_numpy(predict(planes[None, :1])))
            scores.append(mask_agreement(truth, logits[0].numpy().argmax(axis=0)))
    return float(np.mean(scores))


def _int8(name: str, network: nn.Module, file: Path, test: np.ndarray, images: Tensor, turns: int) -> Contest:
    """A trained network against its 8-bit file, timed on `images` and scored on `test`."""
    small = OnnxNetwork(file)
    before = _mean_dice(lambda image: _logits(network, torch.from_numpy(image)), test)
    after = _mean_dice(small, test)
    return Contest(
        name=name,
        baseline=partial(_logits, network, images),
        ours=partial(small, images.numpy()),
        agreement=lambda *_: before - after,
        meaning=f"mean Dice lost, of {before:.3f}",
        limits=(-0.002, 0.002),
        turns=turns,
    )


def _lwbna_int8(images: Tensor) -> Contest:
    """Timed at 320 x 320. Dice needs trained weights, which a CPU can afford only at 48 x 48."""
    split = holdout(octa_phantom(120), 0.1, 0.4)
    small = Resize(48)
    job = Job(
        model="LWBNA",
        build=partial(LWBNAUNet, dropout=0),
        data=TrainingData(split, small),
        recipe=Recipe(epochs=6, batch_size=4, rate=1e-3, schedule="cosine"),
    )
    network = train_grid([job], report=lambda _: None).one().network("fixed epochs")
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "lwbna.onnx")
        write_onnx(network, (1, 48, 48), file, any_size=True)
        quantise(file, list(_planes(split.train, small)[:32, :1]))
        return _int8("lwbna_int8", network, file, _planes(split.test, small), images, turns=5)


def _swin_int8(images: Tensor) -> Contest:
    """The file that `octlib export --int8` writes, calibrated on training scans and scored on others."""
    split = lesion_folds(fluid_phantom(160, coarser=2), folds=3, validation=0.05)[0]
    levelled = Flatten(224)
    job = Job(
        model="Swin",
        build=swin_unetr,
        data=TrainingData(split, levelled),
        recipe=Recipe(epochs=2, steps=100, batch_size=2, rate=4e-3, loss=half_and_half, schedule="cosine"),
        initialise=expect_background,
    )
    trained = train_grid([job], report=lambda _: None).one()
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model")
        trained.save(model, "fixed epochs")
        scans = Path(scratch, "scans")
        scans.mkdir()
        for case in split.train:
            Image.fromarray(case.read().pixels).save(scans / f"{case.name}.png")
        file = Path(scratch, "swin.onnx")
        words = ["export", str(model), "--out", str(file), "--int8", str(scans)]
        subprocess.run([sys.executable, "-m", "octlib", *words], check=True, stdout=subprocess.DEVNULL)
        network = trained.network("fixed epochs")
        return _int8("swin_int8", network, file, _planes(split.test, levelled), images, turns=15)
