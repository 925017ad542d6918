"""`octlib run --dry-run`: a profile's trainings, with rough estimates of their time and memory."""

import tempfile
import time
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from joblib.externals.loky import ProcessPoolExecutor

from octlib.data.load import PHANTOM
from octlib.declaration import paper
from octlib.inference.device import device_name, mixed_precision, pick_device, place
from octlib.models.blocks import double_conv
from octlib.models.cost import cost, training_gb
from octlib.training.job import Job
from octlib.workflow.declared import declared


@cache
def gmacs_a_second() -> float:
    """Of forward work, in training a block of wide convolutions on this device."""
    device = pick_device()
    build = partial(double_conv, 128, 128)
    network = place(build(), device)
    shape = (2 if device.type == "cpu" else 64, 128, 64, 64)
    images = torch.randn(shape, device=device, requires_grad=True)
    seconds = []
    for _ in range(4):
        began = time.perf_counter()
        with mixed_precision(device):
            loss = network(images).float().mean()
        torch.autograd.grad(loss, [images, *network.parameters()])[0].sum().item()
        seconds.append(time.perf_counter() - began)
    return shape[0] * cost(build, shape[1:]).gmac / min(seconds)


def _row(job: Job, stretch: float, known: dict[Any, tuple[float, float]]) -> dict[str, Any]:
    shape = job.batch_shape()
    key = job.model, repr(getattr(job.build, "keywords", None)), shape
    if key not in known:
        known[key] = cost(job.build, shape[1:]).gmac, training_gb(job.build, shape)
    gmac, memory = known[key]
    steps = round(stretch * job.steps_per_epoch()) * job.recipe.epochs
    hours = steps * shape[0] * gmac / gmacs_a_second() / 3600
    return {**job.keys(), "batch": "x".join(map(str, shape)), "steps": steps, "hours": hours, "GB": memory}


def dry_run(notebook: Path, profile: str, data: str, overrides: Mapping[str, Any]) -> str:
    """Nothing is trained or kept: the cells run in another process, with a cache that is thrown away."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, env={"OCTLIB_CACHE": scratch}) as process,
    ):
        return str(process.submit(_estimate, notebook, profile, data, overrides).result())


def _estimate(notebook: Path, profile: str, data: str, overrides: Mapping[str, Any]) -> str:
    gmacs_a_second()  # on every core, as the workers together would use them
    fewer, stretch = paper(notebook.stem).settings.checked(profile, overrides).rehearsal(data == PHANTOM)
    names = declared(notebook, {**overrides, **fewer, "profile": profile, "data": data})
    own = names["jobs"][0].data.split.train.name
    known: dict[Any, tuple[float, float]] = {}
    rows = pd.DataFrame(
        _row(job, stretch if job.data.split.train.name == own else 1, known)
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
