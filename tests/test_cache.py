import os
import subprocess
import sys
import threading
from collections import deque
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from toys import NETWORK, RECIPE, disc_job, examples

from octlib.data.phantoms.octa import octa_phantom
from octlib.digest import digest
from octlib.errors import OctlibError
from octlib.files import cache_home
from octlib.models.deeplab import DeepLabV3Plus
from octlib.prepare.view import Resize
from octlib.training import fit, tally
from octlib.training.cache import TrainedModel
from octlib.training.losses import cross_entropy, mean_squared_error

CELL = """
from torch import nn
GAIN = 2.0
def squash(x):
    return x.tanh()
class Mine(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(1, 1, 3, padding=1)
    def forward(self, x):
        return self.conv(squash(x)) * GAIN + 1
"""
SHORT = replace(RECIPE, epochs=1)


def trained(build=NETWORK, data=None, recipe=SHORT):
    job = replace(disc_job(build=build), recipe=recipe)
    return TrainedModel.of(replace(job, data=data or job.data), "cpu")


def trains(*arguments, **changes):
    epochs = []
    trained(*arguments, **changes).train(epochs.append)
    return bool(epochs)


def from_cell(source, **names):
    scope = {"__name__": "a_notebook", **names}
    exec(source, scope)
    return scope["Mine"]


def test_a_training_runs_once_and_any_change_runs_it_again():
    data = disc_job().data
    split = data.split
    first, *rest = split.train
    scan = first.read()
    scan.pixels[0, 0] += 1
    touched = replace(split, train=split.train.subset([replace(first, read=lambda: scan), *rest]))
    assert trains()
    assert not trains()
    assert trains(recipe=replace(SHORT, rate=0.02))
    assert trains(recipe=replace(SHORT, seed=1))
    assert trains(recipe=replace(SHORT, loss=mean_squared_error))
    assert trains(build=partial(NETWORK, dropout=0.2))
    assert trains(data=replace(data, split=touched))
    assert trains(data=replace(data, split=replace(split, train=split.validation, validation=split.train)))
    assert trains(data=replace(data, preprocessing=Resize(48)))
    assert not trains()


@pytest.mark.parametrize("edit", [("+ 1", "+ 2"), ("+ 1", "- 1"), ("2.0", "3.0"), ("tanh", "relu")])
def test_editing_a_model_in_a_cell_retrains(edit):
    assert trains(from_cell(CELL))
    assert trains(from_cell(CELL.replace(*edit)))


def test_comments_and_unrelated_names_do_not_retrain():
    assert trains(from_cell(CELL))
    assert not trains(from_cell("# a note\n\n" + CELL + "def plot(): pass", conv="an unrelated global"))


def test_the_key_follows_the_fit_loop_into_what_it_calls(monkeypatch):
    before = digest(fit.fit)
    monkeypatch.setattr(tally, "with_background", lambda logits: logits)
    assert digest(fit.fit) != before


def test_the_key_is_the_same_in_another_process_and_after_training():
    script = (
        "import torch, toys; from octlib.digest import digest; from octlib.training.fit import fit;"
        "torch.manual_seed(0); print(digest(toys.NETWORK(), toys.examples(), toys.RECIPE, fit))"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "7"}
    theirs = subprocess.check_output(
        [sys.executable, "-c", script], cwd=Path(__file__).parent, env=environment
    )
    trains()
    torch.manual_seed(0)
    assert theirs.decode().strip() == digest(NETWORK(), examples(), RECIPE, fit.fit)


@pytest.mark.parametrize("name", ["last.safetensors", "best.safetensors", "training.json"])
def test_a_training_with_a_lost_or_truncated_file_runs_again(name):
    trains()
    path = trained().folder / name
    path.write_bytes(path.read_bytes()[:-9])
    (path.parent / "checkpoint.safetensors").write_bytes(b"cut short")
    assert trains()
    path.unlink()
    assert trains() and not trains()


@pytest.mark.parametrize("kept", [0, 300])
def test_a_truncated_phantom_is_drawn_again(kept):
    (case,) = octa_phantom(1)
    before = case.read().pixels
    (path,) = cache_home().rglob("*.npz")
    path.write_bytes(path.read_bytes()[:kept])
    assert np.array_equal(case.read().pixels, before)


def test_xception_has_one_key_however_often_it_is_built():
    build = partial(DeepLabV3Plus, 16, 16, encoder="xception")
    assert trained(build).folder == trained(build).folder


@pytest.mark.parametrize(
    "kind", [pd.Series, pd.DataFrame, pd.Index, torch.tensor, bytearray, deque, lambda v: np.array(v, object)]
)
def test_containers_are_hashed_by_all_their_content(kind):
    def key(*middle):
        return digest(partial(cross_entropy, weights=kind([*[1] * 2000, *middle, *[1] * 2000])))

    assert key(1, 2) == key(1, 2) != key(1, 50)


@pytest.mark.parametrize("thing", [threading.Lock(), (n for n in range(2))])
def test_what_has_no_readable_content_is_refused(thing):
    with pytest.raises(OctlibError, match="content cannot be read"):
        trained(recipe=replace(SHORT, loss=partial(cross_entropy, weights=thing)))
