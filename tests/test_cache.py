import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import torch
from toys import NETWORK, RECIPE, examples

from octlib.digest import digest
from octlib.training import fit, tally
from octlib.training.cache import train_cached
from octlib.training.losses import mean_squared_error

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


def trains(build=NETWORK, data=None, recipe=SHORT):
    epochs = []
    train_cached(build, *(data or examples()), recipe, epochs.append)
    return bool(epochs)


def from_cell(source, **names):
    scope = {"__name__": "a_notebook", **names}
    exec(source, scope)
    return scope["Mine"]


def test_a_training_runs_once_and_any_change_runs_it_again():
    train, validation = examples()
    touched = train.images.copy()
    touched[0, 0, 0, 0] += 1
    assert trains()
    assert not trains()
    assert trains(recipe=replace(SHORT, rate=0.02))
    assert trains(recipe=replace(SHORT, seed=1))
    assert trains(recipe=replace(SHORT, loss=mean_squared_error))
    assert trains(build=partial(NETWORK, dropout=0.2))
    assert trains(data=(replace(train, images=touched), validation))
    assert trains(data=(validation, train))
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


def test_a_training_with_lost_weights_runs_again():
    (train_cached(NETWORK, *examples(), SHORT).folder / "last.safetensors").unlink()
    assert trains()
