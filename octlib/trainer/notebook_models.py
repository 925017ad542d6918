"""Further training of a segmenter from a notebook's run."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from octlib.data.splits import Split
from octlib.errors import UnsuitableDataError
from octlib.inference import saved
from octlib.prepare.augment import Augmentation
from octlib.prepare.view import Resize
from octlib.training import Job, Recipe, TrainingData, losses
from octlib.training.cache import TrainedModel


def job_for(split: Split, start: str, model: Any) -> Job:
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
        rate=1e-3,
        loss=losses.half_and_half,
        schedule="cosine",
        monitor=None,
        augmentation=varied,
    )
    initialise = partial(saved.load_weights, Path(start))
    return Job(
        model="own", build=build, data=TrainingData(split, prepare), recipe=recipe, initialise=initialise
    )


def write(start: Any, trained: TrainedModel, draft: Path) -> None:
    plain = trained.predictor("fixed epochs")
    model = replace(start, network=plain.network, preprocessing=plain.preprocessing, classes=plain.classes)
    saved.save(model, trained.job.build, draft, trained.about())
