"""`octlib run --dry-run`: a profile's trainings, with rough estimates of their time and memory."""

import os
import tempfile
import time
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd
import torch

from octlib.data.load import PHANTOM
from octlib.inference.device import device_name, pick_device, place, training_precision
from octlib.models.blocks import double_conv
from octlib.models.cost import cost, training_gb
from octlib.training.grid import Job
from octlib.workflow.declared import declared
from octlib.workflow.settings import Settings


@cache
def gmacs_a_second() -> float:
    """Of forward work, in training a block of wide convolutions on this device."""
    device = pick_device()
    build = partial(double_conv, 128, 128)
    network = place(build(), device)
    shape = (2 if device.type == "cpu" else 64, 128, 64, 64)
    images = torch.randn(shape, device=device, requires_grad=True)
    precision = training_precision(device)
    seconds = []
    for _ in range(4):
        began = time.perf_counter()
        with torch.autocast(device.type, precision, enabled=precision != torch.float32):
            loss = network(images).float().mean()
        torch.autograd.grad(loss, [images, *network.parameters()])[0].sum().item()
        seconds.append(time.perf_counter() - began)
    return shape[0] * cost(build, shape[1:]).gmac / min(seconds)


def _row(job: Job, stretch: float, known: dict[Any, tuple[float, float]]) -> dict[str, Any]:
    shape = job.batch_shape()
    build = job.build
    if "imagenet" in getattr(build, "keywords", ()):
        build = partial(build, imagenet=False)  # type: ignore[call-arg]
    key = job.model, repr(getattr(build, "keywords", None)), shape
    if key not in known:
        known[key] = cost(build, shape[1:]).gmac, training_gb(build, shape)
    steps = round(stretch * job.steps_per_epoch()) * job.recipe.epochs
    (gmac, memory) = known[key]
    hours = steps * shape[0] * gmac / gmacs_a_second() / 3600
    return {**job.keys(), "batch": "x".join(map(str, shape)), "steps": steps, "hours": hours, "GB": memory}


def dry_run(notebook: Path, settings: Settings, profile: str, data: str) -> str:
    """Nothing is trained or kept. Of the phantoms, a few stand in for the rest."""
    fewer, stretch = settings.rehearsal()
    if data != PHANTOM:
        fewer = {name: value for name, value in fewer.items() if name == "denoiser"}
        stretch = 1
    parameters: Mapping[str, Any] = {**settings.model_dump(), **fewer, "profile": profile, "data": data}
    known: dict[Any, tuple[float, float]] = {}
    with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ, OCTLIB_CACHE=scratch):
        names = declared(notebook, parameters)
        own = names["jobs"][0].task.split.train.name
        rows = pd.DataFrame(
            _row(job, stretch if job.task.split.train.name == own else 1, known)
            for job in [*names.get("trials", []), *names["jobs"]]
        )
    table = rows.groupby(["experiment", "data", "model", "batch"], sort=False).agg(
        trainings=("steps", "size"), steps=("steps", "max"), hours=("hours", "sum"), GB=("GB", "max")
    )
    return (
        f"{table.reset_index().to_string(index=False, float_format='{:.2f}'.format)}\n"
        f"{notebook.stem}, {profile}: {len(rows)} trainings, about {rows.hours.sum():,.1f} hours on "
        f"{device_name(pick_device())}, and up to {rows.GB.max():.1f} GB.\n"
        "Hours assume every epoch, at the pace of wide convolutions; narrow networks take longer.\n"
        "Memory counts the tensors of a full-precision step.\n"
    )
