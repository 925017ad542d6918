"""LWBNA's training, against the loop of MONAI's tutorials."""

import copy
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from monai import transforms
from monai.data import CacheDataset, DataLoader
from monai.losses import DiceLoss
from torch import Tensor, nn

from octlib.bench.harness import Contest, empty_home
from octlib.data.phantoms.octa import octa_phantom
from octlib.data.splits import Split
from octlib.data.types import Dataset
from octlib.inference.device import pick_device
from octlib.papers.lwbna.network import LWBNAUNet
from octlib.prepare.augment import Augmentation
from octlib.prepare.view import Resize
from octlib.training.data import TrainingData
from octlib.training.fit import fit
from octlib.training.grid import train_grid
from octlib.training.job import Job
from octlib.training.recipe import Recipe

VARIED = Augmentation(
    flip_x=True, flip_y=True, rotate=180, zoom=0.1, shift=0.05, warp_share=0.7, contrast=0.2
)
"""The notebook's augmentation."""
ONE_EPOCH = Recipe(epochs=1, batch_size=5, rate=3e-3, augmentation=VARIED)
GRID_EPOCHS = 6
_KEYS = ["image", "mask"]


def _split(validation: int) -> Split:
    """120 images to train on, and that many more. Making it draws them all, so neither side pays for that."""
    data = octa_phantom(validation + 121)
    return Split(
        train=data.subset(data.cases[validation:-1]),
        validation=data.subset(data.cases[:validation]),
        test=data.subset(data.cases[-1:]),
    )


def _varied(side: int) -> list[transforms.Transform]:
    """`VARIED`, as MONAI's transforms."""
    return [
        transforms.RandFlipd(_KEYS, prob=0.5, spatial_axis=0),
        transforms.RandFlipd(_KEYS, prob=0.5, spatial_axis=1),
        transforms.RandAffined(
            _KEYS,
            prob=VARIED.warp_share,
            rotate_range=math.radians(VARIED.rotate),
            translate_range=[VARIED.shift * side] * 2,
            scale_range=[VARIED.zoom] * 2,
        ),
        transforms.RandScaleIntensityd("image", VARIED.contrast, prob=1),
        transforms.RandShiftIntensityd("image", VARIED.contrast, prob=1),
    ]


def _loader(data: Dataset, side: int, training: bool) -> DataLoader:
    """Each image is prepared once, and kept in memory."""
    pairs = []
    for case in data:
        scan = case.read()
        view = Resize(side)(scan)
        pairs.append({"image": view.image[None], "mask": view.coverage(scan.labels(), 1)})
    changes = _varied(side) if training else []
    steps = transforms.Compose([transforms.EnsureTyped(_KEYS, dtype=torch.float32), *changes])
    cached = CacheDataset(pairs, steps.set_random_state(0), progress=False)
    return DataLoader(cached, batch_size=ONE_EPOCH.batch_size, shuffle=training)


def _losses(network: nn.Module, loader: DataLoader) -> Iterator[Tensor]:
    device = pick_device()
    criterion = DiceLoss(sigmoid=True, smooth_nr=1, smooth_dr=1)
    for batch in loader:
        images = batch["image"].as_tensor().to(device)
        masks = batch["mask"].as_tensor().to(device)
        yield criterion(network(images), masks)


def _plain_training(network: nn.Module, recipe: Recipe, train: DataLoader, held: DataLoader | None) -> float:
    """Returns the last epoch's mean loss. Given `held`, it ends on the weights that did best there."""
    network.to(pick_device())
    optimiser = torch.optim.Adam(network.parameters(), recipe.rate)
    lowest = math.inf
    best = network.state_dict()
    for epoch in range(recipe.epochs):
        seen = []
        for step, loss in enumerate(_losses(network.train(), train)):
            rate, _ = recipe.rate_and_momentum(epoch + (step + 0.5) / len(train))
            optimiser.param_groups[0]["lr"] = rate
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            seen.append(loss.item())
        if held is not None:
            with torch.no_grad():
                total = sum(loss.item() for loss in _losses(network.eval(), held))
            if total < lowest:
                lowest = total
                best = copy.deepcopy(network.state_dict())
    network.load_state_dict(best)
    return float(np.mean(seen))


_by_loss = partial(
    Contest,
    agreement=lambda theirs, ours: abs(theirs - ours),
    meaning="difference in the mean loss",
    limits=(0, 0.08),
)


def epoch() -> Iterator[Contest]:
    """The standard profile's LWBNA on a CPU, and the paper's on a GPU."""
    device = pick_device()
    width = 16 if device.type == "cpu" else 128
    side = 128 if device.type == "cpu" else 320
    split = _split(validation=1)
    examples = TrainingData(split, Resize(side)).examples
    loader = _loader(split.train, side, training=True)

    def network() -> nn.Module:
        torch.manual_seed(0)
        return LWBNAUNet(width, dropout=0)

    def plain() -> float:
        return _plain_training(network(), ONE_EPOCH, loader, None)

    def ours() -> float:
        return fit(network(), *examples, ONE_EPOCH, device).history[0]["train_loss"]

    yield _by_loss(name="epoch", baseline=plain, ours=ours)


def grid() -> Iterator[Contest]:
    """Eight seeds of the standard profile's LWBNA, validated after each epoch.

    Both sides prepare the images once. Ours also starts its workers, and writes each model to its cache.
    """
    side = 128
    split = _split(validation=25)
    data = TrainingData(split, Resize(side))
    build = partial(LWBNAUNet, width=16, dropout=0)
    recipe = replace(ONE_EPOCH, epochs=GRID_EPOCHS, schedule="cosine")
    jobs = [
        Job(model="LWBNA", build=build, data=data, recipe=replace(recipe, seed=seed)) for seed in range(8)
    ]

    def plain() -> float:
        train = _loader(split.train, side, training=True)
        held = _loader(split.validation, side, training=False)
        return float(np.mean([_plain_training(job.network(), job.recipe, train, held) for job in jobs]))

    def ours() -> float:
        with empty_home("OCTLIB_CACHE"):
            trained = train_grid(jobs, report=lambda _: None)
            return float(np.mean([model.history.train_loss.iloc[-1] for model in trained]))

    yield _by_loss(name="grid", baseline=plain, ours=ours, turns=0)
