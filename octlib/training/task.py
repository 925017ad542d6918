"""What `train` needs to know of one kind of model."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from octlib.data.splits import Split
from octlib.training.cache import TrainedModel
from octlib.training.job import Job


@dataclass(frozen=True, kw_only=True)
class Task:
    """A training whose length is still open, and what to do with its result.

    Attributes:
        about: what is trained and from what, in words.
        split: of the user's own cases. The job's may be of their slices.
        most_passes: over the training set. More would only learn it by heart.
        write: puts the trained model's files in a folder.
        measure, score: the name of a score, and a model's `interval_table` on the test set, by `label`.
        start: the model that training starts from, if it can be scored on this data.
    """

    about: str
    split: Split
    job: Job
    most_passes: int
    write: Callable[[TrainedModel, Path], None]
    measure: str
    score: Callable[[Any], pd.DataFrame]
    start: Any = None
