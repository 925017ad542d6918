"""One classifier for `octlib train`. It averages slices, which did as well as FAT."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from octlib.analysis.intervals import interval_table
from octlib.analysis.quality import kind_of
from octlib.data.survey import survey
from octlib.data.types import Dataset
from octlib.errors import UnsuitableDataError
from octlib.inference import saved
from octlib.papers.vlfat import datasets, frozen, scores
from octlib.papers.vlfat.corrupt import OneCorruption
from octlib.papers.vlfat.examples import VolumeData
from octlib.papers.vlfat.fusion import late_fusion
from octlib.papers.vlfat.slices import SliceStack
from octlib.prepare.augment import Augmentation
from octlib.training import Job, Recipe, losses
from octlib.training.task import Task

FROZEN_SLICES_A_MINUTE = 600
"""As many as one core describes in about half of that minute."""


def diagnosis_task(data: Dataset, start: str | Path | None, minutes: float) -> Task:
    data = datasets.with_diagnoses(data)
    (split,) = datasets.diagnosis_folds(data, folds=5, validation=0.1)
    model = saved.load(start) if start else None
    if start and model:
        build = saved.builder(Path(start))
        if not build or model.classes != data.diagnoses():
            raise UnsuitableDataError(
                f"{start} tells {', '.join(model.classes)} apart, and cannot be "
                f"trained on {', '.join(data.diagnoses())}. Leave out --from."
            )
        sees = model.preprocessing
        about = f"starting from {start}"
    else:
        build, sees, about = _network_for(data, minutes)

    tested = model.slices if model else 0
    stacks = VolumeData(split, sees, lengths=(tested or 16,), tested=tested)
    is_frozen = isinstance(sees, frozen.SliceFeatures)
    recipe = Recipe(
        epochs=1,
        batch_size=8,
        rate=1e-3 if is_frozen or model else 4e-3,
        loss=partial(losses.cross_entropy, weights=stacks.class_weights()),
        optimiser="adamw",
        schedule="cosine",
        weight_decay=0.05,
        monitor=None,
        augmentation=Augmentation() if is_frozen else OneCorruption(mirror=False),
    )
    initialise = partial(saved.load_weights, Path(start)) if start else None
    job = Job(
        model="own", build=build, data=stacks, recipe=recipe, initialise=initialise
    )
    return Task(
        about=f"Telling {', '.join(stacks.classes)} apart, {about}.",
        split=split,
        job=job,
        most_passes=30,
        write=lambda trained, folder: trained.save(folder, "fixed epochs"),
        measure="Scores",
        score=partial(_scores, split.test),
        start=model,
    )


def _network_for(data: Dataset, minutes: float) -> tuple[Any, SliceStack, str]:
    """Pretrained features need fewer patients, if there is time to work them out."""
    build = partial(
        late_fusion,
        classes=len(data.diagnoses()),
        encoder="ResNet18",
        aggregator="average",
        width=96,
    )
    rows = int(np.median([facts.shape[-2] for facts in survey(data)]))
    depth = 0.5 if kind_of(data) == "B-scan" and rows >= 128 else 1
    slices = datasets.slice_counts(data).sum()
    if slices <= FROZEN_SLICES_A_MINUTE * minutes and rows >= 128:
        sees = frozen.SliceFeatures(frozen.SIDE, depth, encoder="ResNet18")
        features = int(np.prod(sees.shape))
        return partial(build, features=features), sees, "on frozen ImageNet features"
    return build, SliceStack(64, depth, rows=min(64, rows)), "from scratch"


def _scores(test: Dataset, model: Any) -> pd.DataFrame:
    found = list(model.probabilities(case.read() for case in test))
    cases = pd.DataFrame(found, columns=[f"p_{name}" for name in model.classes]).assign(
        case=[case.name for case in test],
        group=[case.group for case in test],
        label=[case.diagnosis for case in test],
    )
    measures = {"balanced accuracy": scores.balanced_accuracy, "AUC": scores.auroc}
    tables = (
        interval_table(cases.assign(measure=name), ["measure"], score)
        for name, score in measures.items()
    )
    return pd.concat(tables).rename(columns={"measure": "label"})
