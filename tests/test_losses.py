import pytest
import torch
from monai.losses import DiceCELoss, DiceLoss
from torch.nn import functional

from octlib.training import losses
from octlib.training.examples import Batch


def sample(classes):
    torch.manual_seed(0)
    logits, labels = torch.randn(3, classes, 8, 8), torch.randint(classes, (3, 8, 8))
    return logits, labels, functional.one_hot(labels, classes).movedim(-1, 1)[:, 1:].float()


def test_binary_dice_is_monais():
    logits, _, targets = sample(2)
    expected = DiceLoss(sigmoid=True, smooth_nr=1, smooth_dr=1)(logits[:, :1], targets)
    assert losses.dice(logits[:, :1], Batch(logits, targets)) == pytest.approx(expected.item())


def test_mean_squared_error_is_torchs():
    logits, _, targets = sample(2)
    expected = functional.mse_loss(logits[:, :1].sigmoid(), targets)
    assert losses.mean_squared_error(logits[:, :1], Batch(logits, targets)) == pytest.approx(expected.item())


def test_half_and_half_is_monais():
    logits, labels, targets = sample(4)
    options = {"smooth_nr": 1, "smooth_dr": 1, "lambda_dice": 0.5, "lambda_ce": 0.5}
    reference = DiceCELoss(include_background=False, to_onehot_y=True, softmax=True, batch=True, **options)
    expected = reference(logits, labels[:, None]).item()
    assert losses.half_and_half(logits, Batch(logits, targets)) == pytest.approx(expected, rel=1e-5)


def test_weighted_cross_entropy_is_torchs():
    logits, labels, targets = sample(3)
    expected = functional.cross_entropy(logits, labels, torch.tensor([1.0, 5, 2])).item()
    assert losses.cross_entropy(logits, Batch(logits, targets), [1, 5, 2]) == pytest.approx(
        expected, rel=1e-5
    )


def test_an_unlabelled_class_is_not_taught_as_background():
    logits, labels, targets = sample(3)
    targets[:, 1] = 0
    batch = Batch(logits, targets, torch.tensor([[True, False]] * 3))
    p = logits.softmax(1)
    expected = -torch.where(labels == 1, p[:, 1], p[:, 0] + p[:, 2]).log().mean()
    assert losses.cross_entropy(logits, batch) == pytest.approx(expected.item(), rel=1e-5)
    swapped = logits[:, [2, 1, 0]]  # moves probability between the background and the unlabelled class
    assert losses.half_and_half(swapped, batch) == pytest.approx(losses.half_and_half(logits, batch).item())


def test_dice_does_not_push_down_a_class_that_the_batch_lacks():
    logits, _, targets = sample(3)
    for lacking in (1, 0):
        targets[:, lacking] = 0
        batch, first_class = Batch(logits, targets), torch.tensor([[True, False]] * 3)
        overlap = losses.dice(logits, batch._replace(labelled=first_class), pooled=True) if lacking else 0
        assert 2 * losses.half_and_half(logits, batch) == pytest.approx(
            losses.cross_entropy(logits, batch) + overlap
        )
