"""The CUDA path without a card: no tensor is on the wrong device, and a step never waits for the device."""

from dataclasses import replace
from functools import partial, partialmethod

import numpy as np
import pytest
import torch
from fake_cuda import CUDA, fake_cuda
from toys import NETWORK, RECIPE, TINY_FUSION, diagnosis_job, disc_scan, discs

from octlib.data.splits import holdout
from octlib.data.types import Case, Dataset, Scan
from octlib.models.deeplab import DeepLabV3Plus
from octlib.papers.lwbna.network import LWBNAUNet
from octlib.papers.patches.examples import PatchData
from octlib.papers.patches.layout import Layout
from octlib.papers.patches.segnet import SegNet
from octlib.papers.swin_unetr.crops import CropData
from octlib.papers.swin_unetr.fast_unet3plus import unet3plus
from octlib.papers.swin_unetr.swin import swin_unetr
from octlib.papers.vlfat.corrupt import CORRUPTIONS
from octlib.papers.vlfat.vivit import FactorisedViViT
from octlib.prepare.augment import Augmentation
from octlib.prepare.view import Resize
from octlib.training import losses
from octlib.training.data import TrainingData
from octlib.training.examples import Batch
from octlib.training.fit import fit
from octlib.training.job import Job
from octlib.training.tally import Tally

pytestmark = pytest.mark.skipif(not torch.backends.cuda.is_built(), reason="needs a CUDA build of torch")


def disc_volume(index):
    scan = disc_scan(index)
    return Scan(np.stack([scan.pixels] * 4), (0.1, 0.01, 0.01), np.stack([scan.mask] * 4))


def on_images(build, data=TrainingData, size=32, **changes):
    split = holdout(discs(6), 0.3, 0.3)
    return Job(model="toy", build=build, data=data(split, Resize(size)), recipe=replace(RECIPE, **changes))


def on_patches(build, mode, patch):
    cases = tuple(Case(f"v{i}", f"v{i}", partial(disc_volume, i), ("disc",)) for i in range(4))
    layout = Layout(size=32, mode=mode, patch=patch, overlap=0.5, denoiser="none")
    data = PatchData(holdout(Dataset("volumes", cases, ("disc",)), 0.25, 0.25), layout)
    recipe = replace(RECIPE, loss=losses.cross_entropy, augmentation=Augmentation(flip_x=True))
    return Job(model="toy", build=build, data=data, recipe=recipe)


def on_volumes(build=TINY_FUSION, **arguments):
    job = diagnosis_job()
    return replace(job, build=partial(build, 2, **arguments), data=replace(job.data, lengths=(0, 5)))


JOBS = {
    "U-Net": on_images(partial(NETWORK, attention="all"), partial(CropData, side=16), optimiser="sgd"),
    "LWBNA": on_images(partial(LWBNAUNet, 8)),
    "U-Net3+": on_images(partial(unet3plus, width=2, outputs=2), loss=losses.half_and_half),
    "Swin-UNETR": on_images(partial(swin_unetr, 12, True, outputs=2), size=64, optimiser="adamw"),
    "DeepLabv3+": on_images(partial(DeepLabV3Plus, 16, 16, encoder="xception")),
    "SegNet, 2.5D, whole": on_patches(partial(SegNet, (4, 4), 3, 2), "2.5D", None),
    "U-Net, 3D, patches": on_patches(partial(NETWORK, dims=3, outputs=2), "3D", 16),
    "FAT, learned": on_volumes(),
    "FAT, sinusoidal": on_volumes(positions="sinusoidal"),
    "FAT, re-randomised": on_volumes(positions="re-randomised"),
    "ResNet18, max": on_volumes(encoder="ResNet18", aggregator="max"),
    "1DConv": on_volumes(aggregator="1DConv"),
    "ViViT": on_volumes(FactorisedViViT, slices=4, size=16, patch=(8, 8), width=16, depth=1),
}


def waits_in_steps(monkeypatch, job, free_gb=16):
    """From the moment that the data is in place, up to each summary of an epoch."""
    network = job.network()
    train, validation = replace(job.data).examples  # prepared again, in this test's cache
    recipe = replace(job.recipe, epochs=1, steps=1, batch_size=len(validation))
    found = []

    def watched(examples, batches, *arguments):
        traffic.waits.clear()
        yield from batches(examples, *arguments)
        found.append(list(traffic.waits))

    for kind in {type(train), type(validation)}:
        monkeypatch.setattr(kind, "batches", partialmethod(watched, kind.batches))
    with fake_cuda(monkeypatch, free_gb) as traffic:
        fit(network, train, validation, recipe, CUDA)
    return found


@pytest.mark.parametrize("name", JOBS)
def test_no_step_of_training_or_validation_waits_for_the_device(monkeypatch, name):
    assert waits_in_steps(monkeypatch, JOBS[name]) == [[], []]


@pytest.mark.parametrize("name", ["U-Net", "U-Net, 3D, patches", "1DConv"])
def test_nor_does_a_step_on_data_that_the_device_has_no_room_for(monkeypatch, name):
    assert waits_in_steps(monkeypatch, JOBS[name], free_gb=0) == [[], []]


@pytest.mark.parametrize("name", JOBS)
def test_each_model_predicts(monkeypatch, name):
    job = JOBS[name]
    predictor = job.data.predictor(job.network())
    scan = job.data.split.test.cases[0].read()
    with fake_cuda(monkeypatch):
        (probabilities,) = predictor.probabilities([scan])
    assert all(weight.is_cuda for weight in predictor.fast.parameters())
    assert probabilities.shape == ((2, *scan.pixels.shape) if predictor.task == "segmentation" else (2,))


def test_every_augmentation_and_loss_stays_on_the_device(monkeypatch):
    random = np.random.default_rng(0)
    everything = Augmentation(True, True, rotate=10, zoom=0.1, shift=0.1, contrast=0.1, crop=8)
    weighted = partial(losses.cross_entropy, weights=(1, 2, 3))
    with fake_cuda(monkeypatch) as traffic:
        partly_labelled = Batch(torch.ones(2, 1, 16, 16), torch.ones(2, 2, 16, 16), torch.eye(2).bool())
        batch = partly_labelled.to(CUDA)
        results = [corrupt(batch.targets[0], random) for corrupt in CORRUPTIONS.values()]
        results += everything(batch.images, batch.targets, random)
        logits = torch.empty(2, 3, 16, 16, device=CUDA)
        for loss in (losses.dice, losses.mean_squared_error, losses.half_and_half, weighted):
            results.append(loss(logits, batch))
        Tally().add(results[-1], logits, batch)
    assert all(result.is_cuda for result in results) and not traffic.waits


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x.sum().item(),
        lambda x: x.tolist(),
        lambda x: bool(x.any()),
        lambda x: x.cpu(),
        lambda x: x[np.array([0, 1])],
        lambda x: torch.ones(2).to(CUDA),
        lambda x: torch.ones(2).to(CUDA, non_blocking=True),
        lambda x: x.new_tensor([1, 2]),
    ],
)
def test_the_fake_device_notices_a_wait(monkeypatch, mistake):
    with fake_cuda(monkeypatch) as traffic:
        mistake(torch.ones(2, device=CUDA))
    assert traffic.waits


def test_the_fake_device_refuses_a_tensor_from_the_cpu(monkeypatch):
    with fake_cuda(monkeypatch), pytest.raises(RuntimeError, match="device"):
        torch.ones(2, device=CUDA) + torch.ones(2)
