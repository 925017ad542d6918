"""Trains the ready models, and scores them: `python -m octlib.ready.recipe --help`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
import typer

from octlib.analysis.intervals import contrast_interval, mean_interval
from octlib.analysis.morphometry import RegionMeasures
from octlib.data.load import load_named
from octlib.data.phantoms.eye import draw_eye
from octlib.data.phantoms.scanner import SCANNERS, b_scan
from octlib.data.splits import Split, cross_validation, holdout
from octlib.data.survey import combinations
from octlib.data.types import Case, Dataset, Scan
from octlib.ready.faz_looks import Looks
from octlib.ready.jobs import faz_job, lesion_job, write_weights
from octlib.ready.model import OnnxModel
from octlib.ready.shipped import ready_model
from octlib.training.cache import TrainedModel
from octlib.training.grid import train_grid
from octlib.training.scoring import score_masks
from octlib.workflow.progress import status
from octlib.workflow.tables import write_table

app = typer.Typer(add_completion=False, rich_markup_mode=None)
Name = Annotated[Literal["faz", "lesions"], typer.Option(help="Which ready model.")]
PHANTOMS = 42
ALARM_PIXELS = 100


def socta_split() -> Split:
    return holdout(load_named("socta"), validation=0.08, test=0.2)


def fazid_half(odd: bool) -> Dataset:
    """The cases whose leading number is odd are for development. The even ones are the external test."""
    fazid = load_named("fazid")
    return fazid.subset(c for c in fazid if int(c.name.removeprefix("fazid-").split("_")[0]) % 2 == odd)


def kermany_split() -> Split:
    """A fifth of the patients is the test set. Phantoms, a third of them healthy, join the training set."""
    data = load_named("kermany_lesions")
    split = cross_validation(data, 5, combinations(data), validation=0.1)[0]
    phantoms = [
        Case(f"phantom-{n}", f"phantom-{n}", partial(_phantom, n), data.classes) for n in range(PHANTOMS)
    ]
    return replace(split, train=data.subset([*split.train, *phantoms]))


def _phantom(number: int) -> Scan:
    """Through the fovea, which is where a healthy eye has dark layers that could pass for fluid."""
    healthy, vendor = divmod(number % 9, 3)
    scanner = SCANNERS[vendor]
    return b_scan(draw_eye(number, fluid=healthy > 0), scanner, scanner.shape[0] // 2, number)[0]


def unal_half(development: bool) -> Dataset:
    """Every other group, in the order of their names. Its cysts are scored as IRF."""
    unal = load_named("unal")
    groups = sorted({case.group for case in unal})[development::2]
    return unal.subset(case for case in unal if case.group in groups)


def _train_faz(epochs: int) -> TrainedModel:
    """Three quarters on hard windows, and then a quarter on a mix that is nearer to real scans."""
    split = socta_split()
    first = faz_job(split, max(1, epochs * 3 // 4), rate=4e-3, looks=Looks(diseased=0.35, noisy=0.55))
    looks = Looks(diseased=0.22, noisy=0.25, sharp=0.17, remnants=0.4)
    second = faz_job(split, max(1, epochs // 4), rate=1.5e-3, looks=looks)
    begun = train_grid([first], status).one()
    return train_grid([replace(second, initialise=begun.initialise)], status).one()


def _train_lesions(epochs: int) -> TrainedModel:
    return train_grid([lesion_job(kermany_split(), epochs, rate=1.5e-3)], status).one()


@app.command()
def train(
    out: Annotated[Path, typer.Option(help="The .onnx file to write.")], model: Name = "faz", epochs: int = 0
) -> None:
    """Train, and write the last epoch's weights as ONNX. By default it lasts as the shipped model's did."""
    trained = _train_faz(epochs or 200) if model == "faz" else _train_lesions(epochs or 26)
    write_weights(trained, out)
    print(trained.history.to_string())


def _faz_rows(model: OnnxModel, test: bool) -> Iterator[pd.DataFrame]:
    split = socta_split()
    for data in (split.test if test else split.validation, fazid_half(odd=not test)):
        outlines = [model.outline(case.read()) for case in data]
        rows = score_masks(data, (each.mask for each in outlines), RegionMeasures("mm"))
        yield rows.assign(
            diagnosis=[case.diagnosis or "" for case in data],
            uncertainty=[each.uncertainty()[0] for each in outlines],
            area_bias=rows.area - rows.manual_area,
        )


def _lesion_rows(model: OnnxModel, test: bool) -> Iterator[pd.DataFrame]:
    split = kermany_split()
    data = split.test if test else split.validation
    yield score_masks(data, model.masks(case.read() for case in data))

    unal = unal_half(development=not test)
    masks = list(model.masks(case.read() for case in unal))
    rows = score_masks(unal, (mask == 1 for mask in masks))
    fluid = {case.name: np.isin(mask, (1, 2)).sum() for case, mask in zip(unal, masks, strict=True)}
    controls = [case.name for case in unal if not case.read().labels().any()]
    rows = rows[rows.label == "cyst"]
    others = {case.name: (mask > 2).sum() for case, mask in zip(unal, masks, strict=True)}
    for column, pixels in {"fluid_alarm": fluid, "other_alarm": others}.items():
        rows[column] = (rows.case.map(pixels) > ALARM_PIXELS).astype(float).where(rows.case.isin(controls))
    yield rows


@app.command()
def score(
    model: Name = "faz", weights: Path | None = None, test: bool = False, table: Path | None = None
) -> None:
    """Score on the development sets, or with --test on the held-out ones. --table keeps each case's row."""
    rows_of = _faz_rows if model == "faz" else _lesion_rows
    cases = pd.concat(rows_of(ready_model(model, weights), test), ignore_index=True)
    cases = cases.assign(experiment="test" if test else "development", model=model)
    if table:
        write_table(cases, table)
    cases["dice"] = cases.dice.where(cases.tp + cases.fn > 0)
    for column in cases.columns.intersection(["dice", "area_bias", "fluid_alarm", "other_alarm"]):
        for names, rows in cases.dropna(subset=column).groupby(["data", "label"], sort=False):
            print(*names, _mean(rows, column))
    if model == "faz":
        _print_by_diagnosis(cases[cases.data == "fazid"])


def _mean(rows: pd.DataFrame, column: str) -> str:
    found = mean_interval(rows, column)
    found = found if column == "area_bias" else found.bounded()
    interval = f"{found.estimate:.4f} ({found.low:.4f} to {found.high:.4f})"
    return f"{column} {interval}, {len(rows)} scans in {found.n} groups"


def _print_by_diagnosis(cases: pd.DataFrame) -> None:
    for name, rows in cases.groupby("diagnosis"):
        print(name, _mean(rows, "dice"), _mean(rows, "area_bias"), sep="; ")
    for column in ("area", "manual_area"):
        diabetic, normal = (cases[cases.diagnosis == name] for name in ("diabetic", "normal"))
        print("diabetic minus normal", column, contrast_interval(diabetic, normal, column))
    least_sure = cases.uncertainty.rank(pct=True) > 0.8
    poor = cases.dice < 0.8
    print(f"under Dice 0.8: {poor.sum()}, of which in the least sure fifth: {(poor & least_sure).sum()}")


if __name__ == "__main__":
    app()
