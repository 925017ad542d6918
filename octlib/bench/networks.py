"""Full-size networks: as predicted with by default, against the same weights in plain eager PyTorch."""

import copy
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from octlib.analysis.overlap import mask_agreement
from octlib.bench.harness import Contest
from octlib.data.phantoms.octa import octa_phantom
from octlib.data.splits import holdout
from octlib.inference.device import pick_device, place
from octlib.inference.export import quantise, write_onnx
from octlib.inference.fast import for_prediction
from octlib.inference.runtime import OnnxNetwork
from octlib.papers.lwbna.network import LWBNAUNet
from octlib.papers.swin_unetr.swin import swin_unetr
from octlib.papers.swin_unetr.unet3plus import UNet3Plus
from octlib.prepare.view import Resize
from octlib.training.cache import train_cached
from octlib.training.examples import segmentation_examples
from octlib.training.recipe import Recipe


def largest_gap(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.abs(first - second).max())


def _images(side: int, on_cpu: int = 1) -> Tensor:
    """On a GPU, a batch of 16 in full precision, so that rounding to TF32 cannot hide a difference."""
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False
    return torch.randn(on_cpu if pick_device().type == "cpu" else 16, 1, side, side).to(pick_device())


def _predicting(network: nn.Module, images: Tensor) -> Callable[[], np.ndarray]:
    return torch.no_grad()(lambda: network(images).cpu().numpy())


def _inference(name: str, plain: nn.Module, ours: nn.Module, images: Tensor, turns: int = 3) -> Contest:
    sides = plain.to(images.device).eval(), for_prediction(ours, images.device)
    baseline, fast = (_predicting(network, images) for network in sides)
    return Contest(name, baseline, fast, largest_gap, "largest difference in a logit", (0, 1e-4), turns)


def unet3plus() -> Iterator[Contest]:
    images = _images(224)
    ours = UNet3Plus()
    textbook = UNet3Plus(textbook=True)
    textbook.load_state_dict(ours.state_dict())
    yield _inference("unet3plus", textbook, ours, images)

    def step(network: nn.Module) -> np.ndarray:
        """Forward and backward. The optimiser's share is small, and the same for both."""
        network.train().zero_grad()
        network(images).square().mean().backward()
        return torch.cat([weight.grad.flatten() for weight in network.parameters()]).cpu().numpy()  # type: ignore[union-attr]

    def gap(first: np.ndarray, second: np.ndarray) -> float:
        return float(np.linalg.norm(first - second) / np.linalg.norm(first))

    steps = partial(step, textbook), partial(step, place(ours, images.device))
    yield Contest(
        "unet3plus_training", *steps, gap, "relative difference in the gradient", (0, 1e-2), turns=2
    )


def lwbna() -> Iterator[Contest]:
    images = _images(320)
    network = LWBNAUNet()
    yield _inference("lwbna", copy.deepcopy(network), network, images, turns=5)
    if images.device.type == "cpu":
        yield from _lwbna_int8(images)


def _lwbna_int8(images: Tensor) -> Iterator[Contest]:
    """Timed at 320 x 320. Dice needs trained weights, which a CPU can afford only at 48 x 48."""
    split = holdout(octa_phantom(120), 0.1, 0.4)
    train, held, test = (segmentation_examples(part, Resize(48)) for part in split.parts().values())
    recipe = Recipe(6, 4, 1e-3, schedule="cosine")
    network = train_cached(partial(LWBNAUNet, dropout=0), train, held, recipe).network("fixed epochs")
    with tempfile.TemporaryDirectory() as scratch:
        write_onnx(network, (1, 48, 48), path := Path(scratch, "lwbna.onnx"), any_size=True)
        quantise(path, list(train.images[:32].astype(np.float32)))
        small = OnnxNetwork(path)

    def dice_lost(*_: np.ndarray) -> float:
        unseen = test.images.astype(np.float32)
        truths = test.targets > 0.5
        sides = _predicting(network, torch.from_numpy(unseen))(), small(unseen)
        before, after = (np.mean(list(map(mask_agreement, truths, logits > 0))) for logits in sides)
        return float(before - after)

    ours = partial(small, images.numpy())
    yield Contest(
        "lwbna_int8", _predicting(network, images), ours, dice_lost, "mean Dice lost", (-0.002, 0.002), 5
    )


def swin() -> Iterator[Contest]:
    images = _images(224)
    network = swin_unetr(24)
    yield _inference("swin", copy.deepcopy(network), network, images, turns=15)
