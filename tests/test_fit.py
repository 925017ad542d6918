import signal
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.metrics import balanced_accuracy_score
from torch import nn
from toys import NETWORK, RECIPE, Arrays, examples

from octlib.errors import OctlibError
from octlib.papers.swin_unetr.unet3plus import UNet3Plus
from octlib.training.fit import fit
from octlib.training.losses import cross_entropy
from octlib.training.recipe import Recipe

CPU = torch.device("cpu")


def train(recipe=RECIPE, **options):
    torch.manual_seed(0)
    return fit(NETWORK(), *examples(), recipe, CPU, **options)


def same(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


def untimed(state):
    return [{**row, "seconds": 0} for row in state.history]


def test_segmentation_learns_and_repeats_exactly():
    recipe = replace(RECIPE, epochs=15)
    first, second = train(recipe), train(recipe)
    assert first.history[-1]["validation_score"] > 0.8
    assert untimed(first) == untimed(second)
    assert same(first.network.state_dict(), second.network.state_dict())
    assert untimed(train(replace(RECIPE, seed=1))) != untimed(train())


def test_classification_is_scored_by_balanced_accuracy():
    random = np.random.default_rng(0)
    labels = random.choice(3, 90, p=[0.6, 0.3, 0.1])
    images = (random.normal(0, 2, (90, 1, 4, 4)) + labels[:, None, None, None]).astype(np.float32)
    torch.manual_seed(0)
    network = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(1, 3))
    recipe = Recipe(
        epochs=20,
        batch_size=16,
        rate=0.1,
        loss=partial(cross_entropy, weights=[1, 2, 6]),
        optimiser="adamw",
        monitor="score",
    )
    state = fit(network, Arrays(images, labels), Arrays(images, labels), recipe, CPU)
    expected = balanced_accuracy_score(labels, network(torch.from_numpy(images)).argmax(1))
    scores = [row["validation_score"] for row in state.history]
    assert scores[-1] == pytest.approx(expected) and expected > 0.6
    assert state.best_epoch == 1 + np.argmax(scores)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_process_resumes_to_the_same_result(tmp_path):
    checkpoint = tmp_path / "checkpoint.safetensors"
    script = (
        "import os, pathlib, sys, torch, toys; from octlib.training.fit import fit; torch.manual_seed(0);"
        "fit(toys.NETWORK(), *toys.examples(), toys.RECIPE, torch.device('cpu'), pathlib.Path(sys.argv[1]),"
        "lambda epoch: epoch == 2 and os.kill(os.getpid(), 9), 0)"
    )
    killed = subprocess.run([sys.executable, "-c", script, checkpoint], cwd=Path(__file__).parent)
    assert killed.returncode == -signal.SIGKILL
    epochs = []
    resumed, unbroken = train(checkpoint=checkpoint, on_epoch=epochs.append), train()
    assert epochs == [3, 4]
    assert untimed(resumed) == untimed(unbroken)
    assert same(resumed.network.state_dict(), unbroken.network.state_dict())
    assert same(resumed.best, unbroken.best)


def test_sgd_with_a_cyclic_schedule_resumes_too(tmp_path):
    recipe = replace(RECIPE, optimiser="sgd", schedule="cyclic", momentum=(0.8, 0.95))
    checkpoint = tmp_path / "checkpoint.safetensors"
    train(replace(recipe, epochs=2), checkpoint=checkpoint, checkpoint_seconds=0)
    assert same(train(recipe, checkpoint=checkpoint).network.state_dict(), train(recipe).network.state_dict())


def test_training_on_keeps_what_early_stopping_would_have():
    recipe = replace(RECIPE, epochs=25, rate=0.2, schedule="constant", patience=2)
    stopped, full = train(recipe), train(replace(recipe, train_on=True))
    assert len(stopped.history) == stopped.stop_epoch == stopped.best_epoch + 2 < 25 == len(full.history)
    assert full.stop_epoch == stopped.stop_epoch
    assert same(full.best, stopped.best)


def test_a_non_finite_loss_stops_training():
    with pytest.raises(OctlibError, match=r"finite in epoch 1.*learning rate"):
        train(replace(RECIPE, loss=lambda logits, batch: logits.sum() * torch.nan))


def test_the_cyclic_schedule_is_torchs():
    recipe = Recipe(epochs=8, batch_size=1, rate=0.5, schedule="cyclic", cycle=4, momentum=(0.8, 0.95))
    optimiser = torch.optim.SGD([nn.Parameter(torch.zeros(1))], 1, momentum=0.9)
    reference = torch.optim.lr_scheduler.CyclicLR(
        optimiser, 0.05, 0.5, 20, base_momentum=0.8, max_momentum=0.95
    )
    for step in range(80):
        group = optimiser.param_groups[0]
        assert recipe.rate_and_momentum(step / 10) == pytest.approx((group["lr"], group["momentum"]))
        optimiser.step()
        reference.step()


def test_deep_supervision_trains_every_head_and_predicts_with_one():
    network = UNet3Plus(2, deep_supervision=True, outputs=2)
    before = [head.weight.clone() for head in network.heads]
    fit(network, *examples(), replace(RECIPE, epochs=1), CPU)
    assert [torch.equal(head.weight, old) for head, old in zip(network.heads, before, strict=True)] == [
        False
    ] * 5
    assert network.eval()(torch.zeros(1, 1, 32, 32)).shape == (1, 2, 32, 32)
