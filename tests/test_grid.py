import numpy as np
import torch
from toys import disc_job

from octlib.training.examples import Arrays
from octlib.training.grid import train_grid
from octlib.papers.swin_unetr.search import staged_search
from octlib.papers.swin_unetr.crops import Windows


def test_progress_counts_down_and_a_cached_grid_trains_nothing():
    first, second = [], []
    train_grid([disc_job()], first.append)
    train_grid([disc_job()], second.append)
    assert first[-2].endswith("epoch 4/4, about 0:00 left") and second == ["1 trainings ready"]


def test_a_search_carries_its_winner_on_and_survives_divergence():
    stages = {
        "rate": {"tiny": {"rate": 1e-9}, "good": {"rate": 0.02}, "wild": {"rate": 1e30}},
        "length": {"short": {"epochs": 1}, "long": {"epochs": 8}},
    }
    found = staged_search(disc_job(), stages, lambda _: None)
    assert (found.winner.recipe.rate, found.winner.recipe.epochs) == (0.02, 8)
    assert found.table[found.table.chosen].setting.tolist() == ["good", "long"]
    assert found.table[found.table.validation_loss.isna()].setting.tolist() == ["wild"]


def test_windows_keep_image_and_target_aligned_and_favour_lesions():
    images = np.arange(64.0 * 64).reshape(1, 1, 64, 64)
    torch.manual_seed(0)
    batch = Windows(Arrays(images, (images == 700).astype(float)), 16).batch(
        np.zeros(300, int), torch.device("cpu")
    )
    assert batch.images.shape == (300, 1, 16, 16) and torch.equal(batch.targets > 0, batch.images == 700)
    assert 0.6 < batch.targets.sum() / 300 < 0.85
