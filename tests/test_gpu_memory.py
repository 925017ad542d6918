"""What a training holds, keeps and saves on a GPU, shown without one."""

import gc
import weakref
from dataclasses import replace
from functools import partial
from itertools import count
from types import SimpleNamespace

import pytest
import torch
from torch import nn
from torch._subclasses.fake_tensor import FakeTensorMode
from toys import NETWORK, RECIPE, disc_job, examples

from octlib.errors import OutOfMemoryError
from octlib.inference.device import place
from octlib.models import recompute
from octlib.models.cost import PeakMemory, training_gb
from octlib.models.unet import UNet
from octlib.training import executors, fit, losses
from octlib.training.cache import TrainedModel
from octlib.training.checkpoint import State
from octlib.training.examples import Batch
from octlib.training.step import training_step

CPU = torch.device("cpu")
WHOLE_VOLUME = 1, 1, 128, 384, 384


def train_in(monkeypatch, precision):
    for module in ("octlib.inference.device", "octlib.training.fit"):
        monkeypatch.setattr(f"{module}.training_precision", lambda device: precision)


def state_of(network):
    return State(network, RECIPE.build_optimiser(network.parameters()), torch.amp.GradScaler(enabled=False))


def peak_gb(encoder):
    """Of two real steps on a whole volume, so that Adam's moments are there too."""
    with FakeTensorMode(), PeakMemory() as memory:
        state = state_of(UNet(encoder, 2 * encoder[-1], dims=3, outputs=4))
        batch = Batch(torch.empty(WHOLE_VOLUME), torch.empty(1, 3, *WHOLE_VOLUME[2:]))
        for _ in range(2):
            training_step(state, batch, losses.cross_entropy)
    return memory.most / 1e9


def test_the_3d_unet_fits_24_gb_with_room_for_cudnn(monkeypatch):
    train_in(monkeypatch, torch.bfloat16)
    assert 5 < peak_gb((32, 64, 128, 256, 512)) < 19


def test_the_estimate_counts_what_is_recomputed(monkeypatch):
    build = partial(UNet, (32, 64, 128), 256, dims=3, outputs=4)
    frugal = training_gb(build, WHOLE_VOLUME)
    monkeypatch.setattr(recompute, "LARGE", 10**12)
    last_block = 6 * 32 * 4 * 128 * 384 * 384 / 1e9  # its input of 64 channels, and four maps of 32
    assert last_block < frugal < 0.75 * training_gb(build, WHOLE_VOLUME)


@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16])
def test_recomputing_changes_no_weight_and_no_statistic(monkeypatch, precision):
    def stepped():
        torch.manual_seed(0)
        state = state_of(place(NETWORK(dims=3, outputs=2), CPU))
        passes = []
        state.network.encoder[0].register_forward_pre_hook(lambda *_: passes.append(1))
        batch = Batch(torch.randn(1, 1, 16, 16, 16), torch.rand(1, 1, 16, 16, 16))
        for _ in range(2):
            training_step(state, batch, losses.cross_entropy)
        return len(passes), state.network.state_dict(), [w.grad for w in state.network.parameters()]

    train_in(monkeypatch, precision)
    once, *plain = stepped()
    monkeypatch.setattr(recompute, "LARGE", 0)
    twice, *frugal = stepped()
    assert (once, twice) == (2, 4)
    torch.testing.assert_close(frugal, plain, atol=0, rtol=0)


def test_running_out_of_memory_leaves_no_tensor_alive(monkeypatch):
    held = []

    def too_large(state, batch, loss_of):
        activations = state.network(batch.images)
        held.extend(map(weakref.ref, [activations, batch.images, *state.network.parameters()]))
        raise torch.OutOfMemoryError

    monkeypatch.setattr(fit, "training_step", too_large)
    monkeypatch.setattr("octlib.training.job.Job.cache_key", lambda *_: "key")
    error = executors.attempt(TrainedModel.of(disc_job(), "cpu"))
    gc.collect()
    assert isinstance(error, OutOfMemoryError)
    assert held and all(tensor() is None for tensor in held)


@pytest.mark.parametrize("precisions", [(torch.bfloat16, torch.float16), (torch.float16, torch.bfloat16)])
def test_a_checkpoint_resumes_on_a_card_of_another_precision(monkeypatch, tmp_path, precisions):
    states = []
    for epochs, precision in enumerate(precisions, start=1):
        train_in(monkeypatch, precision)
        recipe = replace(RECIPE, epochs=epochs, steps=1)
        states.append(fit.fit(NETWORK(), *examples(), recipe, CPU, tmp_path / "state", checkpoint_seconds=0))
    begun, resumed = states
    assert begun.scaler.is_enabled() != resumed.scaler.is_enabled()
    assert len(resumed.history) == 2 and resumed.history[0] == begun.history[0]


def test_checkpoints_are_spaced_by_their_size(monkeypatch, tmp_path):
    with torch.device("meta"):
        large = SimpleNamespace(network=nn.Linear(10_000, 10_000, bias=False))
    assert State.seconds_between_saves(large) == 160  # 1.6 GB takes 8 seconds

    saved = []
    clock = SimpleNamespace(now=0)
    seconds = count(6, 6)
    monkeypatch.setattr(fit, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(State, "save", lambda state, path: saved.append(len(state.history)))
    recipe = replace(RECIPE, epochs=6, steps=1)
    fit.fit(
        NETWORK(),
        *examples(),
        recipe,
        CPU,
        tmp_path / "state",
        lambda _: setattr(clock, "now", next(seconds)),
    )
    assert saved == [3, 5]  # at 12 and 24 seconds


@pytest.mark.parametrize(
    ("free_gb", "job_gb", "cores", "workers"),
    [(80, 2, 16, 4), (80, 2, 3, 3), (7, 2, 16, 3), (24, 20, 16, 1), (8, 20, 16, 1)],
)
def test_small_trainings_share_a_gpu(monkeypatch, free_gb, job_gb, cores, workers):
    monkeypatch.setenv("OCTLIB_WORKERS", str(cores))
    monkeypatch.setattr("octlib.pool.room_for", lambda gigabytes: 100)
    monkeypatch.setattr(executors, "pick_device", lambda: torch.device("cuda"))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free_gb * 1e9, 80e9))
    monkeypatch.setattr("octlib.training.job.Job.gigabytes", lambda job: job_gb if job.recipe.seed else 1)
    models = [TrainedModel(disc_job(seed), None) for seed in range(8)]
    assert executors._worker_count(models) == workers
