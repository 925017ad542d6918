"""Which outlining model a data set calls for, and how it starts."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from torch import nn

from octlib.analysis.intervals import interval_table
from octlib.analysis.morphometry import largest_contour
from octlib.analysis.overlap import mask_agreement
from octlib.analysis.quality import Kind, kind_of
from octlib.data.splits import Split, holdout, sample
from octlib.data.survey import b_scans, coverage, with_masks
from octlib.data.types import Dataset
from octlib.errors import UnsuitableDataError
from octlib.inference import saved
from octlib.inference.export import load_onnx_weights
from octlib.models.resnet_unet import ResNetUNet
from octlib.prepare.augment import Augmentation
from octlib.prepare.view import Resize
from octlib.ready import folder
from octlib.ready.jobs import faz_job, lesion_job, write_weights
from octlib.ready.model import OnnxModel
from octlib.ready.shipped import ready_model
from octlib.training import Job, Recipe, TrainingData, losses
from octlib.training.cache import TrainedModel
from octlib.training.task import Task

TEST_SHARE = 0.2
_RATE = 5e-4
_MOST_PASSES = 600
_LOOKED_AT = 12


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
        start = "faz" if kind == "angiogram" and _has_one_region(slices.train) else "lesions"
        opened = ready_model(start)
    matches = _matches(opened, slices.train)
    if isinstance(opened, OnnxModel):
        job = _onnx_job(slices, kind, opened, matches)
        write = partial(_write_onnx, opened, kind)
    else:
        job = _notebook_job(slices, str(start), opened)
        write = partial(_write_as_before, opened)
    renamed = [
        f"{name} from its {opened.classes[n - 1]}"
        for name, n in matches.items()
        if n and len(opened.classes) > 1 and name != opened.classes[n - 1]
    ]
    return Task(
        about=f"Outlining {', '.join(data.classes)}, starting from {start}"
        + "".join(f"; {each}" for each in renamed)
        + ".",
        split=split,
        job=job,
        most_passes=_MOST_PASSES,
        write=write,
        measure="Mean Dice",
        score=lambda model: _dice_table(split.test, model, matches if model is opened else None),
        start=opened if any(matches.values()) else None,
    )


def _has_one_region(data: Dataset) -> bool:
    if len(data.classes) > 1:
        return False
    masks = (case.read().labels() for case in sample(data, _LOOKED_AT))
    return bool(
        np.median([mask.any() and mask_agreement(mask, largest_contour(mask)[0]) for mask in masks]) > 0.95
    )


def _matches(model: Any, data: Dataset) -> dict[str, int]:
    """For each class, the number of the model's that has its name or else overlaps it most; 0 for none."""
    if len(model.classes) == len(data.classes) == 1:
        return {data.classes[0]: 1}
    names = [name.lower() for name in model.classes]
    shares = coverage(data)
    matches = {}
    for number, name in enumerate(data.classes, start=1):
        if name.lower() in names:
            matches[name] = 1 + names.index(name.lower())
            continue
        scans = [
            case.read()
            for case in sample(data.subset(c for c in data if shares[name][c.name] > 0), _LOOKED_AT)
        ]
        truth = np.concatenate([scan.labels().ravel() == number for scan in scans])
        drawn = np.concatenate([mask.ravel() for mask in model.masks(scans)])
        overlaps = [mask_agreement(truth, drawn == theirs + 1) for theirs in range(len(names))]
        matches[name] = 1 + int(np.argmax(overlaps)) if max(overlaps) > 0.1 else 0
    return matches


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
    if kind == "B-scan" or not _has_one_region(split.train):
        raise UnsuitableDataError(
            f"That model outlines one region in en face images, which is not what '{split.train.name}' has. "
            "Leave out --from."
        )
    job = faz_job(split, epochs=1, rate=_RATE, restyled=False)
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
    training = trained.about() | {"model": f"from {start.method}", "scans": kind}
    folder.describe(draft, start.method, trained.job.data.split.train.classes, training)


def _notebook_job(split: Split, start: str, model: Any) -> Job:
    """A notebook's model keeps its network, its preprocessing and its number of classes."""
    build = saved.builder(Path(start))
    prepare = model.preprocessing
    if not build or prepare(split.train.cases[0].read()).image.ndim != 2:
        raise UnsuitableDataError(f"{start} can be trained only in its notebook. Leave out --from.")
    if len(model.classes) != len(split.train.classes) or (
        len(model.classes) > 1 and model.classes != split.train.classes
    ):
        raise UnsuitableDataError(
            f"{start} outlines {', '.join(model.classes)}, and '{split.train.name}' has "
            f"{', '.join(split.train.classes)}. Name the classes alike and in that order, or leave out "
            "--from."
        )
    if isinstance(prepare, Resize):  # a batch needs images of one size
        prepare = Resize(prepare.size)
    varied = Augmentation(
        flip_x=True, rotate=10, zoom=0.1, shift=0.05, contrast=0.2, crop=model.input_shape()[-1]
    )
    recipe = Recipe(
        epochs=1,
        batch_size=4,
        rate=2 * _RATE,
        loss=losses.half_and_half,
        schedule="cosine",
        monitor=None,
        augmentation=varied,
    )
    initialise = partial(saved.load_weights, Path(start))
    return Job(
        model="own", build=build, data=TrainingData(split, prepare), recipe=recipe, initialise=initialise
    )


def _write_as_before(start: Any, trained: TrainedModel, draft: Path) -> None:
    plain = trained.predictor("fixed epochs")
    model = replace(start, network=plain.network, preprocessing=plain.preprocessing, classes=plain.classes)
    saved.save(model, trained.job.build, draft, trained.about())
