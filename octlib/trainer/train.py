"""`octlib train`: one model, with defaults that suit the data."""

import time
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd
import torch
from tqdm import tqdm

from octlib.analysis.text import wide, with_interval
from octlib.apply.reader import load_model
from octlib.data.check import refuse_errors
from octlib.data.load import load
from octlib.data.types import Dataset
from octlib.declaration import papers
from octlib.errors import OctlibError, UnsuitableDataError
from octlib.files import atomic
from octlib.inference.device import device_name, pick_device
from octlib.trainer.budget import Budget, budget
from octlib.trainer.model import OwnModel
from octlib.trainer.outlining import outlining_task
from octlib.training.cache import TrainedModel
from octlib.training.task import Task
from octlib.workflow.tables import write_table

MOST_MINUTES = 14 * 24 * 60


def train(data: str | Path | Dataset, start: str | Path | None = None, minutes: float = 5) -> OwnModel:
    """Train on a data set's masks, or else on its diagnoses, and print the score on held-out patients.

    Calling it again with the same arguments goes on from where an interrupted call stopped.

    Args:
        start: "faz", "lesions" or a model's folder. By default, the ready model that suits the scans.
        minutes: about how long all of it takes. Small data sets may need less.
    """
    if not 0 < minutes <= MOST_MINUTES:
        raise OctlibError(f"--minutes is {minutes:g}. Give a number above 0 and up to {MOST_MINUTES}.")
    deadline = time.monotonic() + 60 * minutes
    task = _task(data, start, minutes)
    sizes = ", ".join(
        f"{len(part)} to {verb}"
        for verb, part in zip(("train", "watch", "test"), task.split.parts().values(), strict=True)
    )
    print(f"{task.about} Scans: {sizes}. The device is {device_name(pick_device())}.", flush=True)

    began = time.monotonic()
    scores = [task.score(task.start).assign(model="starting model")] if task.start else []
    deadline -= time.monotonic() - began  # the trained model takes as long to score
    threads = torch.get_num_threads()
    try:
        trained = _trained(task, budget(task, minutes, lambda: deadline - time.monotonic()))
    finally:
        torch.set_num_threads(threads)

    folder = trained.folder / "model"
    with atomic(folder) as draft:
        draft.mkdir()
        task.write(trained, draft)
        table = pd.concat(
            [task.score(load_model(draft)).assign(model="trained model"), *scores], ignore_index=True
        )
        write_table(table, draft / "scores.csv")
        write_table(trained.history, draft / "history.csv")
        write_table(task.split.table(), draft / "splits.csv")
    _print_scores(task, table)
    return OwnModel(load_model(folder), folder, table)


def _task(data: str | Path | Dataset, start: str | Path | None, minutes: float) -> Task:
    opened: Any = load_model(start) if start else None
    wants_diagnoses = opened is not None and opened.task == "classification"
    if not isinstance(data, Dataset):
        refuse_errors(str(data))
        data = load(data, diagnoses=wants_diagnoses)
    if any(case.labelled for case in data) and not wants_diagnoses:
        return outlining_task(data, start, opened)
    if opened and not wants_diagnoses:
        raise UnsuitableDataError(
            f"'{data.name}' has no masks for {start} to learn from. Add some, or leave out --from."
        )
    if not data.diagnoses():
        raise UnsuitableDataError(
            f"'{data.name}' has neither masks nor diagnoses. Add some, as in docs/data.md."
        )
    makers = [paper.diagnosis_task for paper in papers().values() if paper.diagnosis_task]
    task: Task = resolve_name(makers[0])(data, start, minutes)
    return task


def _trained(task: Task, found: Budget) -> TrainedModel:
    torch.set_num_threads(found.threads)
    model = TrainedModel.of(found.applied(task.job), pick_device().type)
    with tqdm(
        total=found.epochs, initial=model.epochs_done(), unit="epoch", disable=None, leave=False
    ) as bar:
        model.train(lambda epoch: bar.update(epoch - bar.n))
    print(f"Trained for {found.epochs * found.steps} steps.")
    return model


def _print_scores(task: Task, table: pd.DataFrame) -> None:
    test = task.split.test
    groups = len({case.group for case in test})
    synthetic = " synthetic" * test.synthetic
    print(f"{task.measure} on {len(test)} held-out{synthetic} scans of {groups} groups, with 95% intervals:")
    print(wide(table, "label", "model", with_interval(table)).rename_axis(None).to_string())
    if task.start and getattr(task.start, "training", {}).get("data") == test.name:
        print(f"The starting model was trained on {test.name}, so it may have seen these scans.")
