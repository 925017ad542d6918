"""Which outlining model a data set calls for, and how it starts."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from torch import nn

from octlib.analysis.intervals import interval_table
from octlib.analysis.overlap import mask_agreement
from octlib.analysis.quality import Kind, kind_of
from octlib.data.splits import Split, holdout, sample
from octlib.data.survey import b_scans, coverage, with_masks
from octlib.data.types import Dataset
from octlib.errors import UnsuitableDataError
from octlib.inference.export import load_onnx_weights
from octlib.models.resnet_unet import ResNetUNet
from octlib.ready import folder
from octlib.ready.faz_looks import Looks
from octlib.ready.jobs import faz_job, lesion_job, write_weights
from octlib.ready.model import OnnxModel
from octlib.ready.shipped import ready_model
from octlib.trainer import classes, notebook_models
from octlib.training import Job
from octlib.training.cache import TrainedModel
from octlib.training.task import Task

TEST_SHARE = 0.2
_RATE = 5e-4
_MOST_PASSES = 600


def outlining_task(data: Dataset, start: str | Path | None, opened: Any) -> Task:
    """`opened` is the model that `start` names. The last epoch is kept, so validation only draws a curve."""
    data = with_masks(data)
    split = holdout(data, validation=0, test=TEST_SHARE)
    slices = replace(split, train=b_scans(split.train), validation=sample(b_scans(split.validation), 4))
    if unmarked := list(coverage(split.train).fillna(0).max().loc[lambda most: most == 0].index):
        raise UnsuitableDataError(
            f"No training scan of '{data.name}' has any {unmarked[0]}. Trace it in more patients."
        )
    kind = kind_of(slices.train)
    if not opened:
        start = "faz" if kind == "angiogram" and classes.has_one_region(slices.train) else "lesions"
        opened = ready_model(start)
    matches = classes.matching(opened, slices.train)
    if isinstance(opened, OnnxModel):
        job = _onnx_job(slices, kind, opened, matches)
        write = partial(_write_onnx, opened, kind)
    else:
        job = notebook_models.job_for(slices, str(start), opened)
        write = partial(notebook_models.write, opened)
    renamed = classes.in_words(matches, opened)
    return Task(
        about=f"Outlining {', '.join(data.classes)}, starting from {start}{renamed}.",
        split=split,
        job=job,
        most_passes=_MOST_PASSES,
        write=write,
        measure="Mean Dice",
        score=lambda model: _dice_table(split.test, model, matches if model is opened else None),
        start=opened if any(matches.values()) else None,
    )


def _dice_table(test: Dataset, model: Any, matches: Mapping[str, int] | None) -> pd.DataFrame:
    """Over the scans that have the class, so a miss counts as 0."""
    numbers = matches or {name: number for number, name in enumerate(test.classes, start=1)}
    rows = []
    for case in test:
        scan = case.read()
        (mask,) = model.masks([scan])
        for number, name in enumerate(test.classes, start=1):
            truth = scan.labels() == number
            if numbers[name] and truth.any():
                dice = mask_agreement(truth, mask == numbers[name])
                rows.append({"case": case.name, "group": case.group, "label": name, "dice": dice})
    return interval_table(pd.DataFrame(rows, columns=["case", "group", "label", "dice"]), ["label"])


def _onnx_job(split: Split, kind: Kind, start: OnnxModel, matches: Mapping[str, int]) -> Job:
    if start.method == "lesions":
        job = lesion_job(split, epochs=1, rate=_RATE, b_scans=kind == "B-scan")
        return replace(job, initialise=partial(_start_from, start, list(matches.values())))
    if kind == "B-scan" or not classes.has_one_region(split.train):
        raise UnsuitableDataError(
            f"That model outlines one region in en face images, which is not what '{split.train.name}' has. "
            "Leave out --from."
        )
    job = faz_job(split, epochs=1, rate=_RATE, looks=Looks())
    return replace(job, initialise=partial(load_onnx_weights, start.weights))


def _start_from(start: OnnxModel, matches: list[int], network: nn.Module) -> None:
    """Each class's output starts as its match's. One without a match starts as an unlikely background."""
    before = ResNetUNet(outputs=1 + len(start.classes))
    load_onnx_weights(start.weights, before)
    weights = before.state_dict()
    rows = [0, *matches]
    weights["head.weight"] = weights["head.weight"][rows]
    weights["head.bias"] = weights["head.bias"][rows]
    weights["head.bias"][1:][[match == 0 for match in matches]] -= 3
    network.load_state_dict(weights)


def _write_onnx(start: OnnxModel, kind: Kind, trained: TrainedModel, draft: Path) -> None:
    write_weights(trained, draft / folder.GRAPH)
    data = trained.job.data.split.train
    confined = kind == "B-scan" and classes.lie_in_the_retina(data)
    training = trained.about() | {"model": f"from {start.method}", "scans": kind, "confined": confined}
    folder.describe(draft, start.method, data.classes, training)
