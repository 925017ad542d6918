"""How the two kinds of outlining model are trained, for the ready models and for a user's own."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from torch import Tensor, nn

from octlib.data.splits import Split
from octlib.inference.export import write_onnx
from octlib.models.blocks import expect_background
from octlib.models.resnet_unet import ResNetUNet, load_imagenet
from octlib.models.unet import UNet
from octlib.prepare.band import band, whole
from octlib.prepare.view import Resize
from octlib.ready.faz import WINDOW
from octlib.ready.faz_looks import Looks
from octlib.ready.faz_windows import FazWindows
from octlib.ready.lesion_windows import SHAPE, LesionWindows
from octlib.training import Job, Recipe, TrainingData, losses
from octlib.training.cache import TrainedModel
from octlib.training.examples import Batch

_recipe = partial(Recipe, optimiser="adamw", schedule="cosine", weight_decay=0.05, monitor=None)


def faz_network() -> nn.Module:
    """A plain U-Net at half resolution, which sees each 2 x 2 pixels as four channels."""
    unet = UNet((16, 32, 64, 96), 96, (64, 32, 16, 16), up="nearest", merge="add", inputs=4)
    return nn.Sequential(nn.PixelUnshuffle(2), unet, nn.Upsample(scale_factor=2, mode="bilinear"))


def faz_loss(logits: Tensor, batch: Batch) -> Tensor:
    return losses.dice(logits, batch) + losses.cross_entropy(logits, batch)


@dataclass(frozen=True)
class FazData(TrainingData):
    """Windows that are cut as they are drawn."""

    looks: Looks = field(default_factory=Looks)

    @cached_property
    def examples(self) -> tuple[FazWindows, FazWindows]:
        return FazWindows.of(self.split.train, self.looks), FazWindows.of(self.split.validation, None)


def faz_job(split: Split, epochs: int, rate: float, looks: Looks) -> Job:
    recipe = _recipe(epochs=epochs, steps=80, batch_size=8, rate=rate, loss=faz_loss)
    return Job(model="faz", build=faz_network, data=FazData(split, Resize(WINDOW), looks), recipe=recipe)


def lesion_loss(logits: Tensor, batch: Batch) -> Tensor:
    """Dice over the batch punishes false alarms. Dice in each window makes small lesions count."""
    present = batch.targets.flatten(2).sum(dim=2) > 10
    each = losses.dice(logits, batch._replace(labelled=present))
    return 2 * losses.half_and_half(logits, batch) + 0.3 * each


@dataclass(frozen=True)
class LesionData(TrainingData):
    """Windows of the retina in B-scans, or else of whole images."""

    b_scans: bool = True

    @cached_property
    def examples(self) -> tuple[LesionWindows, LesionWindows]:
        view_of = band if self.b_scans else whole
        train = LesionWindows.of(self.split.train, view_of, varied=True)
        return train, LesionWindows.of(self.split.validation, view_of, varied=False)

    def example_shape(self) -> tuple[int, ...]:
        return 1, *SHAPE


def from_imagenet(network: nn.Module) -> None:
    load_imagenet(network)
    expect_background(network)


def lesion_job(split: Split, epochs: int, rate: float, b_scans: bool = True) -> Job:
    recipe = _recipe(epochs=epochs, steps=250, batch_size=6, rate=rate, loss=lesion_loss)
    return Job(
        model="lesions",
        build=partial(ResNetUNet, outputs=1 + len(split.train.classes)),
        data=LesionData(split, Resize(max(SHAPE)), b_scans),
        recipe=recipe,
        initialise=from_imagenet,
    )


def write_weights(trained: TrainedModel, path: Path) -> None:
    """The last epoch's, as ONNX that takes any size and can be trained further."""
    network = trained.network("fixed epochs")
    write_onnx(network, trained.job.data.example_shape(), path, any_size=True, trainable=True)
