"""Trains the ready FAZ model on `socta`, and scores it: `python -m octlib.ready.recipe --help`."""

from functools import cached_property
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer
from torch import Tensor, nn

from octlib.analysis.intervals import mean_interval
from octlib.analysis.morphometry import RegionMeasures
from octlib.data.load import load_named
from octlib.data.splits import Split, holdout
from octlib.data.types import Dataset
from octlib.inference.export import write_onnx
from octlib.models.unet import UNet
from octlib.prepare.view import Resize
from octlib.ready.faz import WEIGHTS, WINDOW, FazModel
from octlib.ready.looks import FazWindows
from octlib.training import losses
from octlib.training.data import TrainingData
from octlib.training.examples import Batch
from octlib.training.grid import train_grid
from octlib.training.job import Job
from octlib.training.recipe import Recipe
from octlib.training.scoring import score_masks
from octlib.workflow.progress import status
from octlib.workflow.tables import write_table

app = typer.Typer(add_completion=False, rich_markup_mode=None)


def network() -> nn.Module:
    """A plain U-Net at half resolution, which sees each 2 x 2 pixels as four channels."""
    unet = UNet((16, 32, 64, 96), 96, (64, 32, 16, 16), up="nearest", merge="add", inputs=4)
    return nn.Sequential(nn.PixelUnshuffle(2), unet, nn.Upsample(scale_factor=2, mode="bilinear"))


def loss(logits: Tensor, batch: Batch) -> Tensor:
    return losses.dice(logits, batch) + 0.5 * losses.cross_entropy(logits, batch)


class FazData(TrainingData):
    """Windows that are cut and restyled as they are drawn."""

    @cached_property
    def examples(self) -> tuple[FazWindows, FazWindows]:
        train = tuple(case.read() for case in self.split.train)
        held = tuple(case.read() for case in self.split.validation)
        return FazWindows(train, varied=True), FazWindows(held, varied=False)


def socta_split() -> Split:
    return holdout(load_named("socta"), validation=0.08, test=0.2)


def fazid_half(odd: bool) -> Dataset:
    """The cases whose leading number is odd are for development. The even ones are the external test."""
    fazid = load_named("fazid")
    return fazid.subset(c for c in fazid if int(c.name.removeprefix("fazid-").split("_")[0]) % 2 == odd)


@app.command()
def train(out: Annotated[Path, typer.Option(help="The .onnx file to write.")], epochs: int = 150) -> None:
    """Train, and write the last epoch's weights as ONNX."""
    recipe = Recipe(
        epochs=epochs,
        batch_size=8,
        rate=4e-3,
        loss=loss,
        optimiser="adamw",
        schedule="cosine",
        weight_decay=0.05,
    )
    job = Job(model="faz", build=network, data=FazData(socta_split(), Resize(WINDOW)), recipe=recipe)
    trained = train_grid([job], status).one()
    write_onnx(trained.network("fixed epochs"), (1, WINDOW, WINDOW), out, any_size=True)
    print(trained.history.tail(1))


@app.command()
def score(weights: Path = WEIGHTS, test: bool = False, table: Path | None = None) -> None:
    """Score on the development sets, or with --test on the held-out ones. --table keeps each case's row."""
    split = socta_split()
    model = FazModel(weights)
    sets = (split.test, fazid_half(odd=False)) if test else (split.validation, fazid_half(odd=True))
    keys = {"experiment": "test" if test else "development", "model": "faz"}
    cases = pd.concat(
        score_masks(data, model.masks(case.read() for case in data), RegionMeasures("mm"), **keys)
        for data in sets
    )
    if table:
        write_table(cases, table)
    cases = cases.assign(area_bias=cases.area - cases.manual_area)
    for column in ("dice", "area_bias"):
        for name, rows in cases.groupby("data", sort=False):
            print(column, name, mean_interval(rows, column))


if __name__ == "__main__":
    app()
