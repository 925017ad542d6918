from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn
from toys import NETWORK, batch_of, diagnosis_job, disc_job

from octlib.errors import OctlibError
from octlib.papers.swin_unetr.crops import Crops
from octlib.papers.swin_unetr.search import staged_search
from octlib.prepare.stored import Stored
from octlib.training.examples import Images
from octlib.training.grid import attempt_grid, train_grid


def test_a_cached_grid_trains_nothing():
    said = []
    train_grid([disc_job()], said.append)
    train_grid([disc_job(), disc_job(seed=1)], said.append)
    train_grid([disc_job()], said.append)
    assert [line.split(",")[0] for line in said if "run now" in line] == [
        "1 trainings: 1 run now",
        "2 trainings: 1 run now",
        "1 trainings: 0 run now",
    ]


def test_a_search_carries_its_winner_on_and_survives_divergence():
    stages = {
        "rate": {"tiny": {"rate": 1e-9}, "good": {"rate": 0.02}, "wild": {"rate": 1e30}},
        "length": {"short": {"epochs": 1}, "long": {"epochs": 8}},
    }
    found = staged_search(disc_job(), stages, attempt_grid)
    assert (found.winner.recipe.rate, found.winner.recipe.epochs) == (0.02, 8)
    assert found.table[found.table.chosen].setting.tolist() == ["good", "long"]
    assert found.table[found.table.validation_loss.isna()].setting.tolist() == ["wild"]


def test_crops_keep_image_and_target_aligned_and_favour_lesions():
    image = np.arange(64 * 64, dtype=np.float32).reshape(64, 64)
    Stored("one").write(np.stack([image, image == 700]))
    batch = batch_of(Crops.of(Images((Stored("one"),), np.ones((1, 1), bool)), 16), [0] * 300)
    assert batch.images.shape == (300, 1, 16, 16) and torch.equal(batch.targets > 0, batch.images == 700)
    assert 0.6 < batch.targets.sum() / 300 < 0.85


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda: disc_job(build=NETWORK()), "needs a builder, not a finished UNet"),
        (lambda: disc_job(build=partial(NETWORK(), classes=2)), "needs a builder"),
        (lambda: disc_job(build=lambda: 3), "must return an nn.Module"),
        (
            lambda: disc_job(build=partial(nn.Conv2d, 1, 1, 3)),
            r"to \(1, 1, 30, 30\), but must .* \(1, 1, 32, 32\)",
        ),
        (lambda: disc_job(build=partial(nn.Conv2d, 1, 3, 1)), r"to \(1, 3, 32, 32\)"),
        (lambda: replace(job := diagnosis_job(), build=partial(job.build, classes=5)), r"to \(1, 5\)"),
    ],
)
def test_a_wrong_network_gets_one_line(job, message):
    with pytest.raises(OctlibError, match=message) as caught:
        train_grid([job()], lambda _: None)
    assert "\n" not in "\n".join(caught.value._render_traceback_())


def test_a_job_that_is_listed_twice_is_refused():
    with pytest.raises(OctlibError, match="would be pooled"):
        train_grid([disc_job(), disc_job(epochs=2)])
